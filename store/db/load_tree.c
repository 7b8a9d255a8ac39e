/* Loading trees from the top, level by level, as far as the caller asks. */
#include "store/db/load.h"

#include <stdlib.h>

/* A context whose children have not been loaded. */
struct unexpanded {
	uint32_t place, first_child;
	uint32_t depth; /* of those children */
};

struct trees {
	struct db_loader load; /* first: visitors are given its address */
	const uint64_t *guid;  /* of the only roots wanted, or NULL */
	db_expander *expand;
	void *context;

	struct unexpanded above; /* the parent of the nodes being visited */
	ARRAY(struct unexpanded) queue;
	ARRAY(uint64_t) weights; /* the profile owns the memory */
};

/* Call right after adding the node, while `counts` are its own. */
static enum ctxprof_status weigh(struct trees *trees, const struct node *node,
				 uint32_t place)
{
	struct db_loader *load = &trees->load;
	struct profile *profile = load->profile;
	uint64_t weight = 0;
	bool stored;

	if (place == trees->weights.count && !array_push(&trees->weights, 0))
		return fail_nomem(load->err);
	profile->weights = trees->weights.items;
	if (node_is_context(node))
		weight = counts_sum(load->counts.items,
				    node_width(profile, node));
	if (db_node_has_weight(node)) {
		TRY(db_loader_read(load, node->cell - 1, 1, &stored));
		weight = count_add(weight, stored ? load->counts.items[0] : 0);
	}
	profile->weights[place] = count_add(profile->weights[place], weight);
	return CTXPROF_OK;
}

static enum ctxprof_status add_node(struct db_loader *load, uint32_t number,
				    const struct db_chains *chains)
{
	struct trees *trees = (struct trees *)load;
	struct unexpanded next = { .first_child = chains->first_child,
				   .depth = trees->above.depth + 1 };
	struct node node;

	TRY(db_loader_get(load, NODES, number, &node));
	if (!trees->above.depth && node.kind != NODE_ROOT &&
	    !(node.kind == NODE_FLAT && load->flags & DB_LOAD_FLAT))
		return CTXPROF_OK;
	TRY(db_loader_add(load, &node, trees->above.place, &next.place));
	if (next.place == NO_INDEX)
		return CTXPROF_OK;
	TRY(weigh(trees, &node, next.place));
	if (node_is_context(&node) && !array_push(&trees->queue, next))
		return fail_nomem(load->err);
	return CTXPROF_OK;
}

static enum ctxprof_status add_tops(struct trees *trees)
{
	struct db_loader *load = &trees->load;
	const struct db_dictionary_header *header = &load->part->header;

	trees->above = (struct unexpanded){ .place = NO_INDEX };
	if (trees->guid)
		return db_loader_each_of(load, *trees->guid, false, add_node);
	if (load->flags & DB_LOAD_FLAT)
		TRY(db_loader_each_sibling(load, header->first_flat, add_node));
	return db_loader_each_sibling(load, header->first_root, add_node);
}

static enum ctxprof_status load_part(struct db_loader *load)
{
	struct trees *trees = (struct trees *)load;

	trees->queue.count = 0;
	TRY(add_tops(trees));
	for (size_t i = 0; i < trees->queue.count; i++) {
		const struct unexpanded next = trees->above =
			trees->queue.items[i];

		if (trees->expand(trees->context, load->profile, next.place,
				  next.depth - 1))
			TRY(db_loader_each_sibling(load, next.first_child,
						   add_node));
	}
	return CTXPROF_OK;
}

enum ctxprof_status db_view_load_tree(struct db_view *view,
				      const uint64_t *guid, db_expander *expand,
				      void *context, unsigned flags,
				      struct profile *profile,
				      struct ctxprof_error *err)
{
	struct trees trees = {
		.load = { .view = view,
			  .profile = profile,
			  .flags = flags,
			  .err = err,
			  .by_hash = flags & DB_LOAD_HASHES &&
				     view->snapshot->has_hashes },
		.guid = guid,
		.expand = expand,
		.context = context,
	};
	const enum ctxprof_status status =
		db_loader_run(&trees.load, load_part);

	free(trees.queue.items);
	return status;
}
