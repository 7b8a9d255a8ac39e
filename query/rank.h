/* The greatest few of many, found without sorting them all. */
#ifndef QUERY_RANK_H
#define QUERY_RANK_H

#include "base/array.h"
#include "base/error.h"

#include <stdint.h>

/* The rows of a list that an answer shows. A `limit` of 0 is none. */
struct query_page {
	uint64_t offset, limit;
};

static inline bool query_page_has(struct query_page page, uint64_t row)
{
	return row >= page.offset &&
	       (!page.limit || row - page.offset < page.limit);
}

/* Ranked by `key`, then `second`, both descending, then by position. */
struct query_rank {
	uint64_t key, second;
	size_t position;
};

/* Set `page`, or leave it zero to keep all. free(list.items) releases it. */
struct query_ranking {
	struct query_page page;
	bool reverse; /* the least `key` first */
	uint64_t offered;
	uint64_t floor; /* a lower key is out of the running */
	bool failed;
	ARRAY(struct query_rank) list;
};

void query_ranking_offer(struct query_ranking *ranking, uint64_t key,
			 uint64_t second, size_t position);

/* Leaves the page in `list`, in order. Fails if memory ran out. */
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
