/* tree: contexts from the roots or from a path down, as far as they matter. */
#include "query/answer.h"
#include "query/csir.h"
#include "query/focus.h"
#include "query/highlight.h"
#include "query/inlined.h"
#include "query/source/match.h"
#include "query/summary.h"
#include "query/symbol.h"

#include <stdlib.h>
#include <sys/param.h>

/* Values of --by, after those of enum query_measure. */
enum {
	BY_BEST = QUERY_MEASURES,
	BY_DEFAULT
};

struct tree_settings {
	struct query_ask ask;
	const char *path, *highlight;
	size_t by;
	bool invert;
	uint64_t depth;
	double min_share;
};

static enum ctxprof_status parse_measure(void *field, const char *text,
					 struct ctxprof_error *err)
{
	static const char *const names[] = { "sum", "cost", "best" };

	return cli_option_choose(text, (const void *)names, ARRAY_LENGTH(names),
				 sizeof(*names), field, err);
}

#define FIELD(name) .offset = offsetof(struct tree_settings, name)

static const struct cli_option options[] = {
	{ "path", "PATH", "the same as the operand", cli_option_text,
	  FIELD(path) },
	{ "invert", NULL, "show callers instead of callees", cli_option_flag,
	  FIELD(invert) },
	{ "by", "MEASURE", "cost, sum, or best: cost if that is known",
	  parse_measure, FIELD(by) },
	{ "highlight", "TEXT", "add up all that is in or below names with TEXT",
	  cli_option_text, FIELD(highlight) },
	{ "depth", "N", "show at most N levels; 0, the default, shows all",
	  cli_option_number, FIELD(depth) },
	{ "min-share", "PERCENT", "leave out lighter subtrees (default 1)",
	  cli_option_percent, FIELD(min_share) },
	{ 0 },
};

/*
 * How far below the path's end the tree is loaded. The store reads builds one
 * after the other, so a context may be light in each and yet heavy in their
 * sum.
 */
enum tree_reach {
	REACH_END,   /* not at all, to learn the total */
	REACH_HEAVY, /* as far as the stored weights matter in some build */
	REACH_NOTED, /* that far in every build */
	REACH_ALL,
};

/* A line that is still to be shown. */
struct line {
	uint32_t node; /* or NO_INDEX for the siblings that were left out */
	uint32_t depth;
	uint64_t omitted;
};

struct tree {
	struct query_answer *answer;
	const struct tree_settings *settings;
	struct query_walk walk;
	enum query_measure measure;
	enum tree_reach reach;
	bool failed;
	uint64_t total;
	size_t builds;
	ARRAY(uint64_t)
	keys; /* by node: a hash of its path, whatever the shapes */
	struct key_map heavy; /* the keys that REACH_HEAVY has noted */

	struct query_highlight highlight;

	ARRAY(struct line) pending; /* the next one last */
	struct query_ranking siblings;
	struct grid grid;
	struct buffer labels[2];
};

static bool matters(const struct tree *tree, uint64_t weight)
{
	return weight &&
	       query_percent(weight, tree->total) >= tree->settings->min_share;
}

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
	    !matters(tree, count_times(profile->weights[node], tree->builds)))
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

static uint64_t weight_of(const struct tree *tree, uint32_t node)
{
	const struct query_answer *answer = tree->answer;

	return tree->reach == REACH_ALL
		       ? answer->weights[node].all[tree->measure]
		       : answer->profile.weights[node];
}

static uint64_t own_weight_of(const struct tree *tree, uint32_t node)
{
	return tree->answer->weights[node].own[tree->measure];
}

/* Finds the path in what has been loaded, and the total at its end. */
static enum ctxprof_status measure(struct tree *tree, struct ctxprof_error *err)
{
	struct query_answer *answer = tree->answer;
	struct profile *profile = &answer->profile;
	struct query_walk *walk = &tree->walk;

	TRY(query_match_builds(&answer->maps, profile, err));
	query_keep_csir(profile, tree->settings->ask.csir);
	TRY(query_walk(walk, profile, err));
	if (walk->anywhere && !tree->settings->invert)
		TRY(query_focus(profile, walk, err));
	TRY(query_weigh(&answer->maps, profile, &answer->weights, err));
	if (tree->settings->invert)
		TRY(query_invert(profile, &answer->weights, walk, err));
	if (walk->anywhere || tree->settings->invert) {
		walk->path = "";
		TRY(query_walk(walk, profile, err));
	}
	answer->namer.inverted = tree->settings->invert;
	tree->total = 0;
	for (uint32_t i = 0; i < walk->places.count; i++)
		if (walk->places.items[i].level == 1)
			tree->total =
				count_add(tree->total, weight_of(tree, i));
	return CTXPROF_OK;
}

