#include "query/pgo/calls.h"
#include "query/pgo/plan.h"

#include <stdlib.h>

/* The ordinary record of a definition, or CTXPROF_NONE when memory is out. */
static uint32_t add_record(struct ctxprof_profile *out,
			   const struct ctxprof_variant *variant,
			   const uint64_t *counters)
{
	const struct ctxprof_function function = {
		.guid = variant->guid,
		.shape = variant->definition.hash,
		.counters = variant->definition.counters,
		/* Clang discards all values if a site of either kind lacks. */
		.value_sites = { variant->definition.indirect_sites,
				 variant->definition.size_sites },
	};
	const struct ctxprof_node node = {
		.kind = CTXPROF_NODE_FLAT,
		.parent = CTXPROF_NONE,
		.target = ctxprof_profile_intern_function(out, &function),
	};

	if (node.target == CTXPROF_NONE)
		return CTXPROF_NONE;
	return counters ? ctxprof_profile_count(out, &node, counters)
			: ctxprof_profile_intern_node(out, &node);
}

/* Value site k is the k-th indirect callsite. CTXPROF_NONE for a direct one. */
static uint32_t value_site(const struct ctxprof_raw_definition *definition,
			   uint32_t callsite)
{
	for (uint32_t k = 0; k < definition->indirect_sites; k++)
		if (ctxprof_load32(definition->indirect + 4 * (size_t)k) ==
		    callsite)
			return k;
	return CTXPROF_NONE;
}

/* Give a size, or the callee of an indirect call, to its function's record. */
static bool add_value(struct ctxprof_profile *out,
		      const struct ctxprof_plan *plan,
		      const struct ctxprof_node *node, uint64_t count)
{
	const struct ctxprof_profile *profile = plan->profile;
	const struct ctxprof_verdict *owner =
		&plan->verdicts[profile->nodes.items[node->parent].target];
	struct ctxprof_node value = *node;

	if (owner->fate)
		return true;
	if (node->kind != CTXPROF_NODE_VALUE_SIZE) {
		value.kind = CTXPROF_NODE_VALUE_CALL;
		value.site =
			value_site(&owner->counted->definition, node->site);
		value.target = ctxprof_plan_guid(
			plan, ctxprof_node_guid(profile, node));
	} else if (node->site >= owner->counted->definition.size_sites) {
		value.site = CTXPROF_NONE;
	}
	if (value.site == CTXPROF_NONE)
		return true;
	value.parent = add_record(out, owner->counted, NULL);
	return value.parent != CTXPROF_NONE &&
	       ctxprof_profile_count(out, &value, &count) != CTXPROF_NONE;
}

static bool add_counts(struct ctxprof_profile *out,
		       const struct ctxprof_plan *plan)
{
	const struct ctxprof_profile *profile = plan->profile;
	uint64_t *calls = ctxprof_profile_calls(profile);
	bool fine = calls;

	for (size_t i = 0; fine && i < profile->nodes.count; i++) {
		const struct ctxprof_node *node = &profile->nodes.items[i];
		const uint64_t count =
			node->kind == CTXPROF_NODE_VALUE_SIZE
				? *ctxprof_node_cells(profile, node)
				: calls[i];

		if (ctxprof_node_is_context(node) &&
		    !plan->verdicts[node->target].fate)
			fine = add_record(out,
					  plan->verdicts[node->target].counted,
					  ctxprof_node_cells(profile, node)) !=
			       CTXPROF_NONE;
		if (fine && count)
			fine = add_value(out, plan, node, count);
	}
	free(calls);
	return fine;
}

/*
 * A record of zeros makes a function cold, and none leaves it unknown. So one
 * goes only to code that would have been counted, had it run.
 */
static bool add_idle_functions(struct ctxprof_profile *out,
			       const struct ctxprof_plan *plan)
{
	ctxprof_array_each(variant, &plan->counted.variants) {
		const struct ctxprof_raw_definition *its = &variant->definition;
		struct ctxprof_verdict verdict = { .guid = variant->guid };

		if (variant->ran || its->flags & (CTXPROF_DEFINITION_UNCOUNTED |
						  CTXPROF_DEFINITION_BORROWED))
			continue;
		ctxprof_plan_match(plan, its->hash, its->counters, &verdict);
		if (!verdict.fate &&
		    add_record(out, variant, NULL) == CTXPROF_NONE)
			return false;
	}
	return true;
}

enum ctxprof_status ctxprof_pgo_flatten(
	struct ctxprof_profile *out, const struct ctxprof_profile *profile,
	const struct ctxprof_pgo_options *options,
	struct ctxprof_pgo_report *report, struct ctxprof_error *err)
{
	struct ctxprof_plan plan = {
		.profile = profile,
		.options = options,
		.matching = CTXPROF_MATCH_GUID_AND_HASH,
	};
	enum ctxprof_status status;

	if (!(profile->series.kind & CTXPROF_KIND_CONTEXTUAL))
		return ctxprof_pgo_fit(out, profile, options, report, err);
	status = ctxprof_plan_make(&plan, report, err);
	if (status)
		goto done;
	if (!add_counts(out, &plan) || !add_idle_functions(out, &plan)) {
		status = ctxprof_fail_nomem(err);
		goto done;
	}
	plan.series.kind = CTXPROF_KIND_IR | CTXPROF_KIND_ENTRY_FIRST;
	status = ctxprof_plan_finish(&plan, out, err);
done:
	ctxprof_plan_release(&plan);
	return status;
}
