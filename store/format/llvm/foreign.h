/*
 * Indirect calls from one module of a process into another. LLVM counts them
 * under the target 0, and so do we, but the annex also keeps where they went,
 * for ctxprof_profile_resolve_calls().
 */
#ifndef STORE_FORMAT_LLVM_FOREIGN_H
#define STORE_FORMAT_LLVM_FOREIGN_H

#include "store/format/llvm/segment.h"

/* A tally whose callee is not in its own segment. */
struct ctxprof_foreign_call {
	uint64_t address, guid;
	uint32_t tally;
};

/*
 * Look for the callees in all `segments`, and add those found to the profile's
 * annex, which is left to be sealed. False when memory is out.
 */
bool ctxprof_foreign_add(struct ctxprof_profile *profile,
			 struct ctxprof_foreign_call *calls, size_t count,
			 const struct ctxprof_segment *segments,
			 size_t segment_count);

#endif
