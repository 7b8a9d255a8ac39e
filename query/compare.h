/* How two profiles differ, once each is scaled to the same total. */
#ifndef QUERY_COMPARE_H
#define QUERY_COMPARE_H

#include "query/rank.h"
#include "query/summary.h"

enum query_side {
	QUERY_BASE,
	QUERY_TEST,
	QUERY_SIDES
};

/* A function, whatever its shapes. */
struct query_mover {
	uint64_t guid;
	uint64_t sums[QUERY_SIDES];
};

/* Set the first three members and zero the rest. */
struct query_comparison {
	/* Unified, and of kinds that can be added; they need not be sorted. */
	const struct profile *profiles[QUERY_SIDES];
	struct query_summary summaries[QUERY_SIDES];
	struct query_page page; /* of each ranking */

	uint64_t functions[QUERY_SIDES]; /* that ran */

	/*
	 * Percentages, or negative where there is nothing to compare. As in
	 * llvm-profdata, an overlap adds up the lesser of each count's two
	 * shares.
	 */
	double overlap; /* of each function's counters */
	double context_overlap;
	double value_overlaps[VALUE_KINDS];

	/* The biggest changes in share, among `all`. */
	ARRAY(struct query_mover) all;
	struct query_ranking movers;

	/* Both sides' contexts by GUID, with a cell for each side's weight. */
	struct profile paths;

	/* By side: the outermost nodes of `paths` that the other one lacks. */
	struct query_ranking only[QUERY_SIDES];
};

/* Release the comparison in any case. */
enum ctxprof_status query_compare(struct query_comparison *comparison,
				  struct ctxprof_error *err);
void query_comparison_release(struct query_comparison *comparison);

/* The percentage of a side's counts that `count` makes. */
static inline double query_share_of(const struct query_comparison *comparison,
				    enum query_side side, uint64_t count)
{
	return query_percent(count, comparison->summaries[side].sum);
}

#endif