/* Puts a node among its siblings, or adds its weight to what is left out. */
static void offer(struct tree *tree, uint32_t position, uint64_t *omitted)
{
	const struct profile *profile = &tree->answer->profile;
	const struct node *node = &profile->nodes.items[position];
	const uint64_t calls = *node_cells(profile, node);
	const uint64_t weight = weight_of(tree, position);

	/* A link has no weight, so it goes by its caller's entries. */
	if (node_is_edge(node) && calls &&
	    query_percent(calls,
			  *node_cells(profile,
				      &profile->nodes.items[node->parent])) >=
		    tree->settings->min_share)
		query_ranking_offer(&tree->siblings, 0, calls, position);
	else if (matters(tree, weight))
		query_ranking_offer(&tree->siblings, weight, calls, position);
	else
		*omitted = count_add(*omitted, weight);
}

static enum ctxprof_status push_siblings(struct tree *tree, uint32_t depth,
					 uint64_t omitted,
					 struct ctxprof_error *err)
{
	struct query_ranking *siblings = &tree->siblings;
	const bool remark =
		omitted && !tree->answer->as_json &&
		(!depth || (siblings->list.count && matters(tree, omitted)));

	TRY(query_ranking_finish(siblings, err));
	if (!array_reserve(&tree->pending, siblings->list.count + 1))
		return fail_nomem(err);
	if (remark)
		tree->pending.items[tree->pending.count++] =
			(struct line){ NO_INDEX, depth, omitted };
	while (siblings->list.count) {
		const struct query_rank *last =
			&siblings->list.items[--siblings->list.count];

		tree->pending.items[tree->pending.count++] =
			(struct line){ (uint32_t)last->position, depth, 0 };
	}
	return CTXPROF_OK;
}

static void json_line(struct tree *tree, const struct line *line)
{
	struct query_answer *answer = tree->answer;
	const struct profile *profile = &answer->profile;
	const struct node *node = &profile->nodes.items[line->node];
	const bool context = node_is_context(node);
	const uint64_t weight = weight_of(tree, line->node);
	struct json_writer *json = &answer->json;

	json_begin_object(json, NULL);
	json_put_count(json, "depth", line->depth);
	query_json_step(json, &answer->namer, profile, line->node);
	if (!line->depth)
		query_json_path(json, &answer->namer, profile, line->node);
	query_json_entries(json, context ? profile->series.kind : 0,
			   *node_cells(profile, node));
	json_put_count(json, "sum", answer->weights[line->node].own[QUERY_SUM]);
	if (tree->measure == QUERY_COST)
		json_put_count(json, "cost", own_weight_of(tree, line->node));
	json_put_count(json, "weight", weight);
	json_put_real(json, "share", query_percent(weight, tree->total));
	json_put_count(json, "omitted", line->omitted);
	if (tree->highlight.matched) {
		json_put_bool(json, "matches",
			      context && tree->highlight.fits[node->target]);
		json_put_count(json, "matched",
			       tree->highlight.matched[line->node]);
	}
	json_end_object(json);
}

/* A terse label has the function without its scopes. */
static const char *label(struct tree *tree, const struct line *line, bool terse)
{
	static const char *const remarks[NODE_KINDS] = {
		[NODE_LINK_ANCESTOR] = " (link to ancestor)",
		[NODE_LINK_ROOT] = " (link to root)",
		[NODE_LINK_FLAT] = " (link to flat)",
		[NODE_VALUE_CALL] = " (indirect call)",
	};
	const struct profile *profile = &tree->answer->profile;
	struct buffer *text = &tree->labels[terse];
	const char *remark = "(others)";

	text->size = 0;
	for (uint32_t i = 0; i < line->depth; i++)
		buffer_put(text, "  ", 2);
	if (line->node != NO_INDEX) {
		const struct node *node = &profile->nodes.items[line->node];
		const char *name = query_namer_get(&tree->answer->namer,
						   node_guid(profile, node),
						   QUERY_NAME_SHORT);

		while (terse && query_name_unqualify(name))
			name = query_name_unqualify(name);
		if (node_is_edge(node))
			buffer_put(text, "-> ", 3);
		query_put_step(text, &tree->answer->namer, profile, line->node,
			       name);
		remark = remarks[node->kind] && !terse ? remarks[node->kind]
						       : "";
	}
	buffer_put(text, remark, strlen(remark) + 1);
	tree->failed |= text->failed;
	return text->failed ? "" : (const char *)text->data;
}

static void add_line(struct tree *tree, const struct line *line)
{
	const struct profile *profile = &tree->answer->profile;
	struct query_namer *namer = &tree->answer->namer;
	struct grid *grid = &tree->grid;
	const struct node *node = line->node == NO_INDEX
					  ? NULL
					  : &profile->nodes.items[line->node];

	if (!node) {
		grid_percent(grid, query_percent(line->omitted, tree->total));
		grid_text(grid, "");
		grid_text(grid, "");
	} else if (node_is_edge(node)) {
		grid_text(grid, "");
		grid_text(grid, "");
		grid_count(grid, *node_cells(profile, node));
	} else {
		grid_percent(grid, query_percent(weight_of(tree, line->node),
						 tree->total));
		if (tree->settings->invert)
			grid_text(grid, "");
		else
			grid_percent(
				grid,
				query_percent(own_weight_of(tree, line->node),
					      tree->total));
		query_grid_entries(grid, profile->series.kind,
				   *node_cells(profile, node));
	}
	query_grid_location(
		grid, namer,
		node ? query_namer_callsite(namer, profile, line->node)
		     : (struct query_location){ 0 });
	grid_end_row(grid, label(tree, line, false), label(tree, line, true));
}

