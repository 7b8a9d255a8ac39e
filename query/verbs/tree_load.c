#include "query/verbs/tree.h"

#include "query/csir.h"
#include "query/inlined.h"
#include "query/source/match.h"

#include <stdlib.h>

static uint64_t key_of(struct tree *tree, const struct profile *profile,
		       uint32_t position)
{
	while (tree->keys.count <= position) {
		const struct node *node =
			&profile->nodes.items[tree->keys.count];
		const uint64_t above =
			tree->keys.items && node->parent != NO_INDEX
				? tree->keys.items[node->parent]
				: 0;
		const uint64_t key =
			hash_mix(hash_mix(above, node_guid(profile, node)),
				 (uint64_t)node->kind << 32 | node->site);

		if (!array_push(&tree->keys, key)) {
			tree->failed = true;
			return 0;
		}
	}
	return tree->keys.items[position];
}

static bool expand(void *context, const struct profile *profile, uint32_t node,
		   uint32_t depth)
{
	struct tree *tree = context;
	const struct query_place place =
		query_walk_to(&tree->walk, profile, node);

	(void)depth;
	if (!place.level)
		return place.rest;
	if (tree->reach == REACH_NOTED)
		return key_map_get(&tree->heavy, key_of(tree, profile, node)) !=
		       NO_INDEX;
	if (tree->reach != REACH_HEAVY)
		return tree->reach == REACH_ALL;
	if (place.level == tree->settings->depth ||
	    !tree_matters(tree,
			  count_times(profile->weights[node], tree->builds)))
		return false;
	tree->failed |=
		!key_map_put(&tree->heavy, key_of(tree, profile, node), 0);
	return true;
}

/* The path's first function, if it was given by GUID or by its symbol. */
static uint64_t first_function(const char *path)
{
	const struct span word = { path, strcspn(path, "@/") };
	uint64_t guid;

	return parse_u64(word, &guid) ? guid : guid_of(word);
}

/* Loads nothing that is on the path unless that starts at a root. */
static enum ctxprof_status load_from_roots(struct tree *tree,
					   enum tree_reach reach,
					   struct ctxprof_error *err)
{
	const uint64_t root = first_function(tree->walk.path);
	struct db_view *view = tree->answer->scope.view;
	struct profile *profile = &tree->answer->profile;

	profile_clear(profile);
	tree->reach = reach;
	tree->walk.places.count = tree->keys.count = 0;
	if (*tree->walk.path)
		TRY(db_view_load_tree(view, &root, expand, tree,
				      DB_LOAD_FLAT | DB_LOAD_HASHES, profile,
				      err));
	/* Any other form of a name has to be held against every root. */
	if (profile->nodes.count)
		return CTXPROF_OK;
	profile_clear(profile);
	return db_view_load_tree(view, NULL, expand, tree,
				 DB_LOAD_FLAT | DB_LOAD_HASHES, profile, err);
}

/* A name may hold a slash, so the whole path is tried before its first step. */
static enum ctxprof_status load_anywhere(struct tree *tree,
					 struct ctxprof_error *err)
{
	struct query_answer *answer = tree->answer;
	const char *path = tree->walk.path;
	char *first = strndup(path, strcspn(path, "@/*"));
	query_guids guids = { 0 };
	enum ctxprof_status status =
		first ? query_answer_add_function(answer, path, &guids, err)
		      : fail_nomem(err);

	if (status == CTXPROF_NOT_FOUND && *first && strcmp(first, path) != 0)
		status = query_answer_add_function(answer, first, &guids, err);
	profile_clear(&answer->profile);
	tree->reach = REACH_ALL;
	if (!status)
		status = db_view_load_functions(
			answer->scope.view, guids.items, guids.count,
			DB_LOAD_SUBTREES | DB_LOAD_HASHES, &answer->profile,
			err);
	if (!status && !answer->profile.nodes.count)
		status = fail(err, CTXPROF_NOT_FOUND,
			      "'%s' has no contexts; --name shows whether it "
			      "was inlined or never ran",
			      first);
	free(guids.items);
	free(first);
	return status;
}

static enum ctxprof_status aim(struct tree *tree, struct ctxprof_error *err)
{
	const struct tape loaded = tape_over(&tree->answer->profile);

	return query_walk_aim(&tree->walk, &loaded, err);
}

/* Makes the path's ends the roots, and so leaves nothing of the path. */
static enum ctxprof_status reroot(struct tree *tree, struct ctxprof_error *err)
{
	struct query_answer *answer = tree->answer;
	struct tape tape = tape_over(&answer->profile);
	enum ctxprof_status status = CTXPROF_OK;
	uint8_t *chosen = NULL;

