/* A profile by function: its contexts added up, and how far they differ. */
#ifndef QUERY_SUMMARY_H
#define QUERY_SUMMARY_H

#include "store/model/profile.h"

struct query_function_summary {
	uint64_t *counters; /* NULL if it has no context */
	uint64_t sum;
	uint32_t contexts;
	uint32_t node; /* its last context */

	/*
	 * The percentage of its counts that would move to another counter if
	 * each context behaved like their sum: 0 if all behave alike.
	 */
	double divergence;
};

/* It points into its profile. A zeroed one is empty. */
struct query_summary {
	struct query_function_summary *functions; /* as in the profile */
	uint64_t sum;
	uint64_t *cells;
};

/* Fills all but the divergences. Release the summary in any case. */
enum ctxprof_status query_summary_init(struct query_summary *summary,
				       const struct profile *profile,
				       struct ctxprof_error *err);
void query_summary_diverge(struct query_summary *summary,
			   const struct profile *profile);
void query_summary_release(struct query_summary *summary);

/* The sum of a context's own counters. */
static inline uint64_t query_node_sum(const struct profile *profile,
				      const struct node *node)
{
	return counts_sum(node_cells(profile, node), node_width(profile, node));
}

#endif
