#include "query/pgo/plan.h"

#include <stdlib.h>

/* The ordinary record of a definition, or NO_INDEX when memory is out. */
static uint32_t add_record(struct profile *out,
			   const struct pgo_variant *variant,
			   const uint64_t *counters)
{
	const struct function function = {
		.guid = variant->guid,
		.shape = variant->definition.hash,
		.counters = variant->definition.counters,
		/* Clang discards all values if a site of either kind lacks. */
		.value_sites = { variant->definition.indirect_sites,
				 variant->definition.size_sites },
	};
	const struct node node = {
		.kind = NODE_FLAT,
		.parent = NO_INDEX,
		.target = profile_intern_function(out, &function),
	};

	if (node.target == NO_INDEX)
		return NO_INDEX;
	return counters ? profile_count(out, &node, counters)
			: profile_intern_node(out, &node);
}

/* Value site k is the k-th indirect callsite. NO_INDEX for a direct one. */
static uint32_t value_site(const struct raw_definition *definition,
			   uint32_t callsite)
{
	for (uint32_t k = 0; k < definition->indirect_sites; k++)
		if (load32(definition->indirect + 4 * (size_t)k) == callsite)
			return k;
	return NO_INDEX;
}

static bool count_value(struct profile *out, const struct pgo_variant *variant,
			struct node value, uint64_t count)
{
	value.parent = add_record(out, variant, NULL);
	return value.parent != NO_INDEX &&
	       profile_count(out, &value, &count) != NO_INDEX;
}

/* An indirect callsite of a function, over all its contexts. */
struct indirect_site {
	uint64_t calls;
	uint64_t known; /* those whose callee was counted */
};

/* Give a size, or the callee of an indirect call, to its function's record. */
static bool add_value(struct profile *out, const struct pgo_plan *plan,
		      struct indirect_site *const *sites,
		      const struct walk *walk, uint64_t count)
{
	const struct profile *profile = &walk->path;
	const struct node *node = walk->node;
	const uint64_t function = profile->nodes.items[node->parent].target;
	const struct pgo_verdict *owner = &plan->verdicts[function];
	const struct raw_definition *definition;
	struct node value = *node;

	if (owner->fate)
		return true;
	definition = &owner->counted->definition;
	if (node->kind == NODE_VALUE_SIZE)
		return node->site >= definition->size_sites ||
		       count_value(out, owner->counted, value, count);
	if (node->kind == NODE_INDIRECT_CALLS) {
		if (node->site < definition->indirect_sites)
			sites[function][node->site].calls = count_add(
				sites[function][node->site].calls, count);
		return true;
	}
	value.kind = NODE_VALUE_CALL;
	value.site = value_site(definition, node->site);
	value.target = pgo_plan_guid(plan, node_guid(profile, node));
	if (value.site == NO_INDEX)
		return true;
	sites[function][value.site].known =
		count_add(sites[function][value.site].known, count);
	return count_value(out, owner->counted, value, count);
}

static uint32_t count_sites(const struct pgo_verdict *verdict)
{
	return verdict->fate ? 0 : verdict->counted->definition.indirect_sites;
}

/* As in ordinary PGO, calls to code that is not instrumented have target 0. */
static bool add_unknown_targets(struct profile *out,
				const struct pgo_verdict *owner,
				const struct indirect_site *sites)
{
	for (uint32_t k = 0; k < count_sites(owner); k++)
		if (sites[k].calls > sites[k].known &&
		    !count_value(
			    out, owner->counted,
			    (struct node){ .kind = NODE_VALUE_CALL, .site = k },
			    sites[k].calls - sites[k].known))
			return false;
	return true;
}

/* Adds the node that a walk is leaving. */
static bool add_node(struct profile *out, const struct pgo_plan *plan,
		     struct indirect_site *const *sites,
		     const struct walk *walk)
{
	const struct node *node = walk->node;
	const uint64_t count = node->kind == NODE_VALUE_SIZE ||
					       node->kind == NODE_INDIRECT_CALLS
				       ? *walk_cells(walk)
				       : walk_level(walk)->calls;

	if (node_is_context(node) && !plan->verdicts[node->target].fate &&
	    add_record(out, plan->verdicts[node->target].counted,
		       walk_cells(walk)) == NO_INDEX)
		return false;
	return !count || add_value(out, plan, sites, walk, count);
}

static enum ctxprof_status add_counts(struct profile *out,
				      const struct pgo_plan *plan,
				      struct ctxprof_error *err)
{
	const size_t functions = plan->tape->profile.functions.count;
	struct indirect_site **sites = calloc(functions + 1, sizeof(void *));
	struct walk walk;
	bool fine = sites;

	for (size_t i = 0; fine && i < functions; i++)
		if (count_sites(&plan->verdicts[i]))
			fine = (sites[i] =
					calloc(count_sites(&plan->verdicts[i]),
					       sizeof(**sites)));
	walk_start(&walk, plan->tape, WALK_LEAVE | WALK_CALLS, 0);
	while (fine && walk_next(&walk))
		fine = !walk.leaving || add_node(out, plan, sites, &walk);
	for (size_t i = 0; sites && i < functions; i++) {
		fine = fine &&
		       (!sites[i] ||
			add_unknown_targets(out, &plan->verdicts[i], sites[i]));
		free(sites[i]);
	}
	free(sites);
	return walk_end(&walk, fine, err);
}

/*
 * A record of zeros makes a function cold, and none leaves it unknown. So one
 * goes only to code that would have been counted, had it run. Samples cannot
 * tell that.
 */
static bool add_idle_functions(struct profile *out, const struct pgo_plan *plan)
{
	if (plan->tape->profile.series.kind & KIND_ESTIMATED)
		return true;
	array_each(variant, &plan->counted.variants) {
		const struct raw_definition *its = &variant->definition;
		struct pgo_verdict verdict = { .guid = variant->guid };

		if (variant->ran || its->flags & (RAW_DEFINITION_UNCOUNTED |
						  RAW_DEFINITION_BORROWED))
			continue;
		pgo_plan_match(plan, its->hash, its->counters, &verdict);
		if (!verdict.fate && add_record(out, variant, NULL) == NO_INDEX)
			return false;
	}
	return true;
}

enum ctxprof_status pgo_flatten(struct tape *out, const struct tape *tape,
				const struct pgo_options *options,
				struct pgo_report *report,
				struct ctxprof_error *err)
{
	struct pgo_plan plan = {
		.tape = tape,
		.options = options,
		.matching = PGO_MATCH_GUID_AND_HASH,
	};
	enum ctxprof_status status;

	if (!(tape->profile.series.kind & KIND_CONTEXTUAL))
		return pgo_retarget(out, tape, options, report, err);
	out->in_memory = true;
	status = pgo_plan_make(&plan, report, err)
			 ?: add_counts(&out->profile, &plan, err);
	plan.series.kind = KIND_IR | KIND_ENTRY_FIRST;
	if (!status)
		status = pgo_plan_finish(
			&plan, out, add_idle_functions(&out->profile, &plan),
			err);
	pgo_plan_release(&plan);
	return status;
}