	if (*tree->walk.path)
		status = query_choose(&tree->walk, &tape, &chosen, err);
	if (!status)
		status = tree->settings->invert
				 ? query_invert(&tape, chosen, &answer->maps,
						err)
				 : query_focus(&tape, chosen, err);
	answer->profile = tape.profile;
	free(chosen);
	tree->walk.path = "";
	tree->walk.anywhere = false;
	return status;
}

/* Finds the path in what has been loaded, and the total at its end. */
static enum ctxprof_status measure(struct tree *tree, struct ctxprof_error *err)
{
	struct query_answer *answer = tree->answer;
	struct profile *profile = &answer->profile;
	struct query_walk *walk = &tree->walk;

	TRY(query_match_builds(&answer->maps, profile, err));
	query_keep_csir(profile, tree->settings->ask.csir);
	TRY(aim(tree, err));
	if (walk->anywhere || tree->settings->invert)
		TRY(reroot(tree, err));
	TRY(query_walk(walk, profile, err));
	TRY(tree->settings->invert
		    ? query_weigh_inverted(profile, &answer->weights, err)
		    : query_weigh(&answer->maps, profile, &answer->weights,
				  err));
	answer->namer.inverted = tree->settings->invert;
	tree->total = 0;
	for (uint32_t i = 0; i < walk->places.count; i++)
		if (walk->places.items[i].level == 1)
			tree->total =
				count_add(tree->total, tree_weight_of(tree, i));
	return CTXPROF_OK;
}

/* Unless the tree is `whole`, the links back into it may lie in what is not. */
static enum ctxprof_status find_folds(struct tree *tree, bool whole,
				      struct ctxprof_error *err)
{
	struct query_answer *answer = tree->answer;
	const struct profile *profile = &answer->profile;
	enum ctxprof_status status = CTXPROF_OK;
	struct key_map guids = { 0 };
	struct profile links = { 0 };

	for (uint32_t i = 0; !whole && !status && i < profile->nodes.count;
	     i++) {
		const struct query_place place = tree->walk.places.items[i];

		if (place.rest &&
		    (!place.level ||
		     tree_matters(tree, tree_weight_of(tree, i))) &&
		    !key_map_put(&guids,
				 node_guid(profile, &profile->nodes.items[i]),
				 0))
			status = fail_nomem(err);
	}
	if (!status && !whole)
		status = query_load_set(answer->scope.view, &guids,
					DB_LOAD_ONLY_EDGES | DB_LOAD_UNSORTED,
					&links, err);
	query_namer_find_folds(&answer->namer, profile,
			       whole ? profile : &links);
	key_map_release(&guids);
	profile_release(&links);
	return status;
}

/* A store keeps weights only as sums. */
static bool has_stored_weights(const struct tree *tree)
{
	return tree->measure == QUERY_SUM && !tree->settings->invert &&
	       !tree->settings->highlight;
}

enum ctxprof_status tree_load(struct tree *tree, struct ctxprof_error *err)
{
	struct query_answer *answer = tree->answer;
	struct profile *profile = &answer->profile;
	bool whole;

	TRY(query_answer_open(answer, 0, err));
	if (tree->settings->by < QUERY_MEASURES)
		tree->measure = (enum query_measure)tree->settings->by;
	else if (tree->settings->by == BY_BEST || !answer->as_json)
		tree->measure = query_best_measure(&answer->maps);
	if (tree->measure == QUERY_COST)
		TRY(query_maps_need(&answer->maps, err));
	tree->builds = scope_builds(&answer->scope);

	/* Several builds with source maps are matched before they are added. */
	tree->reach = REACH_ALL;
	whole = answer->scope.module ||
		(query_maps_list(&answer->maps) > 1 && tree->builds > 1) ||
		(!*tree->walk.path && !has_stored_weights(tree));
	if (whole && *tree->walk.path && *tree->walk.path != '.') {
		TRY(load_anywhere(tree, err));
	} else if (whole) {
		TRY(db_view_load_all(answer->scope.view, DB_LOAD_HASHES,
				     profile, err));
	} else {
		TRY(load_from_roots(
			tree, has_stored_weights(tree) ? REACH_END : REACH_ALL,
			err));
		TRY(aim(tree, err));
		whole = tree->walk.anywhere;
		if (whole)
			TRY(load_anywhere(tree, err));
	}
	TRY(measure(tree, err));
	if (tree->reach == REACH_END) {
		TRY(load_from_roots(tree, REACH_HEAVY, err));
		if (tree->builds > 1)
			TRY(load_from_roots(tree, REACH_NOTED, err));
		TRY(measure(tree, err));
	}
	TRY(find_folds(tree,
		       whole || tree->settings->invert ||
			       !(answer->scope.kind & KIND_CONTEXTUAL),
		       err));
	if (tree->settings->highlight)
		TRY(query_highlight(&tree->highlight, &tree->walk, profile,
				    answer->weights, tree->measure,
				    tree->settings->highlight, err));
	return CTXPROF_OK;
}
