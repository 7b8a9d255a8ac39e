/* Tell the runtime of calls that may end or confine the process. */
#ifndef COMPILER_PLUGIN_ANNOUNCING_H
#define COMPILER_PLUGIN_ANNOUNCING_H

#include "compiler/plugin/ir.h"

/*
 * Add the calls that runtime/announce.h describes, to twins and plain code
 * alike. Callsites must have their numbers already.
 */
void announcing_add(const struct ir *ir);

#endif
