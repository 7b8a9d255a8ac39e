/* Finding roots that clang inlined before it instrumented them. */
#ifndef COMPILER_INLINING_H
#define COMPILER_INLINING_H

#include "compiler/clang.h"
#include "compiler/command.h"
#include "compiler/ir.h"

/*
 * Warn of each. A root that left no trace in `module`, which came from `input`,
 * is added to it as vanished.
 */
void inlining_check(struct ir_module *module, const struct clang *clang,
		    const struct command *command, const struct input *input);

#endif
