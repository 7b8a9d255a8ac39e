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

struct door {
	LLVMValueRef address; /* for which a caller publishes its slot */
	LLVMValueRef twin;
	LLVMValueRef plain; /* where to go while not counting; or NULL */

	/* Tell the runtime when the thread's outermost function returns. */
	bool closes;
};

/* Fill an empty function. One that has no plain code is made fast, not small.
 */
void door_build(const struct ir *ir, LLVMValueRef function,
		const struct door *door);

/* Make a door of all that is left of the function. */
void door_replace_body(const struct ir *ir, LLVMValueRef function,
		       LLVMValueRef twin);

#endif
