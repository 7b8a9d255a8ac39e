/*
 * Indirect calls from one module of a process into another. LLVM counts them
 * under the target 0, and so do we, but the metadata also keeps where they
 * went, for instrprof_resolve_calls().
 */
#ifndef STORE_FORMAT_INSTRPROF_FOREIGN_H
#define STORE_FORMAT_INSTRPROF_FOREIGN_H

#include "store/format/instrprof/segment.h"

/* A tally whose callee is not in its own segment. */
struct instrprof_foreign_call {
	uint64_t address, guid;
	uint32_t tally;
};

/*
 * Look for the callees in all `segments`, and add those found to the profile's
 * metadata, which is left to be sealed. False when memory is out.
 */
bool instrprof_foreign_add(struct profile *profile,
			   struct instrprof_foreign_call *calls, size_t count,
			   const struct instrprof_segment *segments,
			   size_t segment_count);

#endif
