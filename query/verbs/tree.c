/* tree: contexts from the roots or from a path down, as far as they matter. */
#include "query/answer.h"
#include "query/pass.h"
#include "query/path.h"
#include "query/summary.h"
#include "query/symbol.h"

#include <stdlib.h>
#include <sys/param.h>

struct settings {
	struct ctxprof_ask ask;
	const char *path;
	uint64_t depth;
	double min_share;
};

#define FIELD(name) .offset = offsetof(struct settings, name)

static const struct ctxprof_option options[] = {
	{ "path", "PATH", "the same as the operand", ctxprof_option_text,
	  FIELD(path) },
	{ "depth", "N", "show at most N levels; 0, the default, shows all",
	  ctxprof_option_number, FIELD(depth) },
	{ "min-share", "PERCENT", "leave out lighter subtrees (default 1)",
	  ctxprof_option_percent, FIELD(min_share) },
	{ 0 },
};

/* Where a context stands: on the way down the path, or at or below its end. */
struct place {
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
	uint32_t node; /* or CTXPROF_NONE for the siblings that were left out */
	uint32_t depth;
	uint64_t omitted;
};

struct tree {
	struct ctxprof_answer *answer;
	const struct settings *settings;
	const char *path;
	const char *stuck; /* the least of the path that was ever left */
	enum pass pass;
	bool failed;
	uint64_t total;
	size_t builds;
	ctxprof_guids heavy; /* the keys that SCOUT noted */

	CTXPROF_ARRAY(struct place) places; /* by node, as far as known */
	CTXPROF_ARRAY(struct line) pending; /* the next one last */
	struct ctxprof_ranking siblings;
	struct ctxprof_grid grid;
	struct ctxprof_buffer labels[2];
};

static struct place place_below(struct tree *tree,
				const struct ctxprof_profile *profile,
				const struct ctxprof_node *node)
{
	struct place place = { .rest = tree->path };

	if (tree->places.items && node->parent != CTXPROF_NONE)
		place = tree->places.items[node->parent];
	if (!place.rest || !ctxprof_node_is_context(node))
		return (struct place){ 0 };
	if (*place.rest)
		place.rest = ctxprof_path_step(&tree->answer->namer, profile,
					       node, place.rest);
	if (place.rest && place.rest > tree->stuck)
		tree->stuck = place.rest;
	place.level += place.rest && !*place.rest;
	place.key = ctxprof_mix(
		ctxprof_mix(place.key, ctxprof_node_guid(profile, node)),
		(uint64_t)node->kind << 32 | node->site);
	return place;
}

/* Parents come before their children, so places are worked out in order. */
static struct place place_of(struct tree *tree,
			     const struct ctxprof_profile *profile,
			     uint32_t node)
{
	while (tree->places.count <= node) {
		const struct place place =
			place_below(tree, profile,
				    &profile->nodes.items[tree->places.count]);

		if (!ctxprof_array_push(&tree->places, place)) {
			tree->failed = true;
			return (struct place){ 0 };
		}
	}
	return tree->places.items[node];
}

static bool matters(const struct tree *tree, uint64_t weight)
{
	return weight && ctxprof_percent(weight, tree->total) >=
				 tree->settings->min_share;
}

static int compare_keys(const void *left, const void *right)
{
	return CTXPROF_COMPARE(*(const uint64_t *)left,
			       *(const uint64_t *)right);
}

static bool expand(void *context, const struct ctxprof_profile *profile,
		   uint32_t node, uint32_t depth)
{
	struct tree *tree = context;
	const struct place place = place_of(tree, profile, node);

	(void)depth;
	if (!place.level)
		return place.rest;
	if (tree->pass == WEIGH || place.level == tree->settings->depth)
		return false;
	if (tree->pass == FILL)
		return bsearch(&place.key, tree->heavy.items, tree->heavy.count,
			       sizeof(place.key), compare_keys);
	if (!matters(tree,
		     ctxprof_count_times(profile->weights[node], tree->builds)))
		return false;
	tree->failed |= !ctxprof_array_push(&tree->heavy, place.key);
	return true;
}

