#include "query/focus.h"

#include "base/quota.h"
#include "query/path.h"
#include "query/source/match.h"

#include <stdlib.h>

static const char *take_step(struct query_walk *walk,
			     const struct profile *profile, struct node step,
			     const char *rest)
{
	if (walk->unmatched && step.kind == NODE_CALL)
		step.site = query_match_site(
			walk->unmatched,
			node_function(profile,
				      &profile->nodes.items[step.parent]),
			step.site);
	rest = query_path_step(walk->namer, profile, &step, rest);
	if (rest && (!walk->stuck || rest > walk->stuck))
		walk->stuck = rest;
	return rest;
}

static struct query_place place_below(struct query_walk *walk,
				      const struct profile *profile,
				      struct node node)
{
	struct query_place place = { .rest = walk->path };

	if (!node_is_context(&node))
		return (struct query_place){ 0 };
	if (walk->places.items && node.parent != NO_INDEX)
		place = walk->places.items[node.parent];
	if (place.rest && *place.rest)
		place.rest = take_step(walk, profile, node, place.rest);
	if (!place.rest && walk->anywhere) {
		node.kind = node.kind == NODE_UNHANDLED ? NODE_FLAT : node.kind;
		place.rest = take_step(walk, profile, node, walk->path);
	}
	place.level += place.rest && !*place.rest;
	return place;
}

/* Parents come before their children, so places are worked out in order. */
struct query_place query_walk_to(struct query_walk *walk,
				 const struct profile *profile, uint32_t node)
{
	while (walk->places.count <= node) {
		const struct query_place place =
			place_below(walk, profile,
				    profile->nodes.items[walk->places.count]);

		if (!array_push(&walk->places, place)) {
			walk->failed = true;
			return (struct query_place){ 0 };
		}
	}
	return walk->places.items[node];
}

bool query_starts_anywhere(struct query_walk *walk,
			   const struct profile *profile)
{
	if (!*walk->path || !(profile->series.kind & KIND_CONTEXTUAL) ||
	    !strncmp(walk->path, ".../", 4))
		return false;
	array_each(node, &profile->nodes)
		if (node->kind == NODE_ROOT &&
		    query_path_step(walk->namer, profile, node, walk->path))
			return false;
	return true;
}

enum ctxprof_status query_walk(struct query_walk *walk,
			       const struct profile *profile,
			       struct ctxprof_error *err)
{
	bool found = !*walk->path;

	walk->anywhere = query_starts_anywhere(walk, profile);
	walk->places.count = 0;
	for (uint32_t i = 0; i < profile->nodes.count; i++)
		found |= query_walk_to(walk, profile, i).level > 0;
	if (walk->failed)
		return fail_nomem(err);
	if (found)
		return CTXPROF_OK;
	if (!walk->stuck)
		return fail(err, CTXPROF_NOT_FOUND,
			    "no context starts the path '%s'", walk->path);
	return fail(err, CTXPROF_NOT_FOUND, "no context '%s' below '%.*s'",
		    walk->stuck, (int)(walk->stuck - walk->path) - 1,
		    walk->path);
}

enum ctxprof_status query_choose(struct query_namer *namer,
				 struct query_maps *maps,
				 const struct profile *profile,
				 const char *path, bool **chosen,
				 struct ctxprof_error *err)
{
	struct query_walk walk = { .namer = namer,
				   .path = path,
				   .unmatched = maps };
	enum ctxprof_status status = query_walk(&walk, profile, err);

	*chosen = calloc(profile->nodes.count + 1, sizeof(**chosen));
	if (!status && !*chosen)
		status = fail_nomem(err);
	for (size_t i = 0; !status && i < walk.places.count; i++)
		(*chosen)[i] = walk.places.items[i].level;
	free(walk.places.items);
	return status;
}

/* Gives `profile` the nodes of `nodes`, which is released, and sorts it. */
static enum ctxprof_status replace(struct profile *profile,
				   struct profile *nodes, bool whole,
				   struct ctxprof_error *err)
{
	nodes->series = profile->series;
	nodes->stats = profile->stats;
	nodes->names = profile->names;
	profile->names = (struct names){ 0 };
	profile_release(profile);
	*profile = *nodes;
	return whole ? profile_sort(profile, err) : fail_nomem(err);
}

enum ctxprof_status query_focus(struct profile *profile,
				const struct query_walk *walk,
				struct ctxprof_error *err)
{
	uint32_t *copies = calloc(profile->nodes.count + 1, sizeof(*copies));
	struct profile focused = { 0 };
	bool fine = copies;

	for (size_t i = 0; fine && i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		struct node copy = *node;

		if (!walk->places
			     .items[node_is_context(node) ? i : node->parent]
			     .level)
			continue;
		if (walk->places.items[i].level == 1)
			copy = (struct node){ .kind = NODE_ROOT,
					      .parent = NO_INDEX };
		else
			copy.parent = copies[node->parent];
		if (node_is_context(node))
			copy.target = profile_intern_function(
				&focused, node_function(profile, node));
		fine = (!node_is_context(node) || copy.target != NO_INDEX) &&
		       (copies[i] = profile_count(&focused, &copy,
						  node_cells(profile, node))) !=
			       NO_INDEX;
	}
	free(copies);
	return replace(profile, &focused, fine, err);
}

/* The cells of an inverted node, until it has been sorted. */
enum {
	CELL_ENTRIES,
	CELL_WEIGHTS,
	CELLS = CELL_WEIGHTS + QUERY_MEASURES
};

static bool add_callers(struct profile *inverted, const struct profile *profile,
			uint32_t end, const uint64_t *weight)
{
	uint64_t cells[CELLS] = { *node_cells(profile,
					      &profile->nodes.items[end]) };
	struct node step = { .kind = NODE_ROOT, .parent = NO_INDEX };

	for (uint32_t at = end; at != NO_INDEX;
	     at = profile->nodes.items[at].parent) {
		const struct node *node = &profile->nodes.items[at];
		const struct function function = {
			.guid = node_guid(profile, node), .counters = CELLS
		};

		if (node->parent == NO_INDEX)
			memcpy(&cells[CELL_WEIGHTS], weight,
			       QUERY_MEASURES * sizeof(*weight));
		step.target = profile_intern_function(inverted, &function);
		if (step.target == NO_INDEX || !quota_charge(sizeof(step)) ||
		    (step.parent = profile_count(inverted, &step, cells)) ==
			    NO_INDEX)
			return false;
		step.kind = node->kind;
		step.site = node->site;
	}
	return true;
}

enum ctxprof_status query_invert(struct profile *profile,
				 struct query_weight **weights,
				 const struct query_walk *walk,
				 struct ctxprof_error *err)
{
	struct profile inverted = { 0 };
	bool fine = true;

	for (uint32_t i = 0; fine && i < profile->nodes.count; i++) {
		const struct query_weight *weight = &(*weights)[i];

		if (*walk->path ? walk->places.items[i].level == 1
				: weight->own[QUERY_SUM] > 0)
			fine = add_callers(&inverted, profile, i,
					   *walk->path ? weight->all
						       : weight->own);
	}
	TRY(replace(profile, &inverted, fine, err));
	free(*weights);
	*weights = calloc(profile->nodes.count + 1, sizeof(**weights));
	if (!*weights)
		return fail_nomem(err);
	for (size_t i = 0; i < profile->nodes.count; i++)
		memcpy((*weights)[i].own,
		       node_cells(profile, &profile->nodes.items[i]) +
			       CELL_WEIGHTS,
		       sizeof((*weights)->own));
	query_weights_add_up(profile, *weights);
	return CTXPROF_OK;
}
