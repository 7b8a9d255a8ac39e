#include "query/pgo/plan.h"

#include <stdlib.h>

/* What became of a node of the input. */
struct retarget_place {
	uint32_t copy;	/* or NO_INDEX, if it was dropped */
	uint32_t root;	/* the copy of its root, likewise */
	bool has_sites; /* its children may stay at their callsites */
};

static uint32_t copy_function(struct profile *out, const struct pgo_plan *plan,
			      uint64_t position)
{
	const struct pgo_verdict *verdict = &plan->verdicts[position];
	struct function function = plan->profile->functions.items[position];

	function.guid = verdict->guid;
	if (verdict->counted && verdict->target) {
		function.shape = verdict->target->module;
		function.hash = verdict->target->definition.hash;
		function.hashed = true;
	}
	return profile_intern_function(out, &function);
}

/* The hash leaves out direct calls, so it can hold while callsites shift. */
static bool keeps_callsites(const struct pgo_verdict *verdict)
{
	const struct raw_definition *old, *new;

	if (!verdict->counted || !verdict->target)
		return true;
	old = &verdict->counted->definition;
	new = &verdict->target->definition;
	return old->callsites == new->callsites &&
	       old->indirect_sites == new->indirect_sites &&
	       !memcmp(old->indirect, new->indirect,
		       old->indirect_sites * sizeof(uint32_t));
}

static bool copy_context(struct profile *out, const struct pgo_plan *plan,
			 const struct node *node,
			 const struct retarget_place *parent,
			 struct retarget_place *place)
{
	const struct pgo_verdict *verdict = &plan->verdicts[node->target];
	struct node copy = *node;

	if (verdict->fate)
		return true;
	copy.target = copy_function(out, plan, node->target);
	if (copy.target == NO_INDEX)
		return false;
	copy.parent = parent->copy;
	if (node->parent != NO_INDEX &&
	    (!parent->has_sites || parent->root == NO_INDEX)) {
		copy.kind =
			parent->root == NO_INDEX ? NODE_FLAT : NODE_UNHANDLED;
		copy.parent = parent->root;
		copy.site = 0;
	}
	place->copy =
		profile_count(out, &copy, node_cells(plan->profile, node));
	place->has_sites = keeps_callsites(verdict);
	if (node->kind == NODE_ROOT)
		place->root = place->copy;
	return place->copy != NO_INDEX;
}

static bool copy_tally(struct profile *out, const struct pgo_plan *plan,
		       const struct node *node,
		       const struct retarget_place *parent)
{
	struct node copy = *node;

	if (parent->copy == NO_INDEX ||
	    (!parent->has_sites && node_is_edge(node)))
		return true;
	copy.parent = parent->copy;
	if (node_is_edge(node) || node->kind == NODE_VALUE_VTABLE)
		copy.target = pgo_plan_guid(plan, node->target);
	return profile_count(out, &copy, node_cells(plan->profile, node)) !=
	       NO_INDEX;
}

static bool copy_nodes(struct profile *out, const struct pgo_plan *plan)
{
	static const struct retarget_place nowhere = { NO_INDEX, NO_INDEX,
						       false };
	const size_t count = plan->profile->nodes.count;
	struct retarget_place *places = calloc(count + 1, sizeof(*places));
	bool fine = places;

	for (size_t i = 0; fine && i < count; i++) {
		const struct node *node = &plan->profile->nodes.items[i];
		const struct retarget_place *parent =
			node->parent == NO_INDEX ? &nowhere
						 : &places[node->parent];

		places[i] = (struct retarget_place){ NO_INDEX, parent->root,
						     false };
		fine = node_is_context(node)
			       ? copy_context(out, plan, node, parent,
					      &places[i])
			       : copy_tally(out, plan, node, parent);
	}
	free(places);
	return fine;
}

enum ctxprof_status pgo_retarget(struct profile *out,
				 const struct profile *profile,
				 const struct pgo_options *options,
				 struct pgo_report *report,
				 struct ctxprof_error *err)
{
	struct pgo_plan plan = {
		.profile = profile,
		.options = options,
		.matching = profile->series.kind & KIND_CONTEXTUAL
				    ? PGO_MATCH_GUID
				    : PGO_MATCH_GUID_AND_HASH,
	};
	enum ctxprof_status status = pgo_plan_make(&plan, report, err);

	if (status)
		goto done;
	if (!copy_nodes(out, &plan)) {
		status = fail_nomem(err);
		goto done;
	}
	status = metadata_merge(&out->metadata, profile->metadata, 1, err);
	if (!status)
		status = pgo_plan_finish(&plan, out, err);
done:
	pgo_plan_release(&plan);
	return status;
}
