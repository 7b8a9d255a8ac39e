/* How much work each context did, alone and with all that it called. */
#ifndef QUERY_WEIGHT_H
#define QUERY_WEIGHT_H

#include "query/source/maps.h"

enum query_measure {
	QUERY_SUM,  /* of all counters */
	QUERY_COST, /* instructions; the sum where no source map tells */
	QUERY_MEASURES
};

/* Each by measure. A tally has none. */
struct query_weight {
	uint64_t own[QUERY_MEASURES];
	uint64_t all[QUERY_MEASURES];
};

/* Cost if it is known throughout, and otherwise the sum. */
static inline enum query_measure query_best_measure(struct query_maps *maps)
{
	return query_maps_complete(maps) ? QUERY_COST : QUERY_SUM;
}

/* Replaces `*weights` with an array by node, which the caller frees. */
enum ctxprof_status query_weigh(struct query_maps *maps,
				const struct profile *profile,
				struct query_weight **weights,
				struct ctxprof_error *err);

/* Fill `all` from `own`. */
void query_weights_add_up(const struct profile *profile,
			  struct query_weight *weights);

/* Add a context's weight to its function's: see query_outermost(). */
void query_weight_add(struct query_weight *to, const struct query_weight *from,
		      bool outermost);

/*
 * By node: whether it is a context with none of the same function above it.
 * Their weights count recursion once. The caller frees the array, which is NULL
 * when memory is out. The profile is sorted.
 */
bool *query_outermost(const struct profile *profile);

#endif
