/* From LLVM's instrumentation to counting in a context. */
#ifndef COMPILER_PLUGIN_LOWER_H
#define COMPILER_PLUGIN_LOWER_H

#include "compiler/plugin/unit.h"

/*
 * Make each twin find its context, add to counters there, and call twins. The
 * entries must have been defined.
 */
void lower_twins(struct unit *unit);

#endif
