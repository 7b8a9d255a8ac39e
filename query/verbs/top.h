/* What the verb `top` has ranked, for top.c to show. */
#ifndef QUERY_VERBS_TOP_H
#define QUERY_VERBS_TOP_H

#include "query/answer.h"
#include "query/filter.h"
#include "query/summary.h"

enum top_order {
	BY_SUM,
	BY_ENTRIES,
	BY_DIVERGENCE,
	BY_COST,
	BY_WEIGHT,
	BY_DEFAULT,
};

struct top_settings {
	struct query_ask ask;
	size_t by;
	bool contexts, reverse;
	const char *filter;
	double min_share; /* negative if not given */
};

/* A context or a function. */
struct top_row {
	uint32_t function; /* in the profile */
	uint32_t node;	   /* of a context */
	uint64_t entries;
	struct query_weight work;
};

struct top {
	struct query_answer *answer;
	const struct top_settings *settings;
	uint32_t kind;
	enum top_order by;
	enum query_measure measure;
	struct query_summary summary; /* only for divergence */

	/* Functions by cost or weight. Otherwise the nodes are the rows. */
	ARRAY(struct top_row) rows;
	struct key_map row_index;

	uint64_t total;
	enum query_fit *fits;	      /* by function; NULL without a filter */
	struct query_ranking ranking; /* of rows */
};

/* False if that node is no row. */
bool top_get_row(const struct top *top, size_t position, struct top_row *row);

/* What a row adds to the total. */
static inline uint64_t top_own_part(const struct top *top,
				    const struct top_row *row)
{
	return top->by == BY_ENTRIES ? row->entries
				     : row->work.own[top->measure];
}

/* What its share goes by. */
static inline uint64_t top_shared_part(const struct top *top,
				       const struct top_row *row)
{
	return top->by == BY_WEIGHT ? row->work.all[top->measure]
				    : top_own_part(top, row);
}

static inline uint64_t top_row_guid(const struct top *top,
				    const struct top_row *row)
{
	return top->answer->profile.functions.items[row->function].guid;
}

/* Load the profile, and what the order needs of it. */
enum ctxprof_status top_load(struct top *top, struct ctxprof_error *err);

/* Fill `total` and `ranking`. */
enum ctxprof_status top_rank(struct top *top, struct ctxprof_error *err);

#endif
