#include "query/pgo/plan.h"

#include <stdlib.h>

/* What became of a node of the input. */
struct place {
	uint32_t copy;	/* or CTXPROF_NONE, if it was dropped */
	uint32_t root;	/* the copy of its root, likewise */
	bool has_sites; /* its children may stay at their callsites */
};

static uint32_t copy_function(struct ctxprof_profile *out,
			      const struct ctxprof_plan *plan,
			      uint64_t position)
{
	const struct ctxprof_verdict *verdict = &plan->verdicts[position];
	struct ctxprof_function function =
		plan->profile->functions.items[position];

	function.guid = verdict->guid;
	if (verdict->counted && verdict->target) {
		function.shape = verdict->target->module;
		function.hash = verdict->target->definition.hash;
		function.hashed = true;
	}
	return ctxprof_profile_intern_function(out, &function);
}

/* The hash leaves out direct calls, so it can hold while callsites shift. */
static bool keeps_callsites(const struct ctxprof_verdict *verdict)
{
	const struct ctxprof_raw_definition *old, *new;

	if (!verdict->counted || !verdict->target)
		return true;
	old = &verdict->counted->definition;
	new = &verdict->target->definition;
	return old->callsites == new->callsites &&
	       old->indirect_sites == new->indirect_sites &&
	       !memcmp(old->indirect, new->indirect,
		       old->indirect_sites * sizeof(uint32_t));
}

static bool copy_context(struct ctxprof_profile *out,
			 const struct ctxprof_plan *plan,
			 const struct ctxprof_node *node,
			 const struct place *parent, struct place *place)
{
	const struct ctxprof_verdict *verdict = &plan->verdicts[node->target];
	struct ctxprof_node copy = *node;

	if (verdict->fate)
		return true;
	copy.target = copy_function(out, plan, node->target);
	if (copy.target == CTXPROF_NONE)
		return false;
	copy.parent = parent->copy;
	if (node->parent != CTXPROF_NONE &&
	    (!parent->has_sites || parent->root == CTXPROF_NONE)) {
		copy.kind = parent->root == CTXPROF_NONE
				    ? CTXPROF_NODE_FLAT
				    : CTXPROF_NODE_UNHANDLED;
		copy.parent = parent->root;
		copy.site = 0;
	}
	place->copy = ctxprof_profile_count(
		out, &copy, ctxprof_node_cells(plan->profile, node));
	place->has_sites = keeps_callsites(verdict);
	if (node->kind == CTXPROF_NODE_ROOT)
		place->root = place->copy;
	return place->copy != CTXPROF_NONE;
}

static bool copy_tally(struct ctxprof_profile *out,
		       const struct ctxprof_plan *plan,
		       const struct ctxprof_node *node,
		       const struct place *parent)
{
	struct ctxprof_node copy = *node;

	if (parent->copy == CTXPROF_NONE ||
	    (!parent->has_sites && ctxprof_node_is_edge(node)))
		return true;
	copy.parent = parent->copy;
	if (ctxprof_node_is_edge(node) ||
	    node->kind == CTXPROF_NODE_VALUE_VTABLE)
		copy.target = ctxprof_plan_guid(plan, node->target);
	return ctxprof_profile_count(out, &copy,
				     ctxprof_node_cells(plan->profile, node)) !=
	       CTXPROF_NONE;
}

static bool copy_nodes(struct ctxprof_profile *out,
		       const struct ctxprof_plan *plan)
{
	static const struct place nowhere = { CTXPROF_NONE, CTXPROF_NONE,
					      false };
	const size_t count = plan->profile->nodes.count;
	struct place *places = calloc(count + 1, sizeof(*places));
	bool fine = places;

	for (size_t i = 0; fine && i < count; i++) {
		const struct ctxprof_node *node =
			&plan->profile->nodes.items[i];
		const struct place *parent = node->parent == CTXPROF_NONE
						     ? &nowhere
						     : &places[node->parent];

		places[i] = (struct place){ CTXPROF_NONE, parent->root, false };
		fine = ctxprof_node_is_context(node)
			       ? copy_context(out, plan, node, parent,
					      &places[i])
			       : copy_tally(out, plan, node, parent);
	}
	free(places);
	return fine;
}

enum ctxprof_status ctxprof_pgo_fit(struct ctxprof_profile *out,
				    const struct ctxprof_profile *profile,
				    const struct ctxprof_pgo_options *options,
				    struct ctxprof_pgo_report *report,
				    struct ctxprof_error *err)
{
	struct ctxprof_plan plan = {
		.profile = profile,
		.options = options,
		.matching = profile->series.kind & CTXPROF_KIND_CONTEXTUAL
				    ? CTXPROF_MATCH_GUID
				    : CTXPROF_MATCH_GUID_AND_HASH,
	};
	enum ctxprof_status status = ctxprof_plan_make(&plan, report, err);

	if (status)
		goto done;
	if (!copy_nodes(out, &plan)) {
		status = ctxprof_fail_nomem(err);
		goto done;
	}
	status = ctxprof_annex_merge(&out->annex, profile->annex, 1, err);
	if (!status)
		status = ctxprof_plan_finish(&plan, out, err);
done:
	ctxprof_plan_release(&plan);
	return status;
}
