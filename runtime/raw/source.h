/*
 * The source map that ctxprof-cc leaves in a module, described in ctxraw(5):
 * the blocks of each function, which of them have counters, and the lines,
 * inlined functions and calls in each. Nothing here allocates, prints or keeps
 * state.
 *
 * Like a function table, a map is one piece from each object, end to end. Its
 * section is not loaded, so it takes no memory and `strip -R` removes it.
 */
#ifndef RUNTIME_RAW_SOURCE_H
#define RUNTIME_RAW_SOURCE_H

#include "runtime/raw/raw.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

#define RAW_SOURCE_SECTION ".ctxprof_source"
#define RAW_SOURCE_VERSION 1

/* No file, counter or callee. */
#define RAW_SOURCE_NONE UINT32_MAX

/* The most bytes that one piece may expand to. */
#define RAW_SOURCE_MAX (UINT32_C(1) << 26)

struct raw_source_file {
	const char *path;  /* absolute, or relative to the unit's directory */
	uint32_t checksum; /* see raw_source_checksum(); 0 if unknown */
};

/* What stands before a symbol's name in the text that gives its GUID. */
enum raw_source_scope {
	RAW_SCOPE_GLOBAL, /* nothing */
	RAW_SCOPE_UNIT,	  /* the unit's source and ";" */
	RAW_SCOPE_FILE,	  /* its own file and ";": a static with no copy left */
	RAW_SCOPES
};

/* A function that the unit defines, has inlined or calls. */
struct raw_source_symbol {
	const char *name;
	uint32_t scope;
	uint32_t file, line; /* of its definition */
};

/* Some consecutive items of one of a unit's arrays. */
struct raw_source_range {
	uint32_t first, count;
};

/* Frames, blocks and edge targets are numbered from 0 within each function. */
struct raw_source_function {
	uint32_t hash; /* the low half of its structural hash */
	uint32_t counters;
	struct raw_source_range frames, blocks;
};

/* Frame 0 is the function itself, and each other one an inlined call. */
struct raw_source_frame {
	uint32_t symbol;
	uint32_t parent;     /* an earlier frame; 0 for frame 0 */
	uint32_t file, line; /* of the call */

	uint32_t last_file, last_line; /* scratch space of the codec */
};

struct raw_source_block {
	uint32_t counter; /* of its executions, if it has one */
	struct raw_source_range edges, spots;
};

enum raw_spot_kind {
	RAW_SPOT_CODE,
	RAW_SPOT_CALL, /* the next callsite; `operand` is the callee's symbol */
	RAW_SPOT_COPY, /* memcpy or the like, which is no callsite; the same */
	RAW_SPOT_SELECT, /* counter `operand` counts its true conditions */
	RAW_SPOT_BRANCH, /* it chooses among the block's edges */
	RAW_SPOT_ESCAPE, /* the function is left here without a return */
	RAW_SPOT_KINDS
};

/* Instructions of one block that have the same frame and line. */
struct raw_source_spot {
	uint32_t frame;
	uint32_t file, line; /* line 0 is unknown */
	uint32_t cost;	     /* an estimate of its machine instructions */
	uint32_t kind, operand;
};

enum raw_source_array {
	RAW_SOURCE_FILES,
	RAW_SOURCE_SYMBOLS,
	RAW_SOURCE_FUNCTIONS,
	RAW_SOURCE_FRAMES,
	RAW_SOURCE_BLOCKS,
	RAW_SOURCE_EDGES,
	RAW_SOURCE_SPOTS,
	RAW_SOURCE_ARRAYS
};

/* One compiled source file. Ranges follow each other without gaps. */
struct raw_source_unit {
	const char *source;    /* as it was spelt on the command line */
	const char *directory; /* in which it was compiled */

	struct raw_source_file *files;
	struct raw_source_symbol *symbols;
	struct raw_source_function *functions;
	struct raw_source_frame *frames;
	struct raw_source_block *blocks;
	uint32_t *edges; /* their targets */
	struct raw_source_spot *spots;
	uint32_t counts[RAW_SOURCE_ARRAYS];
};

/* Of a source file's text, whatever its line ends and byte order mark. */
uint32_t raw_source_checksum(const void *text, size_t size);

/* Write a unit as a piece into `memory`. NULL if it cannot be done. */
const uint8_t *raw_source_encode(struct raw_source_unit *unit, size_t *size,
				 const struct raw_memory *memory,
				 struct ZSTD_CCtx_s *zstd);

/*
 * Find the piece of a map that starts at `*offset` or after padding, and leave
 * `*offset` there. Gives its size; or 0 at the end, and on damage, which sets
 * `err`.
 */
size_t raw_source_find(const uint8_t *map, size_t size, size_t *offset,
		       struct raw_error *err);

/*
 * Read one piece into `memory`. On success every index is in range, and every
 * function has a frame and a block.
 */
enum raw_status raw_source_decode(struct raw_source_unit *unit,
				  const uint8_t *piece, size_t size,
				  const struct raw_memory *memory,
				  struct ZSTD_DCtx_s *zstd,
				  struct raw_error *err);

#endif
