#include "store/format/ctxp/forest.h"

#include <inttypes.h>
#include <stdlib.h>

static enum ctxprof_status check_record(const struct profile *profile,
					const struct forest_record *record,
					struct ctxprof_error *err)
{
	if (!record->counters)
		return fail(err, CTXPROF_CORRUPT,
			    "expected at least one counter for the "
			    "GUID %" PRIu64 ", found none",
			    record->guid);
	TRY(check_limit("counters in one function", record->counters,
			MAX_COUNTERS, err));
	TRY(check_limit("as a callsite's index", record->site, MAX_SITES - 1,
			err));
	TRY(check_limit("functions", profile->functions.count, MAX_FUNCTIONS,
			err));
	TRY(check_limit("contexts", profile->nodes.count + 1, MAX_NODES, err));
	return check_limit("counters", profile->cells.count + record->counters,
			   MAX_CELLS, err);
}

enum ctxprof_status forest_add(struct forest *forest,
			       const struct forest_record *record,
			       uint64_t **cells, struct ctxprof_error *err)
{
	struct profile *profile = forest->profile;
	const struct function function = {
		.guid = record->guid,
		.counters = (uint32_t)record->counters,
	};
	struct node node = { .parent = record->parent,
			     .site = (uint32_t)record->site,
			     .kind = record->kind };
	struct forest_root_total total = { .total = record->total };

	TRY(check_record(profile, record, err));
	node.target = profile_intern_function(profile, &function);
	if (node.target == NO_INDEX)
		return fail_nomem(err);
	total.root = profile_append_node(profile, &node);
	if (total.root == NO_INDEX ||
	    (node.kind == NODE_ROOT && !array_push(&forest->totals, total)))
		return fail_nomem(err);
	*cells = node_cells(profile, &profile->nodes.items[total.root]);
	return CTXPROF_OK;
}

static uint64_t recorded(const struct profile *profile, uint32_t root)
{
	return *node_cells(profile, &profile->nodes.items[root]);
}

enum ctxprof_status forest_finish(struct forest *forest,
				  struct ctxprof_error *err)
{
	struct profile *profile = forest->profile;

	/* A total of 1 is how an export says that its counts are true. */
	profile->series.kind = KIND_CONTEXTUAL;
	array_each(each, &forest->totals)
		if (each->total > 1 &&
		    each->total > recorded(profile, each->root))
			profile->series.kind |= KIND_SAMPLED;
	if (!(profile->series.kind & KIND_SAMPLED))
		return CTXPROF_OK;
	array_each(each, &forest->totals) {
		const struct node node = {
			.parent = each->root,
			.kind = NODE_ROOT_ENTRIES,
		};
		const uint64_t least = recorded(profile, each->root);
		const uint32_t tally = profile_append_node(profile, &node);

		if (tally == NO_INDEX)
			return fail_nomem(err);
		*node_cells(profile, &profile->nodes.items[tally]) =
			each->total > least ? each->total : least;
	}
	return CTXPROF_OK;
}

void forest_release(struct forest *forest)
{
	free(forest->totals.items);
}
