/* callers and callees: the call edges of one function, over all contexts. */
#include "query/answer.h"
#include "query/csir.h"
#include "store/model/calls.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

/* The calls between the function and another, at one site of the caller. */
struct edge {
	uint64_t other;
	uint32_t site;
	uint64_t calls;
	uint64_t linked; /* those whose counters are in another context */
};

struct edges {
	struct query_answer *answer;
	uint32_t kind;
	uint64_t guid;
	uint64_t entries;
	ARRAY(struct edge) list;
	struct query_ranking ranking; /* of the list */

	/* Entries that no caller accounts for. */
	uint64_t as_root, unknown;
};

static enum ctxprof_status ambiguous(struct query_answer *answer,
				     const query_guids *guids,
				     struct ctxprof_error *err)
{
	error_set(err, CTXPROF_AMBIGUOUS, "that means %zu functions; choose",
		  guids->count);
	for (size_t i = 0; i < MIN(guids->count, 6); i++) {
		const uint64_t guid = guids->items[i];
		const char *symbol =
			query_namer_symbol(&answer->namer, guid).text;
		const size_t used = strlen(err->message);

		/* Statics differ by path, and overloads by parameters. */
		if (!symbol || *symbol == '_')
			symbol = query_namer_get(&answer->namer, guid,
						 QUERY_NAME_DISPLAY);
		symbol += strlen(symbol) - MIN(strlen(symbol), 120);
		snprintf(err->message + used, sizeof(err->message) - used,
			 "%s --guid 0x%016" PRIx64 " (%s)", i ? ", or" : "",
			 guid, symbol);
	}
	return CTXPROF_AMBIGUOUS;
}

static enum ctxprof_status choose(struct edges *edges,
				  struct ctxprof_error *err)
{
	struct query_answer *answer = edges->answer;
	query_guids guids = { 0 };
	enum ctxprof_status status =
		query_answer_functions(answer, &guids, err);
	const struct db_total *totals;
	uint64_t entries[2] = { 0 }; /* by pass */
	size_t count;

	if (!status && guids.count == 1)
		edges->guid = *guids.items;
	else if (!status)
		status = ambiguous(answer, &guids, err);
	free(guids.items);
	TRY(status);
	TRY(scope_lookup(&answer->scope, edges->guid, NULL, &totals, &count,
			 err));
	edges->kind = answer->scope.kind;
	for (size_t i = 0; i < count; i++) {
		const bool pass = query_function_is_csir(&totals[i].function,
							 edges->kind);

		entries[pass] = count_add(entries[pass], *totals[i].counters);
	}
	edges->entries = entries[0] ?: entries[1];
	return CTXPROF_OK;
}

static enum ctxprof_status load(struct edges *edges, uint64_t guid,
				unsigned flags, struct ctxprof_error *err)
{
	struct query_answer *answer = edges->answer;

	profile_clear(&answer->profile);
	return db_view_load_function(answer->scope.view, guid,
				     flags | DB_LOAD_UNSORTED, &answer->profile,
				     err);
}

static uint64_t caller_of(const struct profile *profile,
			  const struct node *node)
{
	return node_guid(profile, &profile->nodes.items[node->parent]);
}

/* Whether it is a link whose calls were counted as entries of a root. */
static bool enters_root(const struct profile *profile, const struct node *link)
{
	const uint32_t ancestor = link_ancestor(profile, link);

	return link->kind == NODE_LINK_ROOT ||
	       (ancestor != NO_INDEX &&
		profile->nodes.items[ancestor].kind == NODE_ROOT);
}

static bool add_edge(struct edges *edges, const struct node *node,
		     uint64_t other, uint64_t calls)
{
	const bool linked = node_is_edge(node) && node->kind != NODE_VALUE_CALL;
	const struct edge edge = { other, node->site, calls,
				   linked ? calls : 0 };

	return !calls || array_push(&edges->list, edge);
}

static int compare_edges(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return COMPARE(a->other, b->other) ?: COMPARE(a->site, b->site);
}

/* Sorts the list, and adds up the edges of different contexts. */
static void combine(struct edges *edges)
{
	struct edge *last = edges->list.items;

	if (!edges->list.count)
		return;
	qsort(last, edges->list.count, sizeof(*last), compare_edges);
	for (size_t i = 1; i < edges->list.count; i++) {
		const struct edge *next = &edges->list.items[i];

		if (compare_edges(last, next)) {
			*++last = *next;
			continue;
		}
		last->calls = count_add(last->calls, next->calls);
		last->linked = count_add(last->linked, next->linked);
	}
	edges->list.count = (size_t)(last - edges->list.items) + 1;
}

static enum ctxprof_status find_callers(struct edges *edges,
					struct ctxprof_error *err)
{
	const struct profile *profile = &edges->answer->profile;
	uint64_t *calls, root_links = 0, known = 0;
	bool added = true;

	TRY(load(edges, edges->guid, DB_LOAD_EDGES, err));
	calls = profile_calls(profile);
	if (!calls)
		return fail_nomem(err);
	for (size_t i = 0; added && i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];

