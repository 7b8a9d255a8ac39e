/* The files and functions that a source map names, each numbered once. */
#ifndef COMPILER_PLUGIN_SOURCE_SYMBOLS_H
#define COMPILER_PLUGIN_SOURCE_SYMBOLS_H

#include "base/arena.h"
#include "base/key_map.h"
#include "compiler/plugin/ir.h"
#include "runtime/raw/source.h"

/* A file as it is now. `text` is NULL if it cannot be read. */
struct source_text {
	char *text;
	ARRAY(const char *) lines;
};

struct source_symbols {
	const struct ir *ir;
	const char *directory; /* in which clang runs, as it records that */
	ARRAY(struct raw_source_file) files;
	ARRAY(struct source_text) texts; /* by file */
	ARRAY(struct raw_source_symbol) list;
	struct key_map numbers; /* by LLVM's objects, and by texts */
	struct arena arena;
};

struct source_symbols symbols_open(const struct ir *ir);
void symbols_close(struct source_symbols *symbols);

/* The file of a scope of debug information, or RAW_SOURCE_NONE. */
uint32_t symbols_file(struct source_symbols *symbols, LLVMMetadataRef scope);

/* Whether the character at a location is one of `set`, or cannot be read. */
bool symbols_may_be_at(struct source_symbols *symbols, LLVMMetadataRef location,
		       const char *set);

/* A function of the module. `subprogram` is NULL where it is only called. */
uint32_t symbols_global(struct source_symbols *symbols, LLVMValueRef global,
			LLVMMetadataRef subprogram);

uint32_t symbols_library(struct source_symbols *symbols, const char *name);

/* The function whose source a location is in. */
uint32_t symbols_inlined(struct source_symbols *symbols,
			 LLVMMetadataRef location);

#endif
