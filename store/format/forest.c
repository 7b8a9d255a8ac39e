#include "store/format/forest.h"

#include <inttypes.h>
#include <stdlib.h>

static enum ctxprof_status
check_record(const struct ctxprof_profile *profile,
	     const struct ctxprof_context_record *record,
	     struct ctxprof_error *err)
{
	if (!record->counters)
		return ctxprof_fail(err, CTXPROF_CORRUPT,
				    "expected at least one counter for the "
				    "GUID %" PRIu64 ", found none",
				    record->guid);
	CTXPROF_TRY(ctxprof_check_limit("counters in one function",
					record->counters, CTXPROF_MAX_COUNTERS,
					err));
	CTXPROF_TRY(ctxprof_check_limit("as a callsite's index", record->site,
					CTXPROF_MAX_SITES - 1, err));
	CTXPROF_TRY(ctxprof_check_limit("functions", profile->functions.count,
					CTXPROF_MAX_FUNCTIONS, err));
	CTXPROF_TRY(ctxprof_check_limit("contexts", profile->nodes.count + 1,
					CTXPROF_MAX_NODES, err));
	return ctxprof_check_limit("counters",
				   profile->cells.count + record->counters,
				   CTXPROF_MAX_CELLS, err);
}

enum ctxprof_status
ctxprof_forest_add(struct ctxprof_forest *forest,
		   const struct ctxprof_context_record *record,
		   uint64_t **cells, struct ctxprof_error *err)
{
	struct ctxprof_profile *profile = forest->profile;
	const struct ctxprof_function function = {
		.guid = record->guid,
		.counters = (uint32_t)record->counters,
	};
	struct ctxprof_node node = { .parent = record->parent,
				     .site = (uint32_t)record->site,
				     .kind = record->kind };
	struct ctxprof_root_total total = { .total = record->total };

	CTXPROF_TRY(check_record(profile, record, err));
	node.target = ctxprof_profile_intern_function(profile, &function);
	if (node.target == CTXPROF_NONE)
		return ctxprof_fail_nomem(err);
	total.root = ctxprof_profile_append_node(profile, &node);
	if (total.root == CTXPROF_NONE ||
	    (node.kind == CTXPROF_NODE_ROOT &&
	     !ctxprof_array_push(&forest->totals, total)))
		return ctxprof_fail_nomem(err);
	*cells = ctxprof_node_cells(profile, &profile->nodes.items[total.root]);
	return CTXPROF_OK;
}

static uint64_t recorded(const struct ctxprof_profile *profile, uint32_t root)
{
	return *ctxprof_node_cells(profile, &profile->nodes.items[root]);
}

enum ctxprof_status ctxprof_forest_finish(struct ctxprof_forest *forest,
					  struct ctxprof_error *err)
{
	struct ctxprof_profile *profile = forest->profile;

	/* A total of 1 is how an export says that its counts are true. */
	profile->series.kind = CTXPROF_KIND_CONTEXTUAL;
	ctxprof_array_each(each, &forest->totals)
		if (each->total > 1 &&
		    each->total > recorded(profile, each->root))
			profile->series.kind |= CTXPROF_KIND_SAMPLED;
	if (!(profile->series.kind & CTXPROF_KIND_SAMPLED))
		return CTXPROF_OK;
	ctxprof_array_each(each, &forest->totals) {
		const struct ctxprof_node node = {
			.parent = each->root,
			.kind = CTXPROF_NODE_ROOT_ENTRIES,
		};
		const uint64_t least = recorded(profile, each->root);
		const uint32_t tally =
			ctxprof_profile_append_node(profile, &node);

		if (tally == CTXPROF_NONE)
			return ctxprof_fail_nomem(err);
		*ctxprof_node_cells(profile, &profile->nodes.items[tally]) =
			each->total > least ? each->total : least;
	}
	return CTXPROF_OK;
}

void ctxprof_forest_release(struct ctxprof_forest *forest)
{
	free(forest->totals.items);
}
