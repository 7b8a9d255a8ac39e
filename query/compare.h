/* How two profiles differ, once each is scaled to the same total. */
#ifndef QUERY_COMPARE_H
#define QUERY_COMPARE_H

#include "query/rank.h"
#include "query/summary.h"

enum ctxprof_side {
	CTXPROF_BASE,
	CTXPROF_TEST,
	CTXPROF_SIDES
};

/* A function, whatever its shapes. */
struct ctxprof_mover {
	uint64_t guid;
	uint64_t sums[CTXPROF_SIDES];
};

/* Set the first three members and zero the rest. */
struct ctxprof_comparison {
	/* Unified, and of kinds that can be added; they need not be sorted. */
	const struct ctxprof_profile *profiles[CTXPROF_SIDES];
	struct ctxprof_summary summaries[CTXPROF_SIDES];
	uint64_t limit; /* of each ranking */

	uint64_t functions[CTXPROF_SIDES]; /* that ran */

	/*
	 * Percentages, or negative where there is nothing to compare. As in
	 * llvm-profdata, an overlap adds up the lesser of each count's two
	 * shares.
	 */
	double overlap; /* of each function's counters */
	double context_overlap;
	double value_overlaps[CTXPROF_VALUE_KINDS];

	/* The biggest changes in share, among `all`. */
	CTXPROF_ARRAY(struct ctxprof_mover) all;
	struct ctxprof_ranking movers;

	/* Both sides' contexts by GUID, with a cell for each side's weight. */
	struct ctxprof_profile paths;

	/* By side: the outermost nodes of `paths` that the other one lacks. */
	struct ctxprof_ranking only[CTXPROF_SIDES];
};

/* Release the comparison in any case. */
enum ctxprof_status ctxprof_compare(struct ctxprof_comparison *comparison,
				    struct ctxprof_error *err);
void ctxprof_comparison_release(struct ctxprof_comparison *comparison);

/* The percentage of a side's counts that `count` makes. */
static inline double
ctxprof_share_of(const struct ctxprof_comparison *comparison,
		 enum ctxprof_side side, uint64_t count)
{
	return ctxprof_percent(count, comparison->summaries[side].sum);
}

#endif
