/* Loading the contexts of one function, with the paths that lead to them. */
#include "store/db/load.h"

#include "base/key_map.h"

#include <stdlib.h>

struct placed {
	uint32_t number, place;
	bool counted;  /* or else it is there only as a path */
	bool expanded; /* its children have been added, or are pending */
};

struct paths {
	struct db_loader load; /* first: visitors are given its address */
	const uint64_t *guids;
	size_t guid_count;
	ARRAY(struct placed) placed;
	struct hash_index index;
	ARRAY(uint32_t) missing;

	/* Only for subtrees. */
	ARRAY(uint32_t) pending; /* first children */
	struct key_map linked;	 /* the GUIDs that links lead to */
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

/* Adds a node, and leaves what lies below or behind it for later. */
static enum ctxprof_status add_descendant(struct db_loader *load,
					  uint32_t number,
					  const struct db_chains *chains)
{
	struct paths *paths = (struct paths *)load;
	const struct node *node;
	struct placed *placed;
	bool stored;

	TRY(add_counts(load, number, &stored));
	placed = stored ? find_placed(paths, number) : NULL;
	if (!placed || placed->expanded)
		return CTXPROF_OK;
	placed->expanded = true;
	node = &load->profile->nodes.items[placed->place];
	if ((load->flags & DB_LOAD_LINKED && node_is_edge(node) &&
	     !key_map_put(&paths->linked, node->target, 0)) ||
	    (chains->first_child != NO_INDEX &&
	     !array_push(&paths->pending, chains->first_child)))
		return fail_nomem(load->err);
	return CTXPROF_OK;
}

static enum ctxprof_status add_subtrees(struct paths *paths, uint64_t guid)
{
	TRY(db_loader_each_of(&paths->load, guid, false, add_descendant));
	while (paths->pending.count)
		TRY(db_loader_each_sibling(
			&paths->load,
			paths->pending.items[--paths->pending.count],
			add_descendant));
	return CTXPROF_OK;
}

static enum ctxprof_status add_folds(struct paths *paths)
{
	struct db_loader *load = &paths->load;

	key_map_release(&paths->linked);
	array_each(placed, &paths->placed)
		if (!placed->expanded &&
		    !key_map_put(
			    &paths->linked,
			    node_guid(
				    load->profile,
				    &load->profile->nodes.items[placed->place]),
			    0))
			return fail_nomem(load->err);
	array_each(guid, &paths->linked.entries)
		TRY(db_loader_each_of(load, guid->key, true, add_alone));
	return CTXPROF_OK;
}

static enum ctxprof_status load_part(struct db_loader *load)
{
	struct paths *paths = (struct paths *)load;

	paths->placed.count = 0;
	index_release(&paths->index);
	key_map_release(&paths->linked);
	for (size_t i = 0; i < paths->guid_count; i++) {
		const uint64_t guid = paths->guids[i];

		if (load->flags & DB_LOAD_SUBTREES)
			TRY(add_subtrees(paths, guid));
		else if (!(load->flags & DB_LOAD_ONLY_EDGES))
			TRY(db_loader_each_of(load, guid, false, add_context));
		if (load->flags & (DB_LOAD_EDGES | DB_LOAD_ONLY_EDGES))
			TRY(db_loader_each_of(load, guid, true, add_alone));
	}
	for (size_t i = 0; i < paths->linked.entries.count; i++)
		TRY(add_subtrees(paths, paths->linked.entries.items[i].key));
	return load->flags & DB_LOAD_FOLDS ? add_folds(paths) : CTXPROF_OK;
}

enum ctxprof_status db_view_load_functions(struct db_view *view,
					   const uint64_t *guids, size_t count,
					   unsigned flags,
					   struct profile *profile,
					   struct ctxprof_error *err)
{
	struct paths paths = {
		.load = { .view = view,
			  .profile = profile,
			  .flags = flags,
			  .err = err },
		.guids = guids,
		.guid_count = count,
	};
	const enum ctxprof_status status =
		db_loader_run(&paths.load, load_part);

	free(paths.placed.items);
	free(paths.missing.items);
	free(paths.pending.items);
	key_map_release(&paths.linked);
	index_release(&paths.index);
	return status;
}

enum ctxprof_status db_view_load_function(struct db_view *view, uint64_t guid,
					  unsigned flags,
					  struct profile *profile,
					  struct ctxprof_error *err)
{
	return db_view_load_functions(view, &guid, 1, flags, profile, err);
}
