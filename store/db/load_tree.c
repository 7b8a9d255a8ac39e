/* Loading trees from the top, level by level, as far as the caller asks. */
#include "store/db/load.h"

#include <stdlib.h>

/* A context whose children have not been loaded. */
struct bud {
	uint32_t place, first_child;
	uint32_t depth; /* of those children */
};

struct trees {
	struct ctxprof_loader load; /* first: visitors are given its address */
	const uint64_t *guid;	    /* of the only roots wanted, or NULL */
	ctxprof_expander *expand;
	void *context;

	struct bud above; /* the parent of the nodes being visited */
	CTXPROF_ARRAY(struct bud) buds;
	CTXPROF_ARRAY(uint64_t) weights; /* the profile owns the memory */
};

/* Call right after bringing the node, while `counts` are its own. */
static enum ctxprof_status
weigh(struct trees *trees, const struct ctxprof_node *node, uint32_t place)
{
	struct ctxprof_loader *load = &trees->load;
	struct ctxprof_profile *profile = load->profile;
	uint64_t weight = 0;
	bool stored;

	if (place == trees->weights.count &&
	    !ctxprof_array_push(&trees->weights, 0))
		return ctxprof_fail_nomem(load->err);
	profile->weights = trees->weights.items;
	if (ctxprof_node_has_weight(node)) {
		CTXPROF_TRY(
			ctxprof_loader_read(load, node->cell - 1, 1, &stored));
		weight = stored ? load->counts.items[0] : 0;
	} else if (ctxprof_node_is_context(node)) {
		weight = ctxprof_counts_sum(load->counts.items,
					    ctxprof_node_width(profile, node));
	}
	profile->weights[place] =
		ctxprof_count_add(profile->weights[place], weight);
	return CTXPROF_OK;
}

static enum ctxprof_status bring(struct ctxprof_loader *load, uint32_t number,
				 const struct ctxprof_db_chains *chains)
{
	struct trees *trees = (struct trees *)load;
	struct bud bud = { .first_child = chains->first_child,
			   .depth = trees->above.depth + 1 };
	struct ctxprof_node node;

	CTXPROF_TRY(ctxprof_loader_get(load, NODES, number, &node));
	if (!trees->above.depth && node.kind != CTXPROF_NODE_ROOT &&
	    !(node.kind == CTXPROF_NODE_FLAT &&
	      load->flags & CTXPROF_LOAD_FLAT))
		return CTXPROF_OK;
	CTXPROF_TRY(ctxprof_loader_bring(load, &node, trees->above.place,
					 &bud.place));
	if (bud.place == CTXPROF_NONE)
		return CTXPROF_OK;
	CTXPROF_TRY(weigh(trees, &node, bud.place));
	if (ctxprof_node_is_context(&node) &&
	    !ctxprof_array_push(&trees->buds, bud))
		return ctxprof_fail_nomem(load->err);
	return CTXPROF_OK;
}

static enum ctxprof_status bring_tops(struct trees *trees)
{
	struct ctxprof_loader *load = &trees->load;
	const struct ctxprof_db_dictionary *header = &load->part->header;

	trees->above = (struct bud){ .place = CTXPROF_NONE };
	if (trees->guid)
		return ctxprof_loader_each_of(load, *trees->guid, false, bring);
	if (load->flags & CTXPROF_LOAD_FLAT)
		CTXPROF_TRY(ctxprof_loader_each_sibling(
			load, header->first_flat, bring));
	return ctxprof_loader_each_sibling(load, header->first_root, bring);
}

static enum ctxprof_status load_part(struct ctxprof_loader *load)
{
	struct trees *trees = (struct trees *)load;

	trees->buds.count = 0;
	CTXPROF_TRY(bring_tops(trees));
	for (size_t i = 0; i < trees->buds.count; i++) {
		const struct bud bud = trees->above = trees->buds.items[i];

		if (trees->expand(trees->context, load->profile, bud.place,
				  bud.depth - 1))
			CTXPROF_TRY(ctxprof_loader_each_sibling(
				load, bud.first_child, bring));
	}
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_view_load_tree(struct ctxprof_view *view,
					   const uint64_t *guid,
					   ctxprof_expander *expand,
					   void *context, unsigned flags,
					   struct ctxprof_profile *profile,
					   struct ctxprof_error *err)
{
	struct trees trees = {
		.load = { .view = view,
			  .profile = profile,
			  .flags = flags,
			  .err = err,
			  .by_hash = flags & CTXPROF_LOAD_HASHES &&
				     view->snapshot->has_hashes },
		.guid = guid,
		.expand = expand,
		.context = context,
	};
	const enum ctxprof_status status =
		ctxprof_loader_run(&trees.load, load_part);

	free(trees.buds.items);
	return status;
}
