/* tree: contexts from the roots or from a path down, as far as they matter. */
#include "query/verbs/tree.h"
#include "query/symbol.h"

#include <stdlib.h>
#include <sys/param.h>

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

static uint64_t own_weight_of(const struct tree *tree, uint32_t node)
{
	return tree->answer->weights[node].own[tree->measure];
}

/* Puts a node among its siblings, or adds its weight to what is left out. */
static void offer(struct tree *tree, uint32_t position, uint64_t *omitted)
{
	const struct profile *profile = &tree->answer->profile;
	const struct node *node = &profile->nodes.items[position];
	const uint64_t calls = *node_cells(profile, node);
	const uint64_t weight = tree_weight_of(tree, position);

	/* A link has no weight, so it goes by its caller's entries. */
	if (node_is_edge(node) && calls &&
	    query_percent(calls,
			  *node_cells(profile,
				      &profile->nodes.items[node->parent])) >=
		    tree->settings->min_share)
		query_ranking_offer(&tree->siblings, 0, calls, position);
	else if (tree_matters(tree, weight))
		query_ranking_offer(&tree->siblings, weight, calls, position);
	else
		*omitted = count_add(*omitted, weight);
}

static enum ctxprof_status push_siblings(struct tree *tree, uint32_t depth,
					 uint64_t omitted,
					 struct ctxprof_error *err)
{
	struct query_ranking *siblings = &tree->siblings;
	const bool remark = omitted && !tree->answer->as_json &&
			    (!depth || (siblings->list.count &&
					tree_matters(tree, omitted)));

	TRY(query_ranking_finish(siblings, err));
	if (!array_reserve(&tree->pending, siblings->list.count + 1))
		return fail_nomem(err);
	if (remark)
		tree->pending.items[tree->pending.count++] =
			(struct tree_line){ NO_INDEX, depth, omitted };
	while (siblings->list.count) {
		const struct query_rank *last =
			&siblings->list.items[--siblings->list.count];

		tree->pending.items[tree->pending.count++] =
			(struct tree_line){ (uint32_t)last->position, depth,
					    0 };
	}
	return CTXPROF_OK;
}

static void json_line(struct tree *tree, const struct tree_line *line)
{
	struct query_answer *answer = tree->answer;
	const struct profile *profile = &answer->profile;
	const struct node *node = &profile->nodes.items[line->node];
	const bool context = node_is_context(node);
	const uint64_t weight = tree_weight_of(tree, line->node);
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
static const char *label(struct tree *tree, const struct tree_line *line,
			 bool terse)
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

static void add_line(struct tree *tree, const struct tree_line *line)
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
		grid_percent(grid,
			     query_percent(tree_weight_of(tree, line->node),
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
static uint64_t offer_children(struct tree *tree, const struct tree_line *line)
{
	const struct profile *profile = &tree->answer->profile;
	const struct node *node = &profile->nodes.items[line->node];
	const uint64_t weight = tree_weight_of(tree, line->node);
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
		struct tree_line line =
			tree->pending.items[--tree->pending.count];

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

	status = tree_load(&tree, err) ?: show(&tree, err);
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