/* The path's first function, if it was given by GUID or by its symbol. */
static uint64_t first_function(const char *path)
{
	const struct ctxprof_span word = { path, strcspn(path, "@/") };
	uint64_t guid;

	return ctxprof_parse_u64(word, &guid) ? guid : ctxprof_guid(word);
}

static enum ctxprof_status load(struct tree *tree, enum pass pass,
				struct ctxprof_error *err)
{
	const unsigned flags = CTXPROF_LOAD_FLAT | CTXPROF_LOAD_HASHES;
	const uint64_t root = first_function(tree->path);
	struct ctxprof_view *view = tree->answer->scope.view;
	struct ctxprof_profile *profile = &tree->answer->profile;

	ctxprof_profile_clear(profile);
	tree->pass = pass;
	tree->places.count = 0;
	if (*tree->path)
		CTXPROF_TRY(ctxprof_view_load_tree(view, &root, expand, tree,
						   flags, profile, err));
	/* Any other form of a name has to be held against every root. */
	if (!profile->nodes.count) {
		ctxprof_profile_clear(profile);
		CTXPROF_TRY(ctxprof_view_load_tree(view, NULL, expand, tree,
						   flags, profile, err));
	}
	CTXPROF_TRY(ctxprof_profile_unify(profile, err));
	ctxprof_profile_keep_pass(profile, tree->settings->ask.sensitive);
	/* Sorting has moved the nodes. */
	tree->places.count = 0;
	if (profile->nodes.count)
		place_of(tree, profile, (uint32_t)profile->nodes.count - 1);
	return tree->failed ? ctxprof_fail_nomem(err) : CTXPROF_OK;
}

static enum ctxprof_status measure(struct tree *tree, struct ctxprof_error *err)
{
	const struct ctxprof_profile *profile = &tree->answer->profile;
	const int walked = (int)(tree->stuck - tree->path);
	bool found = !*tree->path;

	for (uint32_t i = 0; i < tree->places.count; i++) {
		if (tree->places.items[i].level != 1)
			continue;
		found = true;
		tree->total =
			ctxprof_count_add(tree->total, profile->weights[i]);
	}
	if (found)
		return CTXPROF_OK;
	if (!walked)
		return ctxprof_fail(
			err, CTXPROF_NOT_FOUND,
			"no root starts the path '%s'; --name shows "
			"the paths to a function",
			tree->path);
	return ctxprof_fail(err, CTXPROF_NOT_FOUND,
			    "no context '%s' below '%.*s'", tree->stuck,
			    walked - 1, tree->path);
}

/* Puts a node among its siblings, or adds its weight to what is left out. */
static void offer(struct tree *tree, uint32_t position, uint64_t *omitted)
{
	const struct ctxprof_profile *profile = &tree->answer->profile;
	const struct ctxprof_node *node = &profile->nodes.items[position];
	const uint64_t calls = *ctxprof_node_cells(profile, node);
	const uint64_t weight = profile->weights[position];

	/* A link has no weight, so it goes by its caller's entries. */
	if (ctxprof_node_is_edge(node) && calls &&
	    ctxprof_percent(
		    calls,
		    *ctxprof_node_cells(profile,
					&profile->nodes.items[node->parent])) >=
		    tree->settings->min_share)
		ctxprof_ranking_offer(&tree->siblings, 0, calls, position);
	else if (matters(tree, weight))
		ctxprof_ranking_offer(&tree->siblings, weight, calls, position);
	else
		*omitted = ctxprof_count_add(*omitted, weight);
}

static enum ctxprof_status push_siblings(struct tree *tree, uint32_t depth,
					 uint64_t omitted,
					 struct ctxprof_error *err)
{
	struct ctxprof_ranking *siblings = &tree->siblings;
	const bool remark =
		omitted && !tree->answer->as_json &&
		(!depth || (siblings->list.count && matters(tree, omitted)));

	CTXPROF_TRY(ctxprof_ranking_finish(siblings, err));
	if (!ctxprof_array_reserve(&tree->pending, siblings->list.count + 1))
		return ctxprof_fail_nomem(err);
	if (remark)
		tree->pending.items[tree->pending.count++] =
			(struct line){ CTXPROF_NONE, depth, omitted };
	while (siblings->list.count) {
		const struct ctxprof_rank *last =
			&siblings->list.items[--siblings->list.count];

		tree->pending.items[tree->pending.count++] =
			(struct line){ (uint32_t)last->position, depth, 0 };
	}
	return CTXPROF_OK;
}

