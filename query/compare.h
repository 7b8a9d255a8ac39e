/* How two profiles differ, once each is scaled to the same total. */
#ifndef QUERY_COMPARE_H
#define QUERY_COMPARE_H

#include "query/rank.h"
#include "query/summary.h"
#include "query/weight.h"

enum query_side {
	QUERY_BASE,
	QUERY_TEST,
	QUERY_SIDES
};

static inline const char *query_side_name(enum query_side side)
{
	return side == QUERY_BASE ? "base" : "test";
}

/* A function, whatever its shapes. */
struct query_mover {
	uint64_t guid;
	uint64_t sums[QUERY_SIDES];
	double overlap; /* its part of the whole one */
};

/* A function that is a root on either side. */
struct query_root {
	uint64_t guid;
	uint64_t entries[QUERY_SIDES], weights[QUERY_SIDES];
};

/* Set the members up to `page`, and zero the rest. */
struct query_comparison {
	/* Unified, and of kinds that can be added; they need not be sorted. */
	const struct profile *profiles[QUERY_SIDES];
	bool with_contexts;
	enum query_measure measure;
	const struct query_weight *weights[QUERY_SIDES]; /* if that is cost */
	struct query_page page;				 /* of each ranking */

	struct query_summary summaries[QUERY_SIDES];
	uint64_t functions[QUERY_SIDES]; /* that ran */

	/*
	 * Percentages, or negative where there is nothing to compare. As in
	 * llvm-profdata, an overlap adds up the lesser of each count's two
	 * shares.
	 */
	double overlap; /* of each function's counters */
	double context_overlap;
	double value_overlaps[VALUE_KINDS];

	/* Those among `all` that lost the most overlap. */
	ARRAY(struct query_mover) all;
	struct query_ranking movers;

	/* Those whose work rose the most come first. */
	ARRAY(struct query_root) roots;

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

/* The percentage points by which a function lowers the overlap. */
double query_overlap_lost(const struct query_comparison *comparison,
			  const struct query_mover *mover);

/* The weight of one entry. 0 if there was none. */
static inline double query_root_work(const struct query_root *root,
				     enum query_side side)
{
	return query_percent(root->weights[side], root->entries[side]) / 100;
}

/* The percentage by which that rose; 0 unless both sides have the root. */
double query_root_rise(const struct query_root *root);

#endif
