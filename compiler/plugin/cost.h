/*
 * How many machine instructions some IR will come to. It has been simplified
 * and its smallest callees inlined, but the optimiser proper is yet to run.
 */
#ifndef COMPILER_PLUGIN_COST_H
#define COMPILER_PLUGIN_COST_H

#include <llvm-c/Core.h>

/* The cost of one machine instruction. */
#define COST_UNIT 4

unsigned instruction_cost(LLVMValueRef instruction);

/* What a block takes beside its instructions: a prologue, or moves. */
unsigned block_cost(LLVMBasicBlockRef block);

#endif