static void json_line(struct tree *tree, const struct line *line)
{
	struct ctxprof_answer *answer = tree->answer;
	const struct ctxprof_profile *profile = &answer->profile;
	const struct ctxprof_node *node = &profile->nodes.items[line->node];
	const bool context = ctxprof_node_is_context(node);
	const uint64_t weight = profile->weights[line->node];
	struct ctxprof_json *json = &answer->json;

	ctxprof_json_object(json, NULL);
	ctxprof_json_count(json, "depth", line->depth);
	ctxprof_json_step(json, &answer->namer, profile, line->node);
	if (!line->depth)
		ctxprof_json_path(json, &answer->namer, profile, line->node);
	ctxprof_json_entries(json, context ? profile->series.kind : 0,
			     *ctxprof_node_cells(profile, node));
	ctxprof_json_count(json, "sum",
			   context ? ctxprof_node_sum(profile, node) : 0);
	ctxprof_json_count(json, "weight", weight);
	ctxprof_json_real(json, "share", ctxprof_percent(weight, tree->total));
	ctxprof_json_count(json, "omitted", line->omitted);
	ctxprof_json_end_object(json);
}

/* A terse label has the function without its scopes. */
static const char *label(struct tree *tree, const struct line *line, bool terse)
{
	static const char *const remarks[CTXPROF_NODE_KINDS] = {
		[CTXPROF_NODE_LINK_ANCESTOR] = " (link to ancestor)",
		[CTXPROF_NODE_LINK_ROOT] = " (link to root)",
		[CTXPROF_NODE_LINK_FLAT] = " (link to flat)",
		[CTXPROF_NODE_VALUE_CALL] = " (indirect call)",
	};
	const struct ctxprof_profile *profile = &tree->answer->profile;
	struct ctxprof_buffer *text = &tree->labels[terse];
	const char *remark = "(others)";

	text->size = 0;
	for (uint32_t i = 0; i < line->depth; i++)
		ctxprof_put(text, "  ", 2);
	if (line->node != CTXPROF_NONE) {
		const struct ctxprof_node *node =
			&profile->nodes.items[line->node];
		const char *name = ctxprof_namer_get(
			&tree->answer->namer, ctxprof_node_guid(profile, node),
			CTXPROF_NAME_SHORT);

		while (terse && ctxprof_name_unqualify(name))
			name = ctxprof_name_unqualify(name);
		if (ctxprof_node_is_edge(node))
			ctxprof_put(text, "-> ", 3);
		ctxprof_put_step(text, node, name);
		remark = remarks[node->kind] && !terse ? remarks[node->kind]
						       : "";
	}
	ctxprof_put(text, remark, strlen(remark) + 1);
	tree->failed |= text->failed;
	return text->failed ? "" : (const char *)text->data;
}

static void add_line(struct tree *tree, const struct line *line)
{
	const struct ctxprof_profile *profile = &tree->answer->profile;
	struct ctxprof_grid *grid = &tree->grid;
	const struct ctxprof_node *node =
		line->node == CTXPROF_NONE ? NULL
					   : &profile->nodes.items[line->node];

	if (!node) {
		ctxprof_grid_percent(
			grid, ctxprof_percent(line->omitted, tree->total));
		ctxprof_grid_text(grid, "");
		ctxprof_grid_text(grid, "");
	} else if (ctxprof_node_is_edge(node)) {
		ctxprof_grid_text(grid, "");
		ctxprof_grid_text(grid, "");
		ctxprof_grid_count(grid, *ctxprof_node_cells(profile, node));
	} else {
		ctxprof_grid_percent(
			grid, ctxprof_percent(profile->weights[line->node],
					      tree->total));
		ctxprof_grid_percent(
			grid, ctxprof_percent(ctxprof_node_sum(profile, node),
					      tree->total));
		ctxprof_grid_entries(grid, profile->series.kind,
				     *ctxprof_node_cells(profile, node));
	}
	ctxprof_grid_end_row(grid, label(tree, line, false),
			     label(tree, line, true));
}