/* Offers a context's children, and gives the weight of those left out. */
static uint64_t offer_children(struct tree *tree, const struct line *line)
{
	const struct profile *profile = &tree->answer->profile;
	const struct node *node = &profile->nodes.items[line->node];
	const uint64_t weight = weight_of(tree, line->node);
	uint64_t omitted = 0;

	if (!node_is_context(node))
		return 0;
	if (line->depth + 1 == tree->settings->depth)
		return weight - MIN(weight, own_weight_of(tree, line->node));
	each_child(child, profile, line->node)
		offer(tree, child, &omitted);
	return omitted;
}

static enum ctxprof_status show(struct tree *tree, struct ctxprof_error *err)
{
	struct query_answer *answer = tree->answer;
	const struct query_page page = query_answer_page(answer, 0, 0);
	struct json_writer *json = &answer->json;
	uint64_t omitted = 0, rows = 0;

	for (uint32_t i = 0; i < tree->walk.places.count; i++)
		if (tree->walk.places.items[i].level == 1)
			offer(tree, i, &omitted);
	TRY(push_siblings(tree, 0, omitted, err));
	if (answer->as_json) {
		json_begin_object(json, NULL);
		query_json_measure(json, tree->measure);
		json_put_count(json, "total", tree->total);
		json_put_count(json, "omitted", omitted);
		if (tree->highlight.matched)
			json_put_count(json, "matched", tree->highlight.total);
		json_begin_array(json, "nodes");
	}
	while (tree->pending.count) {
		struct line line = tree->pending.items[--tree->pending.count];

		if (line.node != NO_INDEX) {
			line.omitted = offer_children(tree, &line);
			TRY(push_siblings(tree, line.depth + 1, line.omitted,
					  err));
		}
		if (!query_page_has(page, rows++))
			continue;
		if (answer->as_json)
			json_line(tree, &line);
		else
			add_line(tree, &line);
	}
	if (tree->failed)
		return fail_nomem(err);
	if (!answer->as_json) {
		TRY(grid_print(&tree->grid, &answer->screen, err));
		query_answer_rest(answer, page, rows);
		query_answer_footnote(answer);
		if (tree->highlight.matched)
			fprintf(answer->screen.out,
				"%.2f%% is in or below a name that matches\n",
				query_percent(tree->highlight.total,
					      tree->total));
		return CTXPROF_OK;
	}
	json_end_array(json);
	json_put_count(json, "node_count", rows);
	query_json_steps(json, &answer->namer, &answer->profile);
	json_end_object(json);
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
		    (!place.level || matters(tree, weight_of(tree, i))) &&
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

static enum ctxprof_status grow(struct tree *tree, struct ctxprof_error *err)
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
		whole = query_starts_anywhere(&tree->walk, profile);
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
	return show(tree, err);
}

static enum ctxprof_status answer_tree(struct query_answer *answer,
				       struct ctxprof_error *err)
{
	const struct cli_call *call = answer->call;
	const struct tree_settings *settings = call->settings;
	struct tree tree = {
		.answer = answer,
		.settings = settings,
		.walk.namer = &answer->namer,
		.walk.path = call->operand_count ? *call->operands
					    : settings->path ?: "",
		.grid.headings = { "SHARE", "SELF", "ENTRIES", "<CALLED AT", "CONTEXT" },
	};
	enum ctxprof_status status;

	status = grow(&tree, err);
	free(tree.walk.places.items);
	free(tree.keys.items);
	key_map_release(&tree.heavy);
	query_highlight_release(&tree.highlight);
	free(tree.pending.items);
	free(tree.siblings.list.items);
	buffer_release(&tree.grid.cells);
	buffer_release(&tree.labels[0]);
	buffer_release(&tree.labels[1]);
	return status;
}

const struct query_question query_ask_tree = {
	.verb = {
		.name = "tree",
		.operands = "[FUNCTION|PATH]",
		.max_operands = 1,
		.summary = "show the tree of contexts from the roots or any function",
		.details =
			"In a path such as handle_request/parse@1 each step is a name or GUID,\n"
			"with @N for one callsite, or after .../ for none. If the first is no\n"
			"root, the contexts of that function are merged.\n",
		.groups = { { options, 0 }, { query_csir_options, 0 },
			    { query_limit_options, 0 }, QUERY_ASK_GROUPS },
		.settings_size = sizeof(struct tree_settings),
		.defaults = &(const struct tree_settings){ .by = BY_DEFAULT, .min_share = 1 },
		.run = query_question_run,
	},
	.answer = answer_tree,
};
