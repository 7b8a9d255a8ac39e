#include "query/divergence.h"

#include "query/rank.h"
#include "query/source/flow.h"

#include <math.h>
#include <stdlib.h>

/* How an arm's counts stray from what the function's average predicts. */
struct arm_spread {
	double share, moved;
	double extremes[2]; /* the greatest surplus and shortfall... */
	uint32_t nodes[2];  /* ...and whose they are */
	double percents[2];
};

static uint64_t branch_count(const struct query_flow *flow,
			     const struct query_branch *branch)
{
	return counts_sum(flow->arms.items + branch->arms.first,
			  branch->arms.count);
}

static void add_context(struct arm_spread *spreads,
			const struct query_flow *flow, uint32_t node)
{
	for (uint32_t i = 0; i < flow->code->branch_count; i++) {
		const struct query_branch *branch = &flow->code->branches[i];
		const uint64_t all = branch_count(flow, branch);

		each_in_range(arm, branch->arms)
		{
			struct arm_spread *spread = &spreads[arm];
			const uint64_t taken = flow->arms.items[arm];
			const double surplus =
				(double)taken - (double)all * spread->share;
			const bool side = surplus < 0;

			spread->moved += fabs(surplus);
			if (fabs(surplus) <= spread->extremes[side])
				continue;
			spread->extremes[side] = fabs(surplus);
			spread->nodes[side] = node;
			spread->percents[side] = query_percent(taken, all);
		}
	}
}

static struct query_divergence widest(const struct query_code *code,
				      const struct arm_spread *spreads)
{
	struct query_divergence found = { 0 };
	double most = 0.25; /* any less is rounding */

	for (uint32_t i = 0; i < code->branch_count; i++) {
		const struct query_branch *branch = &code->branches[i];
		const struct query_location location =
			query_spot_location(code, branch->spot);
		const bool two_way = branch->arms.count == 2;

		each_in_range(arm, branch->arms)
		{
			const struct arm_spread *spread = &spreads[arm];

			if (!location.file || spread->moved <= most ||
			    (two_way && arm != branch->arms.first) ||
			    !(spread->extremes[0] > 0 &&
			      spread->extremes[1] > 0))
				continue;
			most = spread->moved;
			found = (struct query_divergence){
				location,
				code->arm_lines[arm],
				two_way,
				{ spread->nodes[0], spread->nodes[1] },
				{ spread->percents[0], spread->percents[1] }
			};
		}
	}
	return found;
}

struct query_divergence query_find_divergence(struct query_maps *maps,
					      const struct profile *profile,
					      uint32_t function,
					      const uint64_t *counters)
{
	const struct query_code *code =
		query_maps_code(maps, &profile->functions.items[function]);
	struct arm_spread *spreads =
		code ? calloc(code->arm_count + 1, sizeof(*spreads)) : NULL;
	struct query_divergence found = { 0 };
	struct query_flow flow = { 0 };
	bool fine = spreads && query_flow_solve(&flow, code, counters) &&
		    query_flow_count_arms(&flow);

	for (uint32_t i = 0; fine && i < code->branch_count; i++)
		each_in_range(arm, code->branches[i].arms) spreads[arm].share =
			query_percent(flow.arms.items[arm],
				      branch_count(&flow, &code->branches[i])) /
			100;
	for (uint32_t i = 0; fine && i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];

		if (!node_is_context(node) || node->target != function)
			continue;
		fine = query_flow_solve(&flow, code,
					node_cells(profile, node)) &&
		       query_flow_count_arms(&flow);
		if (fine)
			add_context(spreads, &flow, i);
	}
	if (fine)
		found = widest(code, spreads);
	query_maps_expect(maps, fine || !code);
	query_flow_release(&flow);
	free(spreads);
	return found;
}

/* How many steps from their ends it takes to tell two paths apart. */
static size_t telling_steps(const struct profile *profile,
			    const uint32_t nodes[2])
{
	const struct node *a = &profile->nodes.items[nodes[0]],
			  *b = &profile->nodes.items[nodes[1]];
	size_t steps = 1;

	while (a->parent != NO_INDEX && b->parent != NO_INDEX &&
	       a->site == b->site && a->kind == b->kind &&
	       node_guid(profile, a) == node_guid(profile, b)) {
		a = &profile->nodes.items[a->parent];
		b = &profile->nodes.items[b->parent];
		steps++;
	}
	/* Callsites of different callers are told apart by those. */
	if (a->parent != NO_INDEX && b->parent != NO_INDEX &&
	    a->parent != b->parent && steps == 1)
		steps++;
	return steps;
}

const char *query_format_divergence(struct buffer *text,
				    struct query_namer *namer,
				    const struct profile *profile,
				    const struct query_divergence *divergence)
{
	const size_t steps = telling_steps(profile, divergence->nodes);

	buffer_clear(text);
	buffer_printf(text, "%s:%" PRIu32, divergence->location.file,
		      divergence->location.line);
	if (!divergence->two_way && divergence->target)
		buffer_printf(text, " to line %" PRIu32, divergence->target);
	for (size_t i = 0; i < 2; i++)
		buffer_printf(text, "%s %.0f%% from %s", i ? "," : " taken",
			      divergence->percents[i],
			      query_namer_path(namer, profile,
					       divergence->nodes[i], steps));
	return buffer_text(text);
}

void query_json_divergence(struct json_writer *json, struct query_namer *namer,
			   const struct profile *profile,
			   const struct query_divergence *divergence)
{
	if (!divergence->location.file) {
		json_put_null(json, "branch");
		return;
	}
	json_begin_object(json, "branch");
	query_json_location(json, "file", "line", divergence->location);
	query_json_line(json, "to", divergence->target);
	for (size_t i = 0; i < 2; i++) {
		json_begin_object(json, i ? "least" : "most");
		query_json_path(json, namer, profile, divergence->nodes[i]);
		json_put_real(json, "taken", divergence->percents[i]);
		json_end_object(json);
	}
	json_end_object(json);
}
