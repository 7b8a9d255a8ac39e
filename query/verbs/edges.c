/* callers and callees: the call edges of one function, over all contexts. */
#include "query/edges.h"
#include "query/render/inlined.h"

#include <stdlib.h>

struct edges_settings {
	struct query_ask ask;
	size_t by_plain; /* by calls or by callsite, rather than by weight */
};

static enum ctxprof_status parse_callers_order(void *field, const char *text,
					       struct ctxprof_error *err)
{
	return query_option_either("weight", "calls", field, text, err);
}

static enum ctxprof_status parse_callees_order(void *field, const char *text,
					       struct ctxprof_error *err)
{
	return query_option_either("weight", "callsite", field, text, err);
}

static const struct cli_option callers_options[] = {
	{ "by", "ORDER", "weight, the default, or calls", parse_callers_order,
	  .offset = offsetof(struct edges_settings, by_plain) },
	{ 0 },
};

static const struct cli_option callees_options[] = {
	{ "by", "ORDER", "weight, the default, or callsite",
	  parse_callees_order,
	  .offset = offsetof(struct edges_settings, by_plain) },
	{ 0 },
};

struct edge_report {
	struct query_answer *answer;
	bool contextual, by_weight;
	struct query_edges edges;
	struct query_inlined inlined;
	struct query_ranking
		ranking; /* of callers, or the first edges of sites */
	struct query_ranking targets; /* of the site at hand */
};

static void json_begin(const struct edge_report *report, const char *list)
{
	struct query_answer *answer = report->answer;
	struct json_writer *json = &answer->json;

	json_begin_object(json, NULL);
	query_json_function(json, &answer->namer, report->edges.guid);
	query_json_entries(json, answer->scope.kind, report->edges.entries);
	query_json_measure(json, report->edges.measure);
	json_put_count(json, "weight", report->edges.weight);
	json_begin_array(json, list);
}

static void json_site(struct json_writer *json, const struct query_edge *edge)
{
	if (edge->site == NO_INDEX)
		json_put_null(json, "callsite");
	else
		json_put_count(json, "callsite", edge->site);
	query_json_location(json, "callsite_file", "callsite_line",
			    edge->location);
	json_put_count(json, "calls", edge->calls);
	json_put_count(json, "weight", edge->weight);
}

static void json_edge(const struct edge_report *report,
		      const struct query_edge *edge, uint64_t calls)
{
	struct json_writer *json = &report->answer->json;

	json_begin_object(json, NULL);
	query_json_function(json, &report->answer->namer, edge->other);
	json_site(json, edge);
	json_put_real(json, "share", query_percent(edge->calls, calls));
	json_put_real(json, "weight_share",
		      query_percent(edge->weight, report->edges.weight));
	json_put_count(json, "linked", edge->linked);
	json_put_bool(json, "instrumented", !edge->uncounted);
	json_end_object(json);
}

/* The cells SHARE, WEIGHT and CALLS. */
static void add_weight(struct grid *grid, const struct edge_report *report,
		       const struct query_edge *edge, bool weighed)
{
	if (weighed && report->by_weight)
		grid_percent(grid,
			     query_percent(edge->weight, report->edges.weight));
	else if (!report->by_weight &&
		 report->answer->call->verb == &query_ask_callers.verb)
		grid_percent(grid,
			     query_percent(edge->calls, report->edges.entries));
	else
		grid_text(grid, "");
	if (weighed && report->contextual)
		grid_count(grid, edge->weight);
	else
		grid_text(grid, "");
	grid_count(grid, edge->calls);
}

static void add_site(struct grid *grid, const struct edge_report *report,
		     const struct query_edge *edge)
{
	if (!edge || edge->site == NO_INDEX)
		grid_text(grid, "");
	else
		grid_count(grid, edge->site);
	query_grid_location(grid, &report->answer->namer,
			    edge ? edge->location
				 : (struct query_location){ 0 });
}

static void add_stray(struct grid *grid, const struct edge_report *report,
		      const struct query_edge *edge, const char *remark)
{
	if (!edge->calls)
		return;
	add_weight(grid, report, edge, true);
	add_site(grid, report, NULL);
	grid_end_row(grid, remark, NULL);
}

