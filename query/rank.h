/* The greatest few of many, found without sorting them all. */
#ifndef QUERY_RANK_H
#define QUERY_RANK_H

#include "store/base/array.h"
#include "store/base/error.h"

#include <stdint.h>

/* Ranked by `key`, then `second`, both descending, then by position. */
struct ctxprof_rank {
	uint64_t key, second;
	size_t position;
};

/* Set `limit`, or leave it 0 to keep all. free(list.items) releases it. */
struct ctxprof_ranking {
	uint64_t limit;
	uint64_t offered;
	uint64_t floor; /* a lower key is out of the running */
	bool failed;
	CTXPROF_ARRAY(struct ctxprof_rank) list;
};

void ctxprof_ranking_offer(struct ctxprof_ranking *ranking, uint64_t key,
			   uint64_t second, size_t position);

/* Leaves the winners in `list`, in order. Fails if memory ran out. */
enum ctxprof_status ctxprof_ranking_finish(struct ctxprof_ranking *ranking,
					   struct ctxprof_error *err);

/* A key that orders percentages. */
static inline uint64_t ctxprof_percent_key(double percent)
{
	return (uint64_t)(percent * 1e12);
}

static inline double ctxprof_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

#endif
