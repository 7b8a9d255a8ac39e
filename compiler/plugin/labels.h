/* The addresses of labels, as in a computed goto, when a body is copied. */
#ifndef COMPILER_PLUGIN_LABELS_H
#define COMPILER_PLUGIN_LABELS_H

#include "compiler/plugin/ir.h"

/* Whether it is inline assembly that defines a symbol, and so cannot be copied.
 */
bool labels_in_assembly(LLVMValueRef instruction);

/*
 * Whether a function can have two bodies at once. It cannot if the address of
 * a label may be kept and jumped to by the other, as in threaded code, or if
 * its inline assembly defines a symbol.
 */
bool labels_allow_two_bodies(LLVMValueRef function);

/* List each label's address in a function and then in its fresh copy. */
void labels_pair(struct ir_values *pairs, LLVMValueRef function,
		 LLVMValueRef copy);

/* The copy takes the function's place: so do its labels, everywhere. */
void labels_replace(const struct ir_values *pairs);

/* Both bodies stay: the copy gets its own jump tables. */
void labels_copy_tables(const struct ir *ir, const struct ir_values *pairs,
			LLVMValueRef copy);

#endif
