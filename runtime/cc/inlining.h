/* Finding roots that clang inlined before it instrumented them. */
#ifndef RUNTIME_CC_INLINING_H
#define RUNTIME_CC_INLINING_H

#include "runtime/cc/clang.h"
#include "runtime/cc/command.h"
#include "runtime/cc/ir.h"

/*
 * Warn of each. A root that left no trace in `module`, which came from `input`,
 * is added to it as vanished.
 */
void inlining_check(struct ir_module *module, const struct clang *clang,
		    const struct command *command, const struct input *input);

#endif
