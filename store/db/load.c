/* Bringing the whole of a view, or a slice of it, into a profile. */
#include "store/db/reader.h"
#include "store/db/vector.h"

#include <stdlib.h>

/* A node of the dictionary, and where it is in the profile. */
struct brought {
	uint32_t number, place, depth;
	bool counted;
};

/* What placing a node needs of its function. A tally has one cell. */
struct callee {
	uint32_t counters;
	uint32_t place; /* plus one; 0 until a node needs it in the profile */
};

struct load {
	struct ctxprof_view *view;
	struct ctxprof_profile *profile;
	unsigned flags;
	struct ctxprof_error *err;

	uint64_t guid;
	ctxprof_expander *expand;
	void *context;

	/* The rest is about the part being read. */
	struct ctxprof_part *part;
	bool first_part; /* so that nothing it has can be there already */
	struct ctxprof_vector
		*sum;		/* all its sources, if added up beforehand */
	struct callee *callees; /* by number, in a load of all functions */
	uint32_t *nodes; /* by number, in a load of all nodes: the place */
	CTXPROF_ARRAY(struct brought) brought;
	struct ctxprof_index brought_index;
	CTXPROF_ARRAY(uint32_t) path;
	CTXPROF_ARRAY(uint64_t) counts;
	CTXPROF_ARRAY(uint64_t) weights; /* lent to the profile, in a tree */
};

#define GET(load, array, number, item) \
	ctxprof_part_item((load)->part, array, number, item, (load)->err)

/* Reads cells into `load->counts`, if the first of them is stored. */
static enum ctxprof_status read_cells(struct load *load, uint32_t first,
				      uint32_t count, bool *stored)
{
	if (!ctxprof_array_reserve(&load->counts, (size_t)count + 1))
		return ctxprof_fail_nomem(load->err);
	if (!load->sum)
		return ctxprof_part_read(load->part, first, count,
					 load->counts.items, stored, load->err);
	*stored = ctxprof_vector_has(load->sum, first);
	ctxprof_vector_read(load->sum, first, load->counts.items, count);
	return CTXPROF_OK;
}

static enum ctxprof_status
get_width(struct load *load, const struct ctxprof_node *node, uint32_t *width)
{
	struct ctxprof_db_function record;

	*width = 1;
	if (!ctxprof_node_is_context(node))
		return CTXPROF_OK;
	if (load->callees &&
	    node->target <
		    load->part->header.lengths[CTXPROF_ARRAY_FUNCTIONS] &&
	    load->callees[node->target].place) {
		*width = load->callees[node->target].counters;
		return CTXPROF_OK;
	}
	CTXPROF_TRY(GET(load, CTXPROF_ARRAY_FUNCTIONS, (uint32_t)node->target,
			&record));
	*width = record.counters;
	return CTXPROF_OK;
}

/* Turns the number of a function into its place in the profile. */
static enum ctxprof_status place_function(struct load *load, uint64_t *target)
{
	struct callee *callee = load->callees ? &load->callees[*target] : NULL;
	struct ctxprof_profile *profile = load->profile;
	struct ctxprof_db_function record;
	struct ctxprof_function function;

	if (callee && callee->place) {
		*target = callee->place - 1;
		return CTXPROF_OK;
	}
	CTXPROF_TRY(
		GET(load, CTXPROF_ARRAY_FUNCTIONS, (uint32_t)*target, &record));
	function = ctxprof_function_of_record(&record);
	if (!callee || !load->first_part)
		*target = ctxprof_profile_intern_function(profile, &function);
	else if (ctxprof_array_push(&profile->functions, function))
		*target = profile->functions.count - 1;
	else
		*target = CTXPROF_NONE;
	if (*target == CTXPROF_NONE)
		return ctxprof_fail_nomem(load->err);
	if (callee)
		*callee = (struct callee){ record.counters,
					   (uint32_t)*target + 1 };
	return CTXPROF_OK;
}

static void add_counts(struct load *load, uint32_t place)
{
	struct ctxprof_profile *profile = load->profile;
	const struct ctxprof_node *node = &profile->nodes.items[place];

	profile->stats.saturated |= ctxprof_counts_add(
		ctxprof_node_cells(profile, node), load->counts.items,
		ctxprof_node_width(profile, node));
}

/*
 * `node` has its parent's place, but still its function's number. It gets
 * `load->counts` if `width` is set, and otherwise none.
 */