static enum ctxprof_status print_edges(const struct edge_report *report,
				       struct grid *grid,
				       struct ctxprof_error *err)
{
	struct query_answer *answer = report->answer;
	const char *name = query_namer_get(&answer->namer, report->edges.guid,
					   QUERY_NAME_DISPLAY);

	screen_title(&answer->screen, span_of(name));
	if (!report->contextual)
		fputs("ordinary profiles record only indirect calls\n",
		      answer->screen.out);
	if (!grid->cells.size && !report->ranking.offered &&
	    !report->inlined.hosts.count)
		fputs("no calls were recorded\n", answer->screen.out);
	TRY(grid_print(grid, &answer->screen, err));
	query_answer_rest(answer, report->ranking.page,
			  report->ranking.offered);
	return render_print_inlined(answer, &report->inlined, err);
}

static enum ctxprof_status show_callers(struct edge_report *report,
					struct ctxprof_error *err)
{
	struct query_answer *answer = report->answer;
	struct query_edges *edges = &report->edges;
	struct json_writer *json = &answer->json;
	struct grid grid = { .headings = { "SHARE", "WEIGHT", "CALLS", "SITE",
					   "<AT", "CALLER" } };

	TRY(query_find_callers(edges, err));
	TRY(query_find_inlined(&answer->maps, edges->guid, &report->inlined,
			       err));
	report->ranking.page = query_answer_page(answer, 20, 0);
	array_each(edge, &edges->list)
		query_ranking_offer(
			&report->ranking,
			report->by_weight ? edge->weight : edge->calls,
			report->by_weight ? edge->calls : ~edge->other,
			(size_t)(edge - edges->list.items));
	TRY(query_ranking_finish(&report->ranking, err));
	if (answer->as_json) {
		json_begin(report, "callers");
		array_each(rank, &report->ranking.list)
			json_edge(report, &edges->list.items[rank->position],
				  edges->entries);
		json_end_array(json);
		json_put_count(json, "caller_count", report->ranking.offered);
		json_put_count(json, "as_root", edges->as_root.calls);
		json_put_count(json, "unknown", edges->unknown.calls);
		render_json_inlined(answer, &report->inlined);
		json_end_object(json);
		return CTXPROF_OK;
	}
	array_each(rank, &report->ranking.list) {
		const struct query_edge *edge =
			&edges->list.items[rank->position];

		add_weight(&grid, report, edge, edge->linked < edge->calls);
		add_site(&grid, report, edge);
		query_grid_end_name(&grid, &answer->namer, edge->other);
	}
	add_stray(&grid, report, &edges->as_root, "(entered as a root)");
	add_stray(&grid, report, &edges->unknown, "(no known callsite)");
	return print_edges(report, &grid, err);
}

/* Adds up the callsite that starts at `first`, and ranks its targets. */
static enum ctxprof_status sum_site(struct edge_report *report, size_t first,
				    struct query_edge *sum,
				    struct ctxprof_error *err)
{
	const struct query_edges *edges = &report->edges;
	uint64_t direct = 0;

	*sum = edges->list.items[first];
	sum->calls = sum->weight = report->targets.list.count = 0;
	for (size_t i = first; i < edges->list.count &&
			       query_same_site(&edges->list.items[i], sum);
	     i++) {
		const struct query_edge *edge = &edges->list.items[i];

		if (edge->uncounted && !edge->indirect)
			direct = edge->calls;
		sum->calls = count_add(sum->calls, edge->calls);
		sum->weight = count_add(sum->weight, edge->weight);
		query_ranking_offer(&report->targets,
				    report->by_weight ? edge->weight : 0,
				    edge->calls, i);
	}
	/* The other targets are then that library function's callbacks. */
	sum->calls = direct ?: sum->calls;
	return query_ranking_finish(&report->targets, err);
}

static void json_callsite(const struct edge_report *report,
			  const struct query_edge *sum)
{
	struct json_writer *json = &report->answer->json;

	json_begin_object(json, NULL);
	json_site(json, sum);
	json_put_bool(json, "indirect", sum->indirect);
	json_begin_array(json, "targets");
	array_each(rank, &report->targets.list)
		json_edge(report, &report->edges.list.items[rank->position],
			  sum->calls);
	json_end_array(json);
	json_end_object(json);
}