		if (node_guid(profile, node) != edges->guid)
			continue;
		if (node->kind == NODE_ROOT)
			edges->as_root = count_add(edges->as_root,
						   *node_cells(profile, node));
		if (enters_root(profile, node))
			root_links = count_add(root_links, calls[i]);
		if (!query_node_has_callsite(node))
			continue;
		known = count_add(known, calls[i]);
		added = add_edge(edges, node, caller_of(profile, node),
				 calls[i]);
	}
	free(calls);
	if (!added)
		return fail_nomem(err);
	edges->as_root -= MIN(edges->as_root, root_links);
	known = count_add(known, edges->as_root);
	if (!kind_has_entries(edges->kind) || known > edges->entries)
		edges->entries = known;
	edges->unknown = edges->entries - known;

	combine(edges);
	edges->ranking.page = query_answer_page(edges->answer, 20, 0);
	for (size_t i = 0; i < edges->list.count; i++)
		query_ranking_offer(&edges->ranking, edges->list.items[i].calls,
				    0, i);
	return query_ranking_finish(&edges->ranking, err);
}

/* Takes the recursion that was folded into a callee off its edges. */
static enum ctxprof_status unfold(struct edges *edges, uint64_t callee,
				  struct ctxprof_error *err)
{
	const struct profile *profile = &edges->answer->profile;

