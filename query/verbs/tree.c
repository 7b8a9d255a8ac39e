/* tree: contexts from the roots or from a path down, as far as they matter. */
#include "query/answer.h"
#include "query/csir.h"
#include "query/path.h"
#include "query/summary.h"
#include "query/symbol.h"

#include <stdlib.h>
#include <sys/param.h>

struct tree_settings {
	struct query_ask ask;
	const char *path;
	uint64_t depth;
	double min_share;
};

#define FIELD(name) .offset = offsetof(struct tree_settings, name)

static const struct cli_option options[] = {
	{ "path", "PATH", "the same as the operand", cli_option_text,
	  FIELD(path) },
	{ "depth", "N", "show at most N levels; 0, the default, shows all",
	  cli_option_number, FIELD(depth) },
	{ "min-share", "PERCENT", "leave out lighter subtrees (default 1)",
	  cli_option_percent, FIELD(min_share) },
	{ 0 },
};

/* Where a context stands: on the way down the path, or at or below its end. */
struct tree_place {
	const char *rest; /* of the path; NULL if the context is off it */
	uint32_t level;	  /* from 1 at the path's end; 0 above that */
	uint64_t key;	  /* a hash of its own path, whatever the shapes */
};

/*
 * The tree is loaded up to three times. The store reads builds one after the
 * other, so a context may be light in each and yet heavy in their sum.
 */
enum pass {
	WEIGH, /* only as far as the path's end: shares are of what is there */
	SCOUT, /* note each context that is heavy enough in some build */
	FILL,  /* load those contexts' children in every build */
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
	const char *path;
	const char *stuck; /* the least of the path that was ever left */
	enum pass pass;
	bool failed;
	uint64_t total;
	size_t builds;
	query_guids heavy; /* the keys that SCOUT noted */

	ARRAY(struct tree_place) places; /* by node, as far as known */
	ARRAY(struct line) pending;	 /* the next one last */
	struct query_ranking siblings;
	struct grid grid;
	struct buffer labels[2];
};

static struct tree_place place_below(struct tree *tree,
				     const struct profile *profile,
				     const struct node *node)
{
	struct tree_place place = { .rest = tree->path };

	if (tree->places.items && node->parent != NO_INDEX)
		place = tree->places.items[node->parent];
	if (!place.rest || !node_is_context(node))
		return (struct tree_place){ 0 };
	if (*place.rest)
		place.rest = query_path_step(&tree->answer->namer, profile,
					     node, place.rest);
	if (place.rest && place.rest > tree->stuck)
		tree->stuck = place.rest;
	place.level += place.rest && !*place.rest;
	place.key = hash_mix(hash_mix(place.key, node_guid(profile, node)),
			     (uint64_t)node->kind << 32 | node->site);
	return place;
}

/* Parents come before their children, so places are worked out in order. */
static struct tree_place place_of(struct tree *tree,
				  const struct profile *profile, uint32_t node)
{
	while (tree->places.count <= node) {
		const struct tree_place place =
			place_below(tree, profile,
				    &profile->nodes.items[tree->places.count]);

		if (!array_push(&tree->places, place)) {
			tree->failed = true;
			return (struct tree_place){ 0 };
		}
	}
	return tree->places.items[node];
}

static bool matters(const struct tree *tree, uint64_t weight)
{
	return weight &&
	       query_percent(weight, tree->total) >= tree->settings->min_share;
}