static enum ctxprof_status place_node(struct load *load,
				      struct ctxprof_node *node, uint32_t width,
				      uint32_t *place)
{
	struct ctxprof_profile *profile = load->profile;

	if (ctxprof_node_is_context(node))
		CTXPROF_TRY(place_function(load, &node->target));
	if (!width)
		*place = ctxprof_profile_intern_node(profile, node);
	else if (load->first_part)
		*place = ctxprof_profile_append(profile, node,
						load->counts.items, width);
	else
		*place = ctxprof_profile_count(profile, node,
					       load->counts.items);
	return *place == CTXPROF_NONE ? ctxprof_fail_nomem(load->err)
				      : CTXPROF_OK;
}

/* Changes `node`. `*place` is CTXPROF_NONE if none of the sources has it. */
static enum ctxprof_status bring(struct load *load, struct ctxprof_node *node,
				 uint32_t parent, uint32_t *place)
{
	uint32_t width;
	bool stored;

	*place = CTXPROF_NONE;
	node->parent = parent;
	CTXPROF_TRY(get_width(load, node, &width));
	CTXPROF_TRY(read_cells(load, node->cell, width, &stored));
	return stored ? place_node(load, node, width, place) : CTXPROF_OK;
}

/* Sets up for reading all functions, and up to `nodes` nodes of them. */
static enum ctxprof_status prepare_sweep(struct load *load, size_t nodes)
{
	const size_t functions =
		load->part->header.lengths[CTXPROF_ARRAY_FUNCTIONS];
	struct ctxprof_profile *profile = load->profile;

	free(load->callees);
	load->callees = calloc(functions + 1, sizeof(*load->callees));
	if (!load->callees ||
	    (load->first_part &&
	     (!ctxprof_array_reserve(&profile->functions, functions) ||
	      !ctxprof_array_reserve(&profile->nodes, nodes))))
		return ctxprof_fail_nomem(load->err);
	return CTXPROF_OK;
}

static enum ctxprof_status sweep_nodes(struct load *load)
{
	const uint32_t *lengths = load->part->header.lengths;

