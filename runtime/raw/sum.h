/*
 * Trees added up node by node: a process's threads, a pool and a new dump, a
 * live file less what was already written.
 */
#ifndef RUNTIME_RAW_SUM_H
#define RUNTIME_RAW_SUM_H

#include "runtime/raw/raw.h"

#define RAW_NONE UINT32_MAX

/* Open addressing over the numbers, plus one, of an array's elements. */
struct raw_index {
	uint32_t *cells;
	uint32_t capacity; /* of the array; there are twice as many cells */
};

/* A counter, other than the first of its node, that has been more than zero. */
struct raw_count {
	uint64_t value;
	uint32_t index;
	uint32_t next; /* the node's next count by index; 0 ends the list */
};

/*
 * Nine counters in ten are zero, and touching fresh memory is most of what a
 * dump costs, so only the others are held.
 *
 * Starts as all zeros but `memory`. When that runs out a call returns false,
 * NULL or RAW_NONE, and the sum is of no further use.
 */
struct raw_sum {
	const struct raw_memory *memory;
	struct raw_trees trees;	  /* in order of arrival; no `counters` */
	uint64_t *entries;	  /* each node's counter 0 */
	uint32_t *firsts;	  /* each node's list of other counts */
	struct raw_count *counts; /* from 1 to `last_count` */
	uint64_t spilled;
	uint64_t samples;
	bool estimated;
	bool saturated;

	struct raw_index functions, nodes;
	size_t last_count, count_capacity;
};

static inline void *raw_allocate(const struct raw_memory *memory, size_t count,
				 size_t size)
{
	return memory->allocate(memory->context, count ? count * size : size);
}

/* Give `trees` as many functions and nodes as it counts, but no counters. */
bool raw_allocate_trees(struct raw_trees *trees,
			const struct raw_memory *memory);

/* Make room for this many in all, to save growing step by step. */
bool raw_sum_reserve(struct raw_sum *sum, size_t nodes, size_t counts);

/* These two find or add an element, and return its number. */
uint32_t raw_sum_function(struct raw_sum *sum,
			  const struct raw_function *function);
uint32_t raw_sum_node(struct raw_sum *sum, struct raw_node node);

/*
 * A node's counter of index 1 or more, good until the next call. For one node's
 * counters in rising order, start `*cursor` at 0 and pass it each time.
 */
uint64_t *raw_sum_counter(struct raw_sum *sum, uint32_t node, uint32_t index,
			  uint32_t *cursor);

/*
 * All profiles from here on have their counters packed. Sums stop at the
 * largest count, and differences at zero.
 */
bool raw_sum_add(struct raw_sum *sum, const struct raw_profile *profile);
bool raw_sum_subtract(struct raw_sum *sum, const struct raw_profile *profile);

/* Give `profile` a copy of the sum in `memory`, in no special order. */
bool raw_sum_copy(struct raw_profile *profile, const struct raw_sum *sum,
		  const struct raw_memory *memory);

/*
 * Give `profile` the sum's trees in canonical order, without the subtrees that
 * are all zero, and set what its header says of them.
 */
bool raw_sum_finish(struct raw_profile *profile, const struct raw_sum *sum);

/*
 * Decode a file of one profile, with its optional sections, into `memory`. The
 * header still points into the file. No `codec` refuses compressed sections.
 */
enum raw_status raw_load(struct raw_profile *profile, const void *file,
			 size_t size, const struct raw_memory *memory,
			 const struct raw_codec *codec, struct raw_error *err);

/* Set `trees.counters` from `packed`. */
bool raw_unpack(struct raw_profile *profile, const struct raw_memory *memory);

#endif
