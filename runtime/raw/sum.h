/*
 * Trees added up node by node: a process's threads, a pool and a new dump, a
 * live file less what was already written.
 */
#ifndef CTXPROF_RAW_SUM_H
#define CTXPROF_RAW_SUM_H

#include "runtime/raw/raw.h"

#define CTXPROF_RAW_NONE UINT32_MAX

/* Open addressing over the numbers, plus one, of an array's elements. */
struct ctxprof_raw_index {
	uint32_t *cells;
	uint32_t capacity; /* of the array; there are twice as many cells */
};

/*
 * Starts as all zeros but `memory`. When that runs out a call returns false or
 * CTXPROF_RAW_NONE, and the sum is of no further use.
 */
struct ctxprof_raw_sum {
	const struct ctxprof_raw_memory *memory;
	struct ctxprof_raw_trees trees; /* in order of arrival */
	uint64_t *offsets;		/* of each node's counters */
	uint64_t spilled;
	bool saturated;

	struct ctxprof_raw_index functions, nodes;
	uint64_t counter_capacity;
};

static inline void *
ctxprof_raw_allocate(const struct ctxprof_raw_memory *memory, size_t count,
		     size_t size)
{
	return memory->allocate(memory->context, count ? count * size : size);
}

/* Give `trees` arrays of the sizes that its counts call for. */
bool ctxprof_raw_allocate_trees(struct ctxprof_raw_trees *trees,
				const struct ctxprof_raw_memory *memory);

/* Make room for this many in all, to save growing step by step. */
bool ctxprof_raw_sum_reserve(struct ctxprof_raw_sum *sum, size_t nodes,
			     size_t counters);

/* These two find or add an element, and return its number. */
uint32_t ctxprof_raw_sum_function(struct ctxprof_raw_sum *sum,
				  const struct ctxprof_raw_function *function);
uint32_t ctxprof_raw_sum_node(struct ctxprof_raw_sum *sum,
			      struct ctxprof_raw_node node);

/* Sums stop at the largest count, and differences at zero. */
bool ctxprof_raw_sum_add(struct ctxprof_raw_sum *sum,
			 const struct ctxprof_raw_profile *profile);
bool ctxprof_raw_sum_subtract(struct ctxprof_raw_sum *sum,
			      const struct ctxprof_raw_profile *profile);

/*
 * Give `profile` the sum's trees in canonical order, without the subtrees that
 * are all zero, and set its header's `folded`, `spilled` and `saturated`.
 */
bool ctxprof_raw_sum_finish(struct ctxprof_raw_profile *profile,
			    const struct ctxprof_raw_sum *sum);

/*
 * Decode a file of one profile, with its optional sections, into `memory`. The
 * header still points into the file. No `zstd` refuses compressed sections.
 */
enum ctxprof_raw_status
ctxprof_raw_load(struct ctxprof_raw_profile *profile, const void *file,
		 size_t size, const struct ctxprof_raw_memory *memory,
		 struct ZSTD_DCtx_s *zstd, struct ctxprof_raw_error *err);

#endif
