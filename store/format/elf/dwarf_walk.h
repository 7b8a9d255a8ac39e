/* The parts of a symbol file that come from debug information. */
#ifndef STORE_FORMAT_ELF_DWARF_WALK_H
#define STORE_FORMAT_ELF_DWARF_WALK_H

#include "store/format/elf/binary.h"

/* A symbol file in the making. */
struct symfile_parts {
	uint64_t counters_at, counters_size; /* of their section */
	struct buffer records, names, scopes, lines;
};

/*
 * With `probes`, add the records and names that -profile-correlate=debug-info
 * left; with `lines`, the scopes and lines of all code but the memory
 * profiler's own. A binary without debug information adds nothing.
 */
enum ctxprof_status dwarf_walk(struct symfile_parts *parts,
			       struct binary *binary, bool probes, bool lines,
			       struct ctxprof_error *err);

#endif
