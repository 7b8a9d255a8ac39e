/*
 * Ordinary PGO records the sizes that memcpy and its kin are given, and clang
 * then specialises the calls. Its contextual instrumentation does not, so we
 * add that to the IR: after each such operation comes a call to the runtime,
 * from a callsite that is numbered after the function's own.
 */
#ifndef COMPILER_SIZES_H
#define COMPILER_SIZES_H

#include "compiler/ir.h"

/* Whether the module has any size to count. */
bool sizes_in(const struct ir_module *module);

/*
 * Write `text`, as it was before `module` was read from it, with those calls.
 */
void sizes_write(FILE *out, const struct ir_module *module, const char *text);

#endif