	CTXPROF_TRY(prepare_sweep(load, lengths[CTXPROF_ARRAY_NODES]));
	ctxprof_array_each(source, &load->part->sources)
		CTXPROF_TRY(ctxprof_vector_add_sum(
			load->sum, &load->view->snapshot->records, source->id,
			source->share, load->err));
	load->profile->stats.saturated |= load->sum->saturated;
	free(load->nodes);
	load->nodes = calloc((size_t)lengths[CTXPROF_ARRAY_NODES] + 1,
			     sizeof(*load->nodes));
	if (!load->nodes)
		return ctxprof_fail_nomem(load->err);
	for (uint32_t i = 0; i < lengths[CTXPROF_ARRAY_NODES]; i++) {
		struct ctxprof_node node;

		CTXPROF_TRY(GET(load, CTXPROF_ARRAY_NODES, i, &node));
		if (ctxprof_vector_has(load->sum, node.cell))
			CTXPROF_TRY(bring(load, &node,
					  node.parent < i
						  ? load->nodes[node.parent]
						  : CTXPROF_NONE,
					  &load->nodes[i]));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status load_all(struct load *load)
{
	struct ctxprof_vector sum = { 0 };
	enum ctxprof_status status;

	load->sum = &sum;
	status = sweep_nodes(load);
	load->sum = NULL;
	ctxprof_vector_release(&sum);
	return status;
}

static enum ctxprof_status load_totals(struct load *load)
{
	const uint32_t count =
		load->part->header.lengths[CTXPROF_ARRAY_FUNCTIONS];

	CTXPROF_TRY(prepare_sweep(load, count));
	for (uint32_t i = 0; i < count; i++) {
		struct ctxprof_node flat = { .target = i,
					     .kind = CTXPROF_NODE_FLAT };
		struct ctxprof_db_function function;
		uint32_t place;

		CTXPROF_TRY(GET(load, CTXPROF_ARRAY_FUNCTIONS, i, &function));
		flat.cell = function.cell;
		if (function.counters)
			CTXPROF_TRY(bring(load, &flat, CTXPROF_NONE, &place));
	}
	return CTXPROF_OK;
}

static uint64_t hash_brought(const void *items, size_t position)
{
	return ctxprof_mix(((const struct brought *)items)[position].number, 0);
}

static struct brought *find_brought(const struct load *load, uint32_t number)
{
	if (!load->brought_index.slots)
		return NULL;
	ctxprof_index_probe(slot, &load->brought_index, ctxprof_mix(number, 0))
		if (load->brought.items[*slot].number == number)
			return &load->brought.items[*slot];
	return NULL;
}

/* Places a node, after those of its ancestors that are not there yet. */
static enum ctxprof_status place_path(struct load *load, uint32_t number,
				      struct brought **last)
{
	struct ctxprof_node node;

	load->path.count = 0;
	for (; number != CTXPROF_NONE && !(*last = find_brought(load, number));
	     number = node.parent) {
		CTXPROF_TRY(GET(load, CTXPROF_ARRAY_NODES, number, &node));
		if (!ctxprof_array_push(&load->path, number))
			return ctxprof_fail_nomem(load->err);
	}
	while (load->path.count) {
		struct brought next = {
			.number = load->path.items[--load->path.count]
		};

		CTXPROF_TRY(GET(load, CTXPROF_ARRAY_NODES, next.number, &node));
		node.parent = *last ? (*last)->place : CTXPROF_NONE;
		CTXPROF_TRY(place_node(load, &node, 0, &next.place));
		if (!ctxprof_array_push(&load->brought, next) ||
		    !ctxprof_index_update(&load->brought_index,
					  load->brought.items,
					  load->brought.count, hash_brought))
			return ctxprof_fail_nomem(load->err);
		*last = &load->brought.items[load->brought.count - 1];
	}
	return CTXPROF_OK;
}

/* Brings a node's counts once, however often it is asked for. */
static enum ctxprof_status bring_with_path(struct load *load, uint32_t number,
					   bool *stored)
{
	struct brought *brought = NULL;
	struct ctxprof_node node;
	uint32_t width;

	CTXPROF_TRY(GET(load, CTXPROF_ARRAY_NODES, number, &node));
	CTXPROF_TRY(get_width(load, &node, &width));
	CTXPROF_TRY(read_cells(load, node.cell, width, stored));
	if (*stored)
		CTXPROF_TRY(place_path(load, number, &brought));
	if (brought && !brought->counted) {
		brought->counted = true;
		add_counts(load, brought->place);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status bring_siblings(struct load *load, uint32_t number)
{
	struct ctxprof_db_chains chains;
	bool stored;

	for (; number != CTXPROF_NONE; number = chains.next_sibling) {
		CTXPROF_TRY(GET(load, CTXPROF_ARRAY_CHAINS, number, &chains));
		CTXPROF_TRY(bring_with_path(load, number, &stored));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status bring_chain(struct load *load, uint32_t owner)
{
	struct ctxprof_db_function function;
	struct ctxprof_db_chains chains;
	bool stored;

	CTXPROF_TRY(GET(load, CTXPROF_ARRAY_FUNCTIONS, owner, &function));
	for (uint32_t number = function.first_node; number != CTXPROF_NONE;
	     number = chains.next_of_function) {
		CTXPROF_TRY(GET(load, CTXPROF_ARRAY_CHAINS, number, &chains));
		CTXPROF_TRY(bring_with_path(load, number, &stored));
		if (stored && load->flags & CTXPROF_LOAD_CHILDREN)
			CTXPROF_TRY(bring_siblings(load, chains.first_child));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status bring_chains(struct load *load, bool edges)
{
	struct ctxprof_probe probe =
		ctxprof_part_probe(load->part, load->guid, edges);

	while (ctxprof_probe_next(&probe, load->part, load->err))
		CTXPROF_TRY(bring_chain(load, probe.slot.function));
	return probe.status;
}

static enum ctxprof_status load_function(struct load *load)
{
	if (!(load->flags & CTXPROF_LOAD_ONLY_EDGES))
		CTXPROF_TRY(bring_chains(load, false));
	if (load->flags & (CTXPROF_LOAD_EDGES | CTXPROF_LOAD_ONLY_EDGES))
		CTXPROF_TRY(bring_chains(load, true));
	return CTXPROF_OK;
}

/* Call right after bringing the node, while `load->counts` are its own. */
static enum ctxprof_status
weigh(struct load *load, const struct ctxprof_node *node, uint32_t place)
{
	struct ctxprof_profile *profile = load->profile;
	uint64_t weight = 0;
	bool stored;

	if (place == load->weights.count &&
	    !ctxprof_array_push(&load->weights, 0))
		return ctxprof_fail_nomem(load->err);
	profile->weights = load->weights.items;
	if (ctxprof_node_has_weight(node)) {
		CTXPROF_TRY(read_cells(load, node->cell - 1, 1, &stored));
		weight = stored ? load->counts.items[0] : 0;
	} else if (ctxprof_node_is_context(node)) {
		weight = ctxprof_counts_sum(
			load->counts.items,
			ctxprof_node_width(profile,
					   &profile->nodes.items[place]));
	}
	profile->weights[place] =
		ctxprof_count_add(profile->weights[place], weight);
	return CTXPROF_OK;
}

/* Brings a chain of siblings, and queues the first child of each. */
static enum ctxprof_status bring_family(struct load *load, struct brought first)
{
	struct ctxprof_db_chains chains;

	for (uint32_t number = first.number; number != CTXPROF_NONE;
	     number = chains.next_sibling) {
		struct brought child = { .depth = first.depth + 1 };
		struct ctxprof_node node;

		CTXPROF_TRY(GET(load, CTXPROF_ARRAY_CHAINS, number, &chains));
		CTXPROF_TRY(GET(load, CTXPROF_ARRAY_NODES, number, &node));
		CTXPROF_TRY(bring(load, &node, first.place, &child.place));
		if (child.place == CTXPROF_NONE)
			continue;
		CTXPROF_TRY(weigh(load, &node, child.place));
		child.number = chains.first_child;
		if (ctxprof_node_is_context(&node) &&
		    !ctxprof_array_push(&load->brought, child))
			return ctxprof_fail_nomem(load->err);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status load_tree(struct load *load)
{
	const struct ctxprof_db_dictionary *header = &load->part->header;
	struct brought top = { .number = header->first_root,
			       .place = CTXPROF_NONE };

	CTXPROF_TRY(bring_family(load, top));
	top.number = header->first_flat;
	if (load->flags & CTXPROF_LOAD_FLAT)
		CTXPROF_TRY(bring_family(load, top));
	for (size_t i = 0; i < load->brought.count; i++) {
		const struct brought next = load->brought.items[i];

		if (load->expand(load->context, load->profile, next.place,
				 next.depth - 1))
			CTXPROF_TRY(bring_family(load, next));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status run(struct load *load,
			       enum ctxprof_status (*load_part)(struct load *))
{
	struct ctxprof_profile *profile = load->profile;
	enum ctxprof_status status = CTXPROF_OK;

	profile->series = load->view->common;
	profile->stats = load->view->stats;
	for (size_t i = 0; !status && i < load->view->parts.count; i++) {
		load->part = &load->view->parts.items[i];
		load->first_part = !profile->nodes.count;
		load->brought.count = 0;
		status = load_part(load);
		ctxprof_index_release(&load->brought_index);
	}
	free(load->callees);
	free(load->nodes);
	free(load->brought.items);
	free(load->path.items);
	free(load->counts.items);
	if (!status && !(load->flags & CTXPROF_LOAD_UNSORTED))
		status = ctxprof_profile_sort(profile, load->err);
	return status
		       ?: ctxprof_view_annotate(load->view, load->flags,
						profile, load->err);
}

#define LOAD(...)                            \
	(&(struct load){ .view = view,       \
			 .profile = profile, \
			 .flags = flags,     \
			 .err = err,         \
			 __VA_ARGS__ })

enum ctxprof_status ctxprof_view_load_all(struct ctxprof_view *view,
					  unsigned flags,
					  struct ctxprof_profile *profile,
					  struct ctxprof_error *err)
{
	return run(LOAD(), load_all);
}

enum ctxprof_status ctxprof_view_load_totals(struct ctxprof_view *view,
					     unsigned flags,
					     struct ctxprof_profile *profile,
					     struct ctxprof_error *err)
{
	return run(LOAD(), load_totals);
}

enum ctxprof_status ctxprof_view_load_function(struct ctxprof_view *view,
					       uint64_t guid, unsigned flags,
					       struct ctxprof_profile *profile,
					       struct ctxprof_error *err)
{
	return run(LOAD(.guid = guid), load_function);
}

enum ctxprof_status ctxprof_view_load_tree(struct ctxprof_view *view,
					   ctxprof_expander *expand,
					   void *context, unsigned flags,
					   struct ctxprof_profile *profile,
					   struct ctxprof_error *err)
{
	return run(LOAD(.expand = expand, .context = context), load_tree);
}
