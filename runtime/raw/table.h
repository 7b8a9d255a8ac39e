/*
 * The function table that ctxprof-cc leaves in a module. Nothing here
 * allocates, prints or keeps state.
 *
 * A table is what the linker makes of one piece from each object: the pieces
 * end to end, in any order, perhaps with zeros between them. Integers are
 * little-endian and unaligned, and strings end with a zero byte.
 *
 *	piece:		"CXFT", u32 version, u32 size of the whole piece,
 *			u32 clang's major version, source, roots, function...
 *	function:	u64 GUID, u64 hash, u32 flags, u32 counters,
 *			u32 callsites, u32 size sites, u32 indirect sites,
 *			a u32 for each indirect site, symbol
 */
#ifndef RUNTIME_RAW_TABLE_H
#define RUNTIME_RAW_TABLE_H

#include "runtime/raw/raw.h"

#define RAW_TABLE_SECTION "ctxprof_table"
#define RAW_TABLE_VERSION 1

/* One compiled source file. */
struct raw_unit {
	uint32_t clang;
	const char *source; /* as it was spelt on the command line */
	const char *roots;  /* those asked for, each followed by a newline */
};

enum raw_definition_flag {
	/* Static: its GUID is that of "source;symbol". */
	RAW_DEFINITION_LOCAL = 1 << 0,
	RAW_DEFINITION_ROOT = 1 << 1,
	/* It cannot return, so clang counts nothing in it even if it runs. */
	RAW_DEFINITION_UNCOUNTED = 1 << 2,
	/* The linker takes the first copy, or any that is not weak. */
	RAW_DEFINITION_WEAK = 1 << 3,
	/* A copy for inlining: calls go to one that may not be instrumented. */
	RAW_DEFINITION_BORROWED = 1 << 4,
	/* A root that clang inlined before instrumenting; `counters` is 0. */
	RAW_DEFINITION_VANISHED = 1 << 5,
	/* Each copy that runs is counted as itself, even if it is weak. */
	RAW_DEFINITION_TWIN = 1 << 6,
};

struct raw_definition {
	uint64_t guid;
	uint64_t hash;
	uint32_t flags;
	uint32_t counters;
	uint32_t callsites;
	uint32_t size_sites;
	uint32_t indirect_sites;
	const uint8_t *indirect; /* their callsites: u32s in rising order */
	const char *symbol;
};

/*
 * Writing. Each call puts its bytes at `out` and returns their number; with a
 * NULL `out` it only measures. `size` is that of the unit's definitions, which
 * the caller puts right after it.
 */
size_t raw_unit_put(void *out, const struct raw_unit *unit, size_t size);
size_t raw_definition_put(void *out, const struct raw_definition *definition);

/* A position in a table. Set `bytes` and `size`, and zero the rest. */
struct raw_table {
	const uint8_t *bytes;
	size_t size;
	size_t offset;
	size_t unit_end;
	struct raw_unit unit;
	struct raw_error error;
};

/*
 * Reading. These give false at the end, and on damage, which sets `error`.
 * What they give points into the table's bytes.
 */

/* Go to the next unit, past what is left of this one. */
bool raw_table_next_unit(struct raw_table *table);

/* The next definition of any unit; `table->unit` is then the one it is in. */
bool raw_table_next(struct raw_table *table, struct raw_definition *definition);

/* Whether it has units and none asked for a root: `entry` is the default. */
bool raw_table_is_rootless(const void *bytes, size_t size);

#endif