static int compare_keys(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static bool expand(void *context, const struct profile *profile, uint32_t node,
		   uint32_t depth)
{
	struct tree *tree = context;
	const struct tree_place place = place_of(tree, profile, node);

	(void)depth;
	if (!place.level)
		return place.rest;
	if (tree->pass == WEIGH || place.level == tree->settings->depth)
		return false;
	if (tree->pass == FILL)
		return bsearch(&place.key, tree->heavy.items, tree->heavy.count,
			       sizeof(place.key), compare_keys);
	if (!matters(tree, count_times(profile->weights[node], tree->builds)))
		return false;
	tree->failed |= !array_push(&tree->heavy, place.key);
	return true;
}

/* The path's first function, if it was given by GUID or by its symbol. */
static uint64_t first_function(const char *path)
{
	const struct span word = { path, strcspn(path, "@/") };
	uint64_t guid;

	return parse_u64(word, &guid) ? guid : guid_of(word);
}

static enum ctxprof_status load(struct tree *tree, enum pass pass,
				struct ctxprof_error *err)
{
	const unsigned flags = DB_LOAD_FLAT | DB_LOAD_HASHES;
	const uint64_t root = first_function(tree->path);
	struct db_view *view = tree->answer->scope.view;
	struct profile *profile = &tree->answer->profile;

	profile_clear(profile);
	tree->pass = pass;
	tree->places.count = 0;
	if (*tree->path)
		TRY(db_view_load_tree(view, &root, expand, tree, flags, profile,
				      err));
	/* Any other form of a name has to be held against every root. */
	if (!profile->nodes.count) {
		profile_clear(profile);
		TRY(db_view_load_tree(view, NULL, expand, tree, flags, profile,
				      err));
	}
	TRY(profile_unify(profile, err));
	query_keep_csir(profile, tree->settings->ask.csir);
	/* Sorting has moved the nodes. */
	tree->places.count = 0;
	if (profile->nodes.count)
		place_of(tree, profile, (uint32_t)profile->nodes.count - 1);
	return tree->failed ? fail_nomem(err) : CTXPROF_OK;
}

static enum ctxprof_status measure(struct tree *tree, struct ctxprof_error *err)
{
	const struct profile *profile = &tree->answer->profile;
	const int walked = (int)(tree->stuck - tree->path);
	bool found = !*tree->path;

	for (uint32_t i = 0; i < tree->places.count; i++) {
		if (tree->places.items[i].level != 1)
			continue;
		found = true;
		tree->total = count_add(tree->total, profile->weights[i]);
	}
	if (found)
		return CTXPROF_OK;
	if (!walked)
		return fail(err, CTXPROF_NOT_FOUND,
			    "no root starts the path '%s'; --name shows "
			    "the paths to a function",
			    tree->path);
	return fail(err, CTXPROF_NOT_FOUND, "no context '%s' below '%.*s'",
		    tree->stuck, walked - 1, tree->path);
}

/* Puts a node among its siblings, or adds its weight to what is left out. */
static void offer(struct tree *tree, uint32_t position, uint64_t *omitted)
{
	const struct profile *profile = &tree->answer->profile;
	const struct node *node = &profile->nodes.items[position];
	const uint64_t calls = *node_cells(profile, node);
	const uint64_t weight = profile->weights[position];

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
	const uint64_t weight = profile->weights[line->node];
	struct json_writer *json = &answer->json;

	json_begin_object(json, NULL);
	json_put_count(json, "depth", line->depth);
	query_json_step(json, &answer->namer, profile, line->node);
	if (!line->depth)
		query_json_path(json, &answer->namer, profile, line->node);
	query_json_entries(json, context ? profile->series.kind : 0,
			   *node_cells(profile, node));
	json_put_count(json, "sum",
		       context ? query_node_sum(profile, node) : 0);
	json_put_count(json, "weight", weight);
	json_put_real(json, "share", query_percent(weight, tree->total));
	json_put_count(json, "omitted", line->omitted);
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
		query_put_step(text, node, name);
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
		grid_percent(grid, query_percent(profile->weights[line->node],
						 tree->total));
		grid_percent(grid, query_percent(query_node_sum(profile, node),
						 tree->total));
		query_grid_entries(grid, profile->series.kind,
				   *node_cells(profile, node));
	}
	grid_end_row(grid, label(tree, line, false), label(tree, line, true));
}

/* Offers a context's children, and gives the weight of those left out. */
static uint64_t offer_children(struct tree *tree, const struct line *line)
{
	const struct profile *profile = &tree->answer->profile;
	const struct node *node = &profile->nodes.items[line->node];
	const uint64_t weight = profile->weights[line->node];
	uint64_t omitted = 0;

	if (!node_is_context(node))
		return 0;
	if (line->depth + 1 == tree->settings->depth)
		return weight - MIN(weight, query_node_sum(profile, node));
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

	for (uint32_t i = 0; i < tree->places.count; i++)
		if (tree->places.items[i].level == 1)
			offer(tree, i, &omitted);
	TRY(push_siblings(tree, 0, omitted, err));
	if (answer->as_json) {
		json_begin_object(json, NULL);
		json_put_count(json, "total", tree->total);
		json_put_count(json, "omitted", omitted);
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
		return CTXPROF_OK;
	}
	json_end_array(json);
	json_put_count(json, "node_count", rows);
	query_json_steps(json, &answer->namer, &answer->profile);
	json_end_object(json);
	return CTXPROF_OK;
}

static enum ctxprof_status grow(struct tree *tree, struct ctxprof_error *err)
{
	const struct db_series_list *series = &tree->answer->scope.series;

	TRY(query_answer_open(tree->answer, 0, err));
	TRY(load(tree, WEIGH, err));
	TRY(measure(tree, err));
	tree->builds = 1;
	for (size_t i = 1; i < series->count; i++)
		tree->builds += series->items[i]->dictionary !=
				series->items[i - 1]->dictionary;
	TRY(load(tree, SCOUT, err));
	if (tree->builds > 1 && tree->heavy.count) {
		qsort(tree->heavy.items, tree->heavy.count, sizeof(uint64_t),
		      compare_keys);
		TRY(load(tree, FILL, err));
	}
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
		.path = call->operand_count ? *call->operands
					    : settings->path ?: "",
		.grid.headings = { "SHARE", "SELF", "ENTRIES", "CONTEXT" },
	};
	enum ctxprof_status status;

	tree.stuck = tree.path;
	status = grow(&tree, err);
	free(tree.places.items);
	free(tree.heavy.items);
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
		.operands = "[PATH]",
		.max_operands = 1,
		.summary = "show the tree of contexts from the roots or a path",
		.details =
			"A path such as handle_request/parse@1 starts at a root. Each step is\n"
			"a name or GUID, with @N for one callsite, or after .../ for none.\n",
		.groups = { { options, 0 }, { query_csir_options, 0 },
			    { query_limit_options, 0 }, QUERY_ASK_GROUPS },
		.settings_size = sizeof(struct tree_settings),
		.defaults = &(const struct tree_settings){ .min_share = 1 },
		.run = query_question_run,
	},
	.answer = answer_tree,
};