static void add_callsite(struct grid *grid, const struct edge_report *report,
			 const struct query_edge *sum)
{
	struct query_namer *namer = &report->answer->namer;
	struct buffer name = { 0 };

	array_each(rank, &report->targets.list) {
		const struct query_edge *edge =
			&report->edges.list.items[rank->position];

		add_weight(grid, report, edge,
			   !edge->uncounted && edge->linked < edge->calls);
		add_site(grid, report,
			 rank == report->targets.list.items ? edge : NULL);
		if (sum->indirect)
			grid_percent(grid,
				     query_percent(edge->calls, sum->calls));
		else
			grid_text(grid, "");
		if (!edge->uncounted) {
			query_grid_end_name(grid, namer, edge->other);
			continue;
		}
		name.size = 0;
		if (edge->other)
			buffer_printf(&name, "%s ",
				      query_namer_get(namer, edge->other,
						      QUERY_NAME_SHORT));
		buffer_printf(&name, "(not instrumented)");
		grid_end_row(grid, buffer_text(&name), NULL);
	}
	grid->cells.failed |= name.failed;
	buffer_release(&name);
}

static enum ctxprof_status show_callees(struct edge_report *report,
					struct ctxprof_error *err)
{
	struct query_answer *answer = report->answer;
	struct query_edges *edges = &report->edges;
	struct grid grid = { .headings = { "SHARE", "WEIGHT", "CALLS", "SITE",
					   "<AT", "OF SITE", "CALLEE" } };
	struct query_edge sum;

	TRY(query_find_callees(edges, err));
	report->ranking.page = query_answer_page(answer, 0, 0);
	for (size_t i = 0; i < edges->list.count;
	     i += report->targets.list.count) {
		TRY(sum_site(report, i, &sum, err));
		query_ranking_offer(&report->ranking,
				    report->by_weight ? sum.weight : 0,
				    report->by_weight ? sum.calls : 0, i);
	}
	TRY(query_ranking_finish(&report->ranking, err));
	if (answer->as_json)
		json_begin(report, "callsites");
	array_each(rank, &report->ranking.list) {
		if (sum_site(report, rank->position, &sum, err)) {
			buffer_release(&grid.cells);
			return error_status(err);
		}
		if (answer->as_json)
			json_callsite(report, &sum);
		else
			add_callsite(&grid, report, &sum);
	}
	if (!answer->as_json)
		return print_edges(report, &grid, err);
	json_end_array(&answer->json);
	json_put_count(&answer->json, "callsite_count",
		       report->ranking.offered);
	json_end_object(&answer->json);
	return CTXPROF_OK;
}

static enum ctxprof_status answer_edges(struct query_answer *answer,
					struct ctxprof_error *err)
{
	const struct edges_settings *settings = answer->call->settings;
	struct edge_report report = { .answer = answer,
				      .edges.maps = &answer->maps };
	enum ctxprof_status status;

	TRY(query_answer_function(answer, &report.edges.guid, err));
	report.contextual = answer->scope.kind & KIND_CONTEXTUAL;
	report.by_weight = report.contextual && !settings->by_plain;
	report.edges.measure = query_best_measure(&answer->maps);
	status = answer->call->verb == &query_ask_callers.verb
			 ? show_callers(&report, err)
			 : show_callees(&report, err);
	free(report.edges.list.items);
	free(report.inlined.hosts.items);
	free(report.ranking.list.items);
	free(report.targets.list.items);
	return status;
}

const struct query_question query_ask_callers = {
	.verb = {
		.name = "callers",
		.operands = "[NAME|GUID]",
		.max_operands = 1,
		.summary = "show who calls a function, and how much work each causes",
		.groups = { { query_function_options, 0 }, { callers_options, 0 },
			    { query_limit_options, 0 }, QUERY_ASK_GROUPS },
		.settings_size = sizeof(struct edges_settings),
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
		.groups = { { query_function_options, 0 }, { callees_options, 0 },
			    { query_limit_options, 0 }, QUERY_ASK_GROUPS },
		.settings_size = sizeof(struct edges_settings),
		.run = query_question_run,
	},
	.answer = answer_edges,
};