/* Offers a context's children, and gives the weight of those left out. */
static uint64_t offer_children(struct tree *tree, const struct line *line)
{
	const struct ctxprof_profile *profile = &tree->answer->profile;
	const struct ctxprof_node *node = &profile->nodes.items[line->node];
	const uint64_t weight = profile->weights[line->node];
	uint64_t omitted = 0;

	if (!ctxprof_node_is_context(node))
		return 0;
	if (line->depth + 1 == tree->settings->depth)
		return weight - MIN(weight, ctxprof_node_sum(profile, node));
	ctxprof_each_child(child, profile, line->node)
		offer(tree, child, &omitted);
	return omitted;
}

static enum ctxprof_status show(struct tree *tree, struct ctxprof_error *err)
{
	struct ctxprof_answer *answer = tree->answer;
	struct ctxprof_json *json = &answer->json;
	uint64_t omitted = 0;

	for (uint32_t i = 0; i < tree->places.count; i++)
		if (tree->places.items[i].level == 1)
			offer(tree, i, &omitted);
	CTXPROF_TRY(push_siblings(tree, 0, omitted, err));
	if (answer->as_json) {
		ctxprof_json_object(json, NULL);
		ctxprof_json_count(json, "total", tree->total);
		ctxprof_json_count(json, "omitted", omitted);
		ctxprof_json_array(json, "nodes");
	}
	while (tree->pending.count) {
		struct line line = tree->pending.items[--tree->pending.count];

		if (line.node != CTXPROF_NONE) {
			line.omitted = offer_children(tree, &line);
			CTXPROF_TRY(push_siblings(tree, line.depth + 1,
						  line.omitted, err));
		}
		if (answer->as_json)
			json_line(tree, &line);
		else
			add_line(tree, &line);
	}
	if (tree->failed)
		return ctxprof_fail_nomem(err);
	if (!answer->as_json)
		return ctxprof_grid_print(&tree->grid, &answer->screen, err);
	ctxprof_json_end_array(json);
	ctxprof_json_end_object(json);
	return CTXPROF_OK;
}

static enum ctxprof_status grow(struct tree *tree, struct ctxprof_error *err)
{
	const struct ctxprof_series_list *series = &tree->answer->scope.series;

	CTXPROF_TRY(ctxprof_answer_open(tree->answer, 0, err));
	CTXPROF_TRY(load(tree, WEIGH, err));
	CTXPROF_TRY(measure(tree, err));
	tree->builds = 1;
	for (size_t i = 1; i < series->count; i++)
		tree->builds += series->items[i]->dictionary !=
				series->items[i - 1]->dictionary;
	CTXPROF_TRY(load(tree, SCOUT, err));
	if (tree->builds > 1 && tree->heavy.count) {
		qsort(tree->heavy.items, tree->heavy.count, sizeof(uint64_t),
		      compare_keys);
		CTXPROF_TRY(load(tree, FILL, err));
	}
	return show(tree, err);
}

static enum ctxprof_status answer_tree(struct ctxprof_answer *answer,
				       struct ctxprof_error *err)
{
	const struct ctxprof_call *call = answer->call;
	const struct settings *settings = call->settings;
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
	ctxprof_buffer_release(&tree.grid.cells);
	ctxprof_buffer_release(&tree.labels[0]);
	ctxprof_buffer_release(&tree.labels[1]);
	return status;
}

const struct ctxprof_question ctxprof_ask_tree = {
	.verb = {
		.name = "tree",
		.operands = "[PATH]",
		.max_operands = 1,
		.summary = "show the tree of contexts from the roots or a path",
		.details =
			"A path such as handle_request/parse@1 starts at a root. Each step is\n"
			"a name or GUID, with @N for one callsite, or after .../ for none.\n",
		.groups = { { options, 0 }, { ctxprof_pass_options, 0 },
			    CTXPROF_ASK_GROUPS },
		.settings_size = sizeof(struct settings),
		.defaults = &(const struct settings){ .min_share = 1 },
		.run = ctxprof_question_run,
	},
	.answer = answer_tree,
};
