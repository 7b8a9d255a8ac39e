/* How much work each context did, alone and with all that it called. */
#ifndef QUERY_WEIGHT_H
#define QUERY_WEIGHT_H

#include "query/source/flow.h"
#include "query/source/maps.h"
#include "store/model/walk.h"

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

/* Releasing `flow` releases it. */
struct query_scales {
	struct query_maps *maps; /* which keep any failure */
	struct query_flow flow;
};

static inline struct query_scales query_scales_of(struct query_maps *maps)
{
	query_maps_list(maps);
	return (struct query_scales){ .maps = maps };
}

/* Weigh the node that a walk is leaving. The walk's notes are weights. */
const struct query_weight *query_weigh_leaving(struct query_scales *scales,
					       const struct walk *walk);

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
