#ifndef COMPILER_PLUGIN_SOURCE_MAP_H
#define COMPILER_PLUGIN_SOURCE_MAP_H

#include "compiler/plugin/unit.h"

/*
 * Before any pass: undo what the lines that ctxprof-cc asked for would change.
 * Clang notes them on every loop, and LLVM 19 does not merge blocks across such
 * a note, so hashes would differ from those of a build without -g.
 */
void source_map_prepare(LLVMModuleRef module);

/*
 * Give the module its piece of the source map, which runtime/raw/source.h
 * describes. The twins are as LLVM instrumented them, not yet lowered.
 */
void source_map_emit(const struct unit *unit);

#endif
