#include "query/pgo/plan.h"

static uint32_t copy_function(struct profile *out, const struct pgo_plan *plan,
			      uint64_t position)
{
	const struct pgo_verdict *verdict = &plan->verdicts[position];
	struct function function =
		plan->tape->profile.functions.items[position];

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

/* Whether the children of a context's copy may stay at their callsites. */
static bool has_sites(const struct pgo_plan *plan, const struct node *context)
{
	const struct pgo_verdict *verdict = &plan->verdicts[context->target];

	return !verdict->fate && keeps_callsites(verdict);
}

/* The next two say what a node's copy is to be; false if it has none. */
static bool place_context(const struct tape *out, const struct pgo_plan *plan,
			  const struct walk *walk, struct node *copy)
{
	uint32_t root;

	if (plan->verdicts[copy->target].fate)
		return false;
	if (!walk->depth)
		return true;
	root = walk->path.nodes.items->kind == NODE_ROOT ? tape_held(out, 0)
							 : NO_INDEX;
	if (root == NO_INDEX || !has_sites(plan, walk->node - 1)) {
		copy->kind = root == NO_INDEX ? NODE_FLAT : NODE_UNHANDLED;
		copy->parent = root;
		copy->site = 0;
	}
	return true;
}

static bool place_tally(const struct pgo_plan *plan, const struct walk *walk,
			struct node *copy)
{
	if (copy->parent == NO_INDEX ||
	    (node_is_edge(copy) && !has_sites(plan, walk->node - 1)))
		return false;
	if (node_is_edge(copy) || copy->kind == NODE_VALUE_VTABLE)
		copy->target = pgo_plan_guid(plan, copy->target);
	return true;
}

/* `out` holds the copy of each node of the path that has one. */
static bool copy_node(struct tape *out, const struct pgo_plan *plan,
		      const struct walk *walk)
{
	struct profile *batch = &out->profile;
	struct node copy = *walk->node;
	uint32_t place;

	copy.parent = tape_held(out, copy.parent);
	if (node_is_context(&copy) ? !place_context(out, plan, walk, &copy)
				   : !place_tally(plan, walk, &copy))
		return tape_hold(out, walk->depth, NO_INDEX);
	if (node_is_context(&copy)) {
		copy.target = copy_function(batch, plan, copy.target);
		if (copy.target == NO_INDEX)
			return false;
	}
	place = profile_append(batch, &copy, walk_cells(walk), walk->width);
	return place != NO_INDEX && tape_hold(out, walk->depth, place);
}

static enum ctxprof_status copy_all(struct tape *out,
				    const struct pgo_plan *plan,
				    struct ctxprof_error *err)
{
	struct walk walk;
	bool fine = true;

	walk_start(&walk, plan->tape, 0, 0);
	while (fine && walk_next(&walk))
		fine = copy_node(out, plan, &walk);
	TRY(walk_end(&walk, true, err));
	TRY(metadata_merge(&out->profile.metadata, plan->tape->profile.metadata,
			   1, err));
	return pgo_plan_finish(plan, out, fine, err);
}

enum ctxprof_status pgo_retarget(struct tape *out, const struct tape *tape,
				 const struct pgo_options *options,
				 struct pgo_report *report,
				 struct ctxprof_error *err)
{
	struct pgo_plan plan = {
		.tape = tape,
		.options = options,
		.matching = tape->profile.series.kind & KIND_CONTEXTUAL
				    ? PGO_MATCH_GUID
				    : PGO_MATCH_GUID_AND_HASH,
	};
	enum ctxprof_status status;

	out->in_memory = tape->in_memory;
	status = pgo_plan_make(&plan, report, err) ?: copy_all(out, &plan, err);
	pgo_plan_release(&plan);
	return status;
}