	TRY(load(edges, callee, DB_LOAD_ONLY_EDGES, err));
	array_each(link, &profile->nodes) {
		const uint32_t ancestor = link_ancestor(profile, link);
		const struct node *call;
		struct edge *edge;

		if (ancestor == NO_INDEX)
			continue;
		call = &profile->nodes.items[ancestor];
		if (call->kind != NODE_CALL ||
		    caller_of(profile, call) != edges->guid)
			continue;
		edge = bsearch(
			&(struct edge){ .other = callee, .site = call->site },
			edges->list.items, edges->list.count, sizeof(*edge),
			compare_edges);
		if (edge)
			edge->calls -=
				MIN(edge->calls, *node_cells(profile, link));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status find_callees(struct edges *edges,
					struct ctxprof_error *err)
{
	const struct profile *profile = &edges->answer->profile;

	TRY(load(edges, edges->guid, DB_LOAD_CHILDREN, err));
	array_each(node, &profile->nodes)
		if (query_node_has_callsite(node) &&
		    caller_of(profile, node) == edges->guid &&
		    !add_edge(edges, node, node_guid(profile, node),
			      *node_cells(profile, node)))
			return fail_nomem(err);
	combine(edges);
	for (size_t i = 0; i < edges->list.count; i++) {
		const struct edge *edge = &edges->list.items[i];

		if (edges->kind & KIND_CONTEXTUAL &&
		    (!i || edge->other != edge[-1].other))
			TRY(unfold(edges, edge->other, err));
		query_ranking_offer(&edges->ranking, ~(uint64_t)edge->site,
				    edge->calls, i);
	}
	return query_ranking_finish(&edges->ranking, err);
}

static const struct edge *ranked(const struct edges *edges, size_t place)
{
	return &edges->list.items[edges->ranking.list.items[place].position];
}

/* Adds up the callsite that starts at `first`, and gives where it ends. */
static size_t add_site(const struct edges *edges, size_t first, uint64_t *calls)
{
	size_t end = first;

	for (*calls = 0; end < edges->ranking.list.count &&
			 ranked(edges, end)->site == ranked(edges, first)->site;
	     end++)
		*calls = count_add(*calls, ranked(edges, end)->calls);
	return end;
}

static void json_begin(const struct edges *edges, const char *list)
{
	struct json_writer *json = &edges->answer->json;

	json_begin_object(json, NULL);
	query_json_function(json, &edges->answer->namer, edges->guid);
	query_json_entries(json, edges->kind, edges->entries);
	json_begin_array(json, list);
}

static void json_edge(const struct edges *edges, const struct edge *edge,
		      uint64_t whole)
{
	struct json_writer *json = &edges->answer->json;

	json_begin_object(json, NULL);
	query_json_function(json, &edges->answer->namer, edge->other);
	json_put_count(json, "callsite", edge->site);
	json_put_count(json, "calls", edge->calls);
	json_put_real(json, "share", query_percent(edge->calls, whole));
	json_put_count(json, "linked", edge->linked);
	json_end_object(json);
}

static void json_callers(const struct edges *edges)
{
	struct json_writer *json = &edges->answer->json;

	json_begin(edges, "callers");
	for (size_t i = 0; i < edges->ranking.list.count; i++)
		json_edge(edges, ranked(edges, i), edges->entries);
	json_end_array(json);
	json_put_count(json, "caller_count", edges->ranking.offered);
	json_put_count(json, "as_root", edges->as_root);
	json_put_count(json, "unknown", edges->unknown);
	json_end_object(json);
}

static void json_callees(const struct edges *edges)
{
	struct json_writer *json = &edges->answer->json;
	const struct query_page page = query_answer_page(edges->answer, 0, 0);
	uint64_t calls, sites = 0;

	json_begin(edges, "callsites");
	for (size_t i = 0, end; i < edges->ranking.list.count; i = end) {
		end = add_site(edges, i, &calls);
		if (!query_page_has(page, sites++))
			continue;
		json_begin_object(json, NULL);
		json_put_count(json, "callsite", ranked(edges, i)->site);
		json_put_count(json, "calls", calls);
		json_put_bool(json, "indirect",
			      end - i > 1 || !(edges->kind & KIND_CONTEXTUAL));
		json_begin_array(json, "targets");
		for (; i < end; i++)
			json_edge(edges, ranked(edges, i), calls);
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
	json_put_count(json, "callsite_count", sites);
	json_end_object(json);
}

static enum ctxprof_status print_edges(const struct edges *edges,
				       struct grid *grid,
				       struct query_page page, uint64_t rows,
				       struct ctxprof_error *err)
{
	struct query_answer *answer = edges->answer;
	const char *name = query_namer_get(&answer->namer, edges->guid,
					   QUERY_NAME_DISPLAY);

	screen_title(&answer->screen, span_of(name));
	if (!(edges->kind & KIND_CONTEXTUAL))
		fputs("ordinary profiles record only indirect calls\n",
		      answer->screen.out);
	if (!grid->cells.size && !rows)
		fputs("no calls were recorded\n", answer->screen.out);
	TRY(grid_print(grid, &answer->screen, err));
	query_answer_rest(answer, page, rows);
	return CTXPROF_OK;
}

static void add_stray(struct grid *grid, const struct edges *edges,
		      uint64_t calls, const char *remark)
{
	if (!calls)
		return;
	grid_percent(grid, query_percent(calls, edges->entries));
	grid_count(grid, calls);
	grid_text(grid, "");
	grid_end_row(grid, remark, NULL);
}

static enum ctxprof_status print_callers(const struct edges *edges,
					 struct ctxprof_error *err)
{
	struct grid grid = { .headings = { "SHARE", "CALLS", "SITE",
					   "CALLER" } };

	for (size_t i = 0; i < edges->ranking.list.count; i++) {
		const struct edge *edge = ranked(edges, i);

		grid_percent(&grid, query_percent(edge->calls, edges->entries));
		grid_count(&grid, edge->calls);
		grid_count(&grid, edge->site);
		query_grid_end_name(&grid, &edges->answer->namer, edge->other);
	}
	add_stray(&grid, edges, edges->as_root, "(entered as a root)");
	add_stray(&grid, edges, edges->unknown, "(no known callsite)");
	return print_edges(edges, &grid, edges->ranking.page,
			   edges->ranking.offered, err);
}

static enum ctxprof_status print_callees(const struct edges *edges,
					 struct ctxprof_error *err)
{
	struct grid grid = { .headings = { "SITE", "CALLS", "OF SITE",
					   "CALLEE" } };
	const struct query_page page = query_answer_page(edges->answer, 0, 0);
	uint64_t calls, sites = 0;

	for (size_t first = 0, end; first < edges->ranking.list.count;
	     first = end) {
		end = add_site(edges, first, &calls);
		if (!query_page_has(page, sites++))
			continue;
		for (size_t i = first; i < end; i++) {
			const struct edge *edge = ranked(edges, i);

			if (i == first)
				grid_count(&grid, edge->site);
			else
				grid_text(&grid, "");
			grid_count(&grid, edge->calls);
			if (end - first > 1)
				grid_percent(&grid,
					     query_percent(edge->calls, calls));
			else
				grid_text(&grid, "");
			query_grid_end_name(&grid, &edges->answer->namer,
					    edge->other);
		}
	}
	return print_edges(edges, &grid, page, sites, err);
}

static enum ctxprof_status answer_edges(struct query_answer *answer,
					struct ctxprof_error *err)
{
	const bool up = answer->call->verb == &query_ask_callers.verb;
	struct edges edges = { .answer = answer };
	enum ctxprof_status status = choose(&edges, err);

	if (!status)
		status = (up ? find_callers : find_callees)(&edges, err);
	if (!status && answer->as_json)
		(up ? json_callers : json_callees)(&edges);
	else if (!status)
		status = (up ? print_callers : print_callees)(&edges, err);
	free(edges.list.items);
	free(edges.ranking.list.items);
	return status;
}

const struct query_question query_ask_callers = {
	.verb = {
		.name = "callers",
		.operands = "[NAME|GUID]",
		.max_operands = 1,
		.summary = "show where a function is called from",
		.groups = { { query_function_options, 0 },
			    { query_limit_options, 0 }, QUERY_ASK_GROUPS },
		.settings_size = sizeof(struct query_ask),
		.run = query_question_run,
	},
	.answer = answer_edges,
};

const struct query_question query_ask_callees = {
	.verb = {
		.name = "callees",
		.operands = "[NAME|GUID]",
		.max_operands = 1,
		.summary = "show what a function calls, callsite by callsite",
		.groups = { { query_function_options, 0 },
			    { query_limit_options, 0 }, QUERY_ASK_GROUPS },
		.settings_size = sizeof(struct query_ask),
		.run = query_question_run,
	},
	.answer = answer_edges,
};
