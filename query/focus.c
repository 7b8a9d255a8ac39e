#include "query/focus.h"

#include "base/quota.h"
#include "query/path.h"
#include "query/source/match.h"

#include <stdlib.h>
#include <sys/param.h>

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

/* Whether a call could start the path, as far as its function's name tells. */
static bool may_start(struct query_walk *walk, const struct profile *profile,
		      struct node call)
{
	enum {
		UNKNOWN,
		YES,
		NO
	};

	if (!walk->starts || call.kind != NODE_CALL)
		return true;
	call.site = NO_INDEX;
	if (walk->starts[call.target] == UNKNOWN)
		walk->starts[call.target] =
			query_path_step(walk->namer, profile, &call, walk->path)
				? YES
				: NO;
	return walk->starts[call.target] == YES;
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
	if (!place.rest && walk->anywhere && may_start(walk, profile, node)) {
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

enum ctxprof_status query_walk_aim(struct query_walk *walk,
				   const struct tape *tape,
				   struct ctxprof_error *err)
{
	struct walk nodes;

	walk->anywhere = *walk->path &&
			 tape->profile.series.kind & KIND_CONTEXTUAL &&
			 strncmp(walk->path, ".../", 4) != 0;
	walk_start(&nodes, tape, 0, 0);
	while (walk->anywhere && walk_next(&nodes))
		walk->anywhere = nodes.node->kind != NODE_ROOT ||
				 !query_path_step(walk->namer, &nodes.path,
						  nodes.node, walk->path);
	return walk_end(&nodes, true, err);
}

static enum ctxprof_status conclude(const struct query_walk *walk, bool found,
				    struct ctxprof_error *err)
{
	if (walk->failed)
		return fail_nomem(err);
	if (found || !*walk->path)
		return CTXPROF_OK;
	if (!walk->stuck)
		return fail(err, CTXPROF_NOT_FOUND,
			    "no context starts the path '%s'", walk->path);
	return fail(err, CTXPROF_NOT_FOUND, "no context '%s' below '%.*s'",
		    walk->stuck, (int)(walk->stuck - walk->path) - 1,
		    walk->path);
}

enum ctxprof_status query_walk(struct query_walk *walk,
			       const struct profile *profile,
			       struct ctxprof_error *err)
{
	bool found = false;

	walk->places.count = 0;
	for (uint32_t i = 0; i < profile->nodes.count; i++)
		found |= query_walk_to(walk, profile, i).level > 0;
	return conclude(walk, found, err);
}

enum ctxprof_status query_choose(struct query_walk *walk,
				 const struct tape *tape, uint8_t **chosen,
				 struct ctxprof_error *err)
{
	bool found = false;
	struct walk nodes;

	*chosen = calloc(tape_length(tape) + 1, sizeof(**chosen));
	if (!*chosen)
		return fail_nomem(err);
	walk->starts = calloc(tape->profile.functions.count + 1, 1);
	walk_start(&nodes, tape, 0, 0);
	while (!walk->failed && walk_next(&nodes)) {
		uint32_t level;

		walk->places.count = nodes.depth;
		level = query_walk_to(walk, &nodes.path, nodes.depth).level;
		(*chosen)[walk_level(&nodes)->number] =
			(uint8_t)MIN(level, QUERY_BELOW_END);
		found |= level > 0;
	}
	free(walk->starts);
	walk->starts = NULL;
	TRY(walk_end(&nodes, true, err));
	return conclude(walk, found, err);
}

enum ctxprof_status query_choose_path(struct query_namer *namer,
				      struct query_maps *maps,
				      const struct tape *tape, const char *path,
				      uint8_t **chosen,
				      struct ctxprof_error *err)
{
	struct query_walk walk = { .namer = namer,
				   .path = path,
				   .unmatched = maps };
	const enum ctxprof_status status =
		query_walk_aim(&walk, tape, err)
			?: query_choose(&walk, tape, chosen, err);

	free(walk.places.items);
	return status;
}

/* `focused` holds the copy of each node that has one. */
static bool copy_chosen(struct tape *focused, const struct walk *walk,
			enum query_choice choice)
{
	struct profile *batch = &focused->profile;
	struct node copy = *walk->node;
	uint32_t place;

	copy.parent = tape_held(focused, copy.parent);
	if (choice == QUERY_AT_END)
		copy = (struct node){ .kind = NODE_ROOT, .parent = NO_INDEX };
	else if (copy.parent == NO_INDEX)
		return tape_hold(focused, walk->depth, NO_INDEX);
	if (node_is_context(&copy)) {
		copy.target = profile_intern_function(
			batch, node_function(&walk->path, walk->node));
		if (copy.target == NO_INDEX)
			return false;
	}
	place = profile_append(batch, &copy, walk_cells(walk), walk->width);
	return place != NO_INDEX && tape_hold(focused, walk->depth, place);
}

enum ctxprof_status query_focus(struct tape *tape, const uint8_t *chosen,
				struct ctxprof_error *err)
{
	struct tape focused = { .in_memory = tape->in_memory };
	enum ctxprof_status status;
	struct walk walk;
	bool fine = true;

	walk_start(&walk, tape, 0, 0);
	while (fine && walk_next(&walk))
		fine = copy_chosen(&focused, &walk,
				   chosen[walk_level(&walk)->number]);
	status = walk_end(&walk, true, err)
			 ?: tape_replace(tape, &focused, fine, err);
	tape_release(&focused);
	return status;
}

static bool add_callers(struct tape *inverted, const struct walk *walk,
			const uint64_t *weight)
{
	uint64_t cells[QUERY_INVERTED_CELLS] = { *walk_cells(walk) };
	struct node step = { .kind = NODE_ROOT, .parent = NO_INDEX };
	struct profile *batch = &inverted->profile;

	for (uint32_t at = walk->depth; at != NO_INDEX; at--) {
		const struct node *node = &walk->path.nodes.items[at];
		const struct function function = {
			.guid = node_guid(&walk->path, node),
			.counters = QUERY_INVERTED_CELLS,
		};

		if (!at)
			memcpy(&cells[QUERY_INVERTED_WEIGHTS], weight,
			       QUERY_MEASURES * sizeof(*weight));
		step.target = profile_intern_function(batch, &function);
		if (step.target == NO_INDEX || !quota_charge(sizeof(step)) ||
		    (step.parent = profile_count(batch, &step, cells)) ==
			    NO_INDEX)
			return false;
		step.kind = node->kind;
		step.site = node->site;
	}
	return tape_settle(inverted);
}

enum ctxprof_status query_invert(struct tape *tape, const uint8_t *chosen,
				 struct query_maps *maps,
				 struct ctxprof_error *err)
{
	struct tape inverted = { .in_memory = tape->in_memory };
	struct query_scales scales = query_scales_of(maps);
	enum ctxprof_status status;
	struct walk walk;
	bool fine = true;

	walk_start(&walk, tape, WALK_LEAVE, sizeof(struct query_weight));
	while (fine && walk_next(&walk)) {
		const size_t number = walk_level(&walk)->number;
		const struct query_weight *weight;

		if (!walk.leaving || (chosen && !chosen[number]))
			continue;
		weight = query_weigh_leaving(&scales, &walk);
		if (chosen ? chosen[number] == QUERY_AT_END
			   : weight->own[QUERY_SUM] > 0)
			fine = add_callers(&inverted, &walk,
					   chosen ? weight->all : weight->own);
	}
	query_flow_release(&scales.flow);
	status = walk_end(&walk, true, err)
			 ?: tape_replace(tape, &inverted, fine, err);
	tape_release(&inverted);
	return status ?: query_maps_check(maps, err);
}

enum ctxprof_status query_weigh_inverted(const struct profile *profile,
					 struct query_weight **weights,
					 struct ctxprof_error *err)
{
	free(*weights);
	*weights = calloc(profile->nodes.count + 1, sizeof(**weights));
	if (!*weights)
		return fail_nomem(err);
	for (size_t i = 0; i < profile->nodes.count; i++)
		memcpy((*weights)[i].own,
		       node_cells(profile, &profile->nodes.items[i]) +
			       QUERY_INVERTED_WEIGHTS,
		       sizeof((*weights)->own));
	query_weights_add_up(profile, *weights);
	return CTXPROF_OK;
}
