/* The greatest few of many, found without sorting them all. */
#ifndef QUERY_RANK_H
#define QUERY_RANK_H

#include "base/array.h"
#include "base/error.h"

#include <stdint.h>

/* Ranked by `key`, then `second`, both descending, then by position. */
struct query_rank {
	uint64_t key, second;
	size_t position;
};

/* Set `limit`, or leave it 0 to keep all. free(list.items) releases it. */
struct query_ranking {
	uint64_t limit;
	uint64_t offered;
	uint64_t floor; /* a lower key is out of the running */
	bool failed;
	ARRAY(struct query_rank) list;
};

void query_ranking_offer(struct query_ranking *ranking, uint64_t key,
			 uint64_t second, size_t position);

/* Leaves the winners in `list`, in order. Fails if memory ran out. */
enum ctxprof_status query_ranking_finish(struct query_ranking *ranking,
					 struct ctxprof_error *err);

/* A key that orders percentages. */
static inline uint64_t query_percent_key(double percent)
{
	return (uint64_t)(percent * 1e12);
}

static inline double query_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

#endif
