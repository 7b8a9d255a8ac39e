/* The way into a twin for callers that know only the function's address. */
#ifndef COMPILER_PLUGIN_DOOR_H
#define COMPILER_PLUGIN_DOOR_H

#include "compiler/plugin/runtime.h"

/*
 * Only a call between equal prototypes is sure to be a jump, and to pass on
 * variable arguments. Where that matters, replace the function by one with the
 * twin's prototype, whose last parameter is garbage. Returns either.
 */
LLVMValueRef door_match_prototype(const struct ir *ir, LLVMValueRef function,
				  LLVMValueRef twin);

/*
 * Fill the empty function `door`: claim the slot that was published for
 * `address`, and go to the twin; or to `plain`, unless that is NULL, while the
 * thread is not counting.
 */
void door_build(const struct ir *ir, LLVMValueRef door, LLVMValueRef address,
		LLVMValueRef twin, LLVMValueRef plain);

/* Make a door of all that is left of the function. */
void door_replace_body(const struct ir *ir, LLVMValueRef function,
		       LLVMValueRef twin);

#endif
