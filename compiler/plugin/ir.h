/* Small steps over llvm-c that the rest of the plug-in shares. */
#ifndef COMPILER_PLUGIN_IR_H
#define COMPILER_PLUGIN_IR_H

#include "base/array.h"
#include "compiler/plugin/shim.h"
#include "compiler/util.h"

#include <stdint.h>

#define each_function(function, module)                             \
	for (LLVMValueRef(function) = LLVMGetFirstFunction(module); \
	     (function); (function) = LLVMGetNextFunction(function))

#define each_block(block, function)                                       \
	for (LLVMBasicBlockRef(block) = LLVMGetFirstBasicBlock(function); \
	     (block); (block) = LLVMGetNextBasicBlock(block))

#define each_instruction(instruction, function)                          \
	for (LLVMValueRef(instruction) = ir_first_instruction(function); \
	     (instruction); (instruction) = ir_next_instruction(instruction))

#define each_use(use, value)                                  \
	for (LLVMUseRef(use) = LLVMGetFirstUse(value); (use); \
	     (use) = LLVMGetNextUse(use))

/* A list for the caller to free; running out of memory is fatal. */
struct ir_values {
	LLVMValueRef *items;
	size_t count, capacity;
};

void ir_values_add(struct ir_values *values, LLVMValueRef value);

/* A module that is being changed. */
struct ir {
	LLVMModuleRef module;
	LLVMContextRef context;
	LLVMBuilderRef builder;
	LLVMTypeRef none, i8, i32, i64, pointer;
};

struct ir ir_open(LLVMModuleRef module);
void ir_close(struct ir *ir);

/* Reading */

const char *ir_name(LLVMValueRef value);
LLVMValueRef ir_first_instruction(LLVMValueRef function);
LLVMValueRef ir_next_instruction(LLVMValueRef instruction);
LLVMValueRef ir_function_of(LLVMValueRef instruction);
bool ir_is_local(LLVMValueRef global);
bool ir_is_odr(LLVMValueRef global);

/* Whether a call of it may reach another definition than this module's. */
bool ir_is_replaceable(LLVMValueRef global);

/* A call or invoke of neither an intrinsic nor inline assembly. */
bool ir_is_callsite(LLVMValueRef instruction);
bool ir_is_branch(LLVMValueRef instruction);
bool ir_is_musttail(LLVMValueRef instruction);
bool ir_has_musttail(LLVMValueRef function);
bool ir_is_variadic(LLVMValueRef function);

/* Whether it is a call of a function whose name begins with `prefix`. */
bool ir_calls(LLVMValueRef instruction, const char *prefix);

/* The value of a constant argument. */
uint64_t ir_argument(LLVMValueRef call, unsigned index);

/* Attributes of a function or a call. */
bool ir_has(LLVMValueRef holder, const char *attribute);
void ir_add(LLVMValueRef holder, const char *attribute);
void ir_remove(LLVMValueRef holder, const char *attribute);

/* Mark a parameter or argument as the one that has a register to itself. */
void ir_set_nest(LLVMValueRef holder, unsigned parameter);

/*
 * Copy the attributes of the result, of `count` parameters and of the function,
 * between functions or calls. Parameters from `gap` on move up by one.
 */
void ir_copy_attributes(LLVMValueRef to, LLVMValueRef from, unsigned count,
			unsigned gap);

/* Give a function that only passes its call on the convention of `from`. */
void ir_copy_thunk_attributes(LLVMValueRef to, LLVMValueRef from);

/* The node that a function has under this name, or NULL. */
LLVMValueRef ir_metadata(const struct ir *ir, LLVMValueRef function,
			 const char *name);
unsigned ir_metadata_kind(const struct ir *ir, const char *name);

/* Globals */

/* A function type with one more parameter, for a slot. */
LLVMTypeRef ir_widen(const struct ir *ir, LLVMTypeRef type);

/* An empty function, named as `beside` is and then `suffix`. */
LLVMValueRef ir_add_function(const struct ir *ir, LLVMValueRef beside,
			     const char *suffix, LLVMTypeRef type);

/* An alias of `target`, named likewise. */
LLVMValueRef ir_add_alias(const struct ir *ir, LLVMValueRef beside,
			  const char *suffix, LLVMValueRef target);

/* Hidden unless it is local; and if it is ODR, in a comdat of its own. */
void ir_set_linkage(const struct ir *ir, LLVMValueRef global,
		    LLVMLinkage linkage);

/* This module's own definition of a function, whatever its symbol comes to be.
 */
LLVMValueRef ir_own_definition(const struct ir *ir, LLVMValueRef function);

/* Add bytes to a section, where they survive LTO and --gc-sections. */
void ir_add_piece(const struct ir *ir, const char *name, const char *section,
		  const void *bytes, size_t size);

/* Building */

/* Go on at the end of a block, with no source location. */
void ir_continue(const struct ir *ir, LLVMBasicBlockRef block);
LLVMBasicBlockRef ir_add_block(const struct ir *ir, LLVMValueRef function);

/* Go on in a new entry block, after the allocas. Returns the old entry. */
LLVMBasicBlockRef ir_prepend_entry(const struct ir *ir, LLVMValueRef function);

void ir_branch(const struct ir *ir, LLVMValueRef condition,
	       LLVMBasicBlockRef likely, LLVMBasicBlockRef unlikely);

/* Go to `unlikely` unless `condition` holds, and go on in a new block. */
void ir_expect(const struct ir *ir, LLVMValueRef condition,
	       LLVMBasicBlockRef unlikely);

LLVMValueRef ir_int(LLVMTypeRef type, uint64_t value);
LLVMValueRef ir_offset(const struct ir *ir, LLVMValueRef base, uint64_t bytes);

/* Call an intrinsic that gives a pointer. */
LLVMValueRef ir_intrinsic(const struct ir *ir, const char *name,
			  LLVMValueRef *arguments);

/*
 * Call `callee` with the arguments of the function being built. A `slot` is
 * passed after the first `count` of them. An invoke needs `unwind`, and goes on
 * in a new block.
 */
LLVMValueRef ir_forward(const struct ir *ir, LLVMValueRef callee,
			unsigned count, LLVMValueRef slot,
			LLVMBasicBlockRef unwind);

/* Replace a call by one of `callee`, with `slot` after the fixed arguments. */
void ir_redirect(const struct ir *ir, LLVMValueRef call, LLVMValueRef callee,
		 LLVMValueRef slot);

void ir_return(const struct ir *ir, LLVMValueRef result);

/* Return the result of a call as a jump. `exact` needs equal prototypes. */
void ir_tail(const struct ir *ir, LLVMValueRef call, bool exact);

#endif
