/* Loading the contexts of one function, with the paths that lead to them. */
#include "store/db/load.h"

#include <stdlib.h>

struct placed {
	uint32_t number, place;
	bool counted; /* or else it is there only as a path */
};

struct paths {
	struct db_loader load; /* first: visitors are given its address */
	uint64_t guid;
	ARRAY(struct placed) placed;
	struct hash_index index;
	ARRAY(uint32_t) missing;
};

static uint64_t hash_placed(const void *items, size_t position)
{
	return hash_mix(((const struct placed *)items)[position].number, 0);
}

static struct placed *find_placed(const struct paths *paths, uint32_t number)
{
	if (!paths->index.slots)
		return NULL;
	index_probe(slot, &paths->index, hash_mix(number, 0))
		if (paths->placed.items[*slot].number == number)
			return &paths->placed.items[*slot];
	return NULL;
}

/* Places a node, after those of its ancestors that are not there yet. */
static enum ctxprof_status place_path(struct paths *paths, uint32_t number,
				      struct placed **last)
{
	struct db_loader *load = &paths->load;
	struct node node;

	paths->missing.count = 0;
	while (number != NO_INDEX && !(*last = find_placed(paths, number))) {
		TRY(db_loader_get(load, NODES, number, &node));
		if (!array_push(&paths->missing, number))
			return fail_nomem(load->err);
		number = node.parent;
	}
	while (paths->missing.count) {
		struct placed next = {
			.number = paths->missing.items[--paths->missing.count]
		};

		TRY(db_loader_get(load, NODES, next.number, &node));
		node.parent = *last ? (*last)->place : NO_INDEX;
		TRY(db_loader_place(load, &node, 0, &next.place));
		if (!array_push(&paths->placed, next) ||
		    !index_update(&paths->index, paths->placed.items,
				  paths->placed.count, hash_placed))
			return fail_nomem(load->err);
		*last = &paths->placed.items[paths->placed.count - 1];
	}
	return CTXPROF_OK;
}

/* Adds a node's counts once, however often it is asked for. */
static enum ctxprof_status add_counts(struct db_loader *load, uint32_t number,
				      bool *stored)
{
	struct profile *profile = load->profile;
	struct placed *placed = NULL;
	struct node node;
	uint32_t width;

	TRY(db_loader_get(load, NODES, number, &node));
	TRY(db_loader_width(load, &node, &width));
	TRY(db_loader_read(load, node.cell, width, stored));
	if (*stored)
		TRY(place_path((struct paths *)load, number, &placed));
	if (placed && !placed->counted) {
		placed->counted = true;
		profile->stats.saturated |= counts_add(
			node_cells(profile,
				   &profile->nodes.items[placed->place]),
			load->counts.items, width);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status add_alone(struct db_loader *load, uint32_t number,
				     const struct db_chains *chains)
{
	bool stored;

	(void)chains;
	return add_counts(load, number, &stored);
}

static enum ctxprof_status add_context(struct db_loader *load, uint32_t number,
				       const struct db_chains *chains)
{
	bool stored;

	TRY(add_counts(load, number, &stored));
	if (!stored || !(load->flags & DB_LOAD_CHILDREN))
		return CTXPROF_OK;
	return db_loader_each_sibling(load, chains->first_child, add_alone);
}

static enum ctxprof_status load_part(struct db_loader *load)
{
	struct paths *paths = (struct paths *)load;

	paths->placed.count = 0;
	index_release(&paths->index);
	if (!(load->flags & DB_LOAD_ONLY_EDGES))
		TRY(db_loader_each_of(load, paths->guid, false, add_context));
	if (load->flags & (DB_LOAD_EDGES | DB_LOAD_ONLY_EDGES))
		TRY(db_loader_each_of(load, paths->guid, true, add_alone));
	return CTXPROF_OK;
}

enum ctxprof_status db_view_load_function(struct db_view *view, uint64_t guid,
					  unsigned flags,
					  struct profile *profile,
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
		db_loader_run(&paths.load, load_part);

	free(paths.placed.items);
	free(paths.missing.items);
	index_release(&paths.index);
	return status;
}
