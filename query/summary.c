#include "query/summary.h"

#include <math.h>
#include <stdlib.h>

/* Gives each function with several contexts room for their sum. */
static bool make_room(struct query_summary *summary,
		      const struct profile *profile, size_t cells)
{
	uint64_t *next = summary->cells = calloc(cells, sizeof(uint64_t));

	for (size_t i = 0; next && i < profile->functions.count; i++) {
		if (summary->functions[i].contexts < 2)
			continue;
		summary->functions[i].counters = next;
		next += profile->functions.items[i].counters;
	}
	return next;
}

/* A later node's function first, and in a later call the sum of that. */
PREFETCHER prefetch_functions(const struct query_summary *summary,
			      const struct profile *profile, size_t position)
{
	const struct node *node = &profile->nodes.items[position];

	if (position + INDEX_AHEAD >= profile->nodes.count)
		return;
	if (node_is_context(&node[INDEX_AHEAD])) {
		__builtin_prefetch(
			&node_function(profile, &node[INDEX_AHEAD])->counters);
		__builtin_prefetch(
			&summary->functions[node[INDEX_AHEAD].target]);
	}
	if (summary->cells && node_is_context(&node[INDEX_AHEAD / 2]))
		__builtin_prefetch(
			summary->functions[node[INDEX_AHEAD / 2].target]
				.counters);
}

enum ctxprof_status query_summary_init(struct query_summary *summary,
				       const struct profile *profile,
				       struct ctxprof_error *err)
{
	size_t cells = 0;

	summary->functions = calloc(profile->functions.count + 1,
				    sizeof(*summary->functions));
	if (!summary->functions)
		return fail_nomem(err);
	for (uint32_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		struct query_function_summary *function;
		uint64_t sum;

		prefetch_functions(summary, profile, i);
		if (!node_is_context(node))
			continue;
		sum = query_node_sum(profile, node);
		summary->sum = count_add(summary->sum, sum);
		function = &summary->functions[node->target];
		function->sum = count_add(function->sum, sum);
		function->counters = node_cells(profile, node);
		function->node = i;
		if (++function->contexts == 2)
			cells += node_width(profile, node);
	}
	if (!cells)
		return CTXPROF_OK;
	if (!make_room(summary, profile, cells))
		return fail_nomem(err);
	for (size_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];

		prefetch_functions(summary, profile, i);
		if (node_is_context(node) &&
		    summary->functions[node->target].contexts > 1)
			counts_add(summary->functions[node->target].counters,
				   node_cells(profile, node),
				   node_width(profile, node));
	}
	return CTXPROF_OK;
}

void query_summary_diverge(struct query_summary *summary,
			   const struct profile *profile)
{
	array_each(node, &profile->nodes) {
		const uint64_t *counters = node_cells(profile, node);
		const uint32_t width = node_width(profile, node);
		struct query_function_summary *function;
		double own, all, moved = 0;

		if (!node_is_context(node))
			continue;
		function = &summary->functions[node->target];
		if (function->contexts < 2 || !function->sum)
			continue;
		own = (double)query_node_sum(profile, node);
		all = (double)function->sum;
		/* Multiplied out, so that like contexts give exactly 0. */
		for (uint32_t i = 0; i < width; i++)
			moved += fabs((double)counters[i] * all -
				      (double)function->counters[i] * own);
		/* Each count that moves was seen leaving and arriving. */
		function->divergence += 50 * moved / (all * all);
	}
}

void query_summary_release(struct query_summary *summary)
{
	free(summary->functions);
	free(summary->cells);
	*summary = (struct query_summary){ 0 };
}
