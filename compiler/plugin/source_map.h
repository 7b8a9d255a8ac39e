#ifndef COMPILER_PLUGIN_SOURCE_MAP_H
#define COMPILER_PLUGIN_SOURCE_MAP_H

#include "compiler/plugin/unit.h"

/*
 * Give the module its piece of the source map, which runtime/raw/source.h
 * describes. The twins are as LLVM instrumented them, not yet lowered.
 */
void source_map_emit(const struct unit *unit);

#endif
