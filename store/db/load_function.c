/* Loading the contexts of one function, with the paths that lead to them. */
#include "store/db/load.h"

#include <stdlib.h>

struct placed {
	uint32_t number, place;
	bool counted; /* or else it is there only as a path */
};

struct paths {
	struct ctxprof_loader load; /* first: visitors are given its address */
	uint64_t guid;
	CTXPROF_ARRAY(struct placed) placed;
	struct ctxprof_index index;
	CTXPROF_ARRAY(uint32_t) missing;
};

static uint64_t hash_placed(const void *items, size_t position)
{
	return ctxprof_mix(((const struct placed *)items)[position].number, 0);
}

static struct placed *find_placed(const struct paths *paths, uint32_t number)
{
	if (!paths->index.slots)
		return NULL;
	ctxprof_index_probe(slot, &paths->index, ctxprof_mix(number, 0))
		if (paths->placed.items[*slot].number == number)
			return &paths->placed.items[*slot];
	return NULL;
}

/* Places a node, after those of its ancestors that are not there yet. */
static enum ctxprof_status place_path(struct paths *paths, uint32_t number,
				      struct placed **last)
{
	struct ctxprof_loader *load = &paths->load;
	struct ctxprof_node node;

	paths->missing.count = 0;
	while (number != CTXPROF_NONE &&
	       !(*last = find_placed(paths, number))) {
		CTXPROF_TRY(ctxprof_loader_get(load, NODES, number, &node));
		if (!ctxprof_array_push(&paths->missing, number))
			return ctxprof_fail_nomem(load->err);
		number = node.parent;
	}
	while (paths->missing.count) {
		struct placed next = {
			.number = paths->missing.items[--paths->missing.count]
		};

		CTXPROF_TRY(
			ctxprof_loader_get(load, NODES, next.number, &node));
		node.parent = *last ? (*last)->place : CTXPROF_NONE;
		CTXPROF_TRY(ctxprof_loader_place(load, &node, 0, &next.place));
		if (!ctxprof_array_push(&paths->placed, next) ||
		    !ctxprof_index_update(&paths->index, paths->placed.items,
					  paths->placed.count, hash_placed))
			return ctxprof_fail_nomem(load->err);
		*last = &paths->placed.items[paths->placed.count - 1];
	}
	return CTXPROF_OK;
}

/* Brings a node's counts once, however often it is asked for. */
static enum ctxprof_status bring(struct ctxprof_loader *load, uint32_t number,
				 bool *stored)
{
	struct ctxprof_profile *profile = load->profile;
	struct placed *placed = NULL;
	struct ctxprof_node node;
	uint32_t width;

	CTXPROF_TRY(ctxprof_loader_get(load, NODES, number, &node));
	CTXPROF_TRY(ctxprof_loader_width(load, &node, &width));
	CTXPROF_TRY(ctxprof_loader_read(load, node.cell, width, stored));
	if (*stored)
		CTXPROF_TRY(place_path((struct paths *)load, number, &placed));
	if (placed && !placed->counted) {
		placed->counted = true;
		profile->stats.saturated |= ctxprof_counts_add(
			ctxprof_node_cells(
				profile, &profile->nodes.items[placed->place]),
			load->counts.items, width);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status bring_alone(struct ctxprof_loader *load,
				       uint32_t number,
				       const struct ctxprof_db_chains *chains)
{
	bool stored;

	(void)chains;
	return bring(load, number, &stored);
}

static enum ctxprof_status bring_context(struct ctxprof_loader *load,
					 uint32_t number,
					 const struct ctxprof_db_chains *chains)
{
	bool stored;

	CTXPROF_TRY(bring(load, number, &stored));
	if (!stored || !(load->flags & CTXPROF_LOAD_CHILDREN))
		return CTXPROF_OK;
	return ctxprof_loader_each_sibling(load, chains->first_child,
					   bring_alone);
}

static enum ctxprof_status load_part(struct ctxprof_loader *load)
{
	struct paths *paths = (struct paths *)load;

	paths->placed.count = 0;
	ctxprof_index_release(&paths->index);
	if (!(load->flags & CTXPROF_LOAD_ONLY_EDGES))
		CTXPROF_TRY(ctxprof_loader_each_of(load, paths->guid, false,
						   bring_context));
	if (load->flags & (CTXPROF_LOAD_EDGES | CTXPROF_LOAD_ONLY_EDGES))
		CTXPROF_TRY(ctxprof_loader_each_of(load, paths->guid, true,
						   bring_alone));
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_view_load_function(struct ctxprof_view *view,
					       uint64_t guid, unsigned flags,
					       struct ctxprof_profile *profile,
					       struct ctxprof_error *err)
{
	struct paths paths = {
		.load = { .view = view,
			  .profile = profile,
			  .flags = flags,
			  .err = err },
		.guid = guid,
	};
	const enum ctxprof_status status =
		ctxprof_loader_run(&paths.load, load_part);

	free(paths.placed.items);
	free(paths.missing.items);
	ctxprof_index_release(&paths.index);
	return status;
}
