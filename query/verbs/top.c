/* top: the functions or contexts that count most. */
#include "query/verbs/top.h"
#include "query/divergence.h"

#include <stdlib.h>

static const char *const measures[] = { "sum", "entries", "divergence", "cost",
					"weight" };

static enum ctxprof_status parse_measure(void *field, const char *text,
					 struct ctxprof_error *err)
{
	return cli_option_choose(text, (const void *)measures,
				 ARRAY_LENGTH(measures), sizeof(*measures),
				 field, err);
}

#define FIELD(name) .offset = offsetof(struct top_settings, name)

static const struct cli_option options[] = {
	{ "by", "MEASURE", "cost, weight, sum, entries or divergence",
	  parse_measure, FIELD(by) },
	{ "contexts", NULL, "rank contexts instead of functions",
	  cli_option_flag, FIELD(contexts) },
	{ "reverse", NULL, "the least first", cli_option_flag, FIELD(reverse) },
	{ "filter", "TEXT", "only names that contain TEXT, in any letter case",
	  cli_option_text, FIELD(filter) },
	{ "min-share", "PERCENT", "leave out rows with a smaller share",
	  cli_option_percent, FIELD(min_share) },
	{ 0 },
};

static struct query_divergence divergence_of(const struct top *top,
					     const struct top_row *row)
{
	return query_find_divergence(
		&top->answer->maps, &top->answer->profile, row->function,
		top->summary.functions[row->function].counters);
}

static void json_row(const struct top *top, const struct top_row *row)
{
	struct query_answer *answer = top->answer;
	const struct profile *profile = &answer->profile;
	struct json_writer *json = &answer->json;

	json_begin_object(json, NULL);
	query_json_function(json, &answer->namer, top_row_guid(top, row));
	query_json_hash(json, &profile->functions.items[row->function],
			top->kind);
	if (top->settings->contexts)
		query_json_path(json, &answer->namer, profile, row->node);
	query_json_entries(json, top->kind, row->entries);
	json_put_count(json, "sum", row->work.own[QUERY_SUM]);
	if (top->measure == QUERY_COST)
		json_put_count(json, "cost", row->work.own[QUERY_COST]);
	if (top->by == BY_WEIGHT)
		json_put_count(json, "weight", row->work.all[top->measure]);
	json_put_real(json, "share",
		      query_percent(top_shared_part(top, row), top->total));
	if (top->summary.functions) {
		const struct query_function_summary *summary =
			&top->summary.functions[row->function];
		const struct query_divergence divergence =
			divergence_of(top, row);

		json_put_real(json, "divergence", summary->divergence);
		json_put_count(json, "contexts", summary->contexts);
		query_json_divergence(json, &answer->namer, profile,
				      &divergence);
	}
	json_end_object(json);
}

static void json_top(const struct top *top)
{
	struct query_answer *answer = top->answer;
	struct json_writer *json = &answer->json;
	const bool contexts = top->settings->contexts;
	struct top_row row;

	json_begin_object(json, NULL);
	json_put_text(json, "by", measures[top->by]);
	query_json_measure(json, top->measure);
	json_put_count(json, "total", top->total);
	json_put_count(json, "matched", top->ranking.offered);
	json_begin_array(json, contexts ? "contexts" : "functions");
	array_each(rank, &top->ranking.list)
		if (top_get_row(top, rank->position, &row))
			json_row(top, &row);
	json_end_array(json);
	if (contexts || top->by == BY_DIVERGENCE)
		query_json_steps(json, &answer->namer, &answer->profile);
	json_end_object(json);
}

/* Below the table, since they are too long for a column. */
static void print_branches(const struct top *top)
{
	struct query_answer *answer = top->answer;
	struct query_namer *namer = &answer->namer;
	FILE *out = answer->screen.out;
	struct buffer text = { 0 };
	struct top_row row;

	array_each(rank, &top->ranking.list) {
		struct query_divergence divergence;

		if (!top_get_row(top, rank->position, &row))
			continue;
		divergence = divergence_of(top, &row);
		if (!divergence.location.file)
			continue;
		fputc('\n', out);
		screen_title(
			&answer->screen,
			span_of(query_namer_get(namer, top_row_guid(top, &row),
						QUERY_NAME_SHORT)));
		fputs("  ", out);
		cli_print_text(out, span_of(query_format_divergence(
					    &text, namer, &answer->profile,
					    &divergence)));
		fputc('\n', out);
	}
	buffer_release(&text);
}

static void add_row(struct grid *grid, const struct top *top,
		    const struct top_row *row)
{
	struct query_answer *answer = top->answer;
	struct query_namer *namer = &answer->namer;
	const bool contexts = top->settings->contexts;
	const bool roomy =
		!answer->screen.columns || answer->screen.columns >= 120;
	const uint64_t guid = top_row_guid(top, row);

	if (top->summary.functions) {
		grid_percent(grid,
			     top->summary.functions[row->function].divergence);
		grid_count(grid,
			   top->summary.functions[row->function].contexts);
	} else {
		grid_text(grid, "");
		grid_text(grid, "");
	}
	grid_percent(grid,
		     query_percent(top_shared_part(top, row), top->total));
	if (top->by == BY_WEIGHT)
		grid_count(grid, top_shared_part(top, row));
	else
		grid_text(grid, "");
	query_grid_entries(grid, top->kind, row->entries);
	grid_count(grid, row->work.own[top->measure]);
	if (roomy && !contexts && query_namer_symbol(namer, guid).text)
		grid_hex(grid, guid);
	else
		grid_text(grid, "");
	if (contexts) {
		query_grid_location(grid, namer,
				    query_namer_callsite(namer,
							 &answer->profile,
							 row->node));
		query_grid_end_path(grid, namer, &answer->profile, row->node);
		return;
	}
	query_grid_location(grid, namer, query_namer_definition(namer, guid));
	query_grid_end_name(grid, namer, guid);
}

static enum ctxprof_status print_top(const struct top *top,
				     struct ctxprof_error *err)
{
	struct query_answer *answer = top->answer;
	const bool contexts = top->settings->contexts;
	struct grid grid = {
		.headings = { "DIVERGENCE", "CONTEXTS", "SHARE", "WEIGHT",
			      "ENTRIES",
			      top->measure == QUERY_COST ? "COST" : "SUM",
			      "<GUID", contexts ? "<CALLED AT" : "<FILE",
			      contexts ? "CONTEXT" : "FUNCTION" }
	};
	struct top_row row;

	array_each(rank, &top->ranking.list)
		if (top_get_row(top, rank->position, &row))
			add_row(&grid, top, &row);
	TRY(grid_print(&grid, &answer->screen, err));
	if (!top->ranking.offered)
		fputs("nothing that ran matches\n", answer->screen.out);
	query_answer_rest(answer, top->ranking.page, top->ranking.offered);
	if (top->summary.functions)
		print_branches(top);
	query_answer_footnote(answer);
	return CTXPROF_OK;
}

static enum ctxprof_status answer_top(struct query_answer *answer,
				      struct ctxprof_error *err)
{
	const struct top_settings *settings = answer->call->settings;
	struct top top = {
		.answer = answer,
		.settings = settings,
		.ranking.reverse = settings->reverse,
		.ranking.page = query_answer_page(answer, 20, 20),
	};
	enum ctxprof_status status;

	if (settings->contexts && settings->by == BY_DIVERGENCE)
		return fail(err, CTXPROF_USAGE,
			    "divergence ranks functions, not contexts");
	TRY(query_answer_open(answer, 0, err));
	top.kind = answer->scope.kind;
	top.by = (enum top_order)settings->by;
	if (top.by >= BY_COST)
		top.measure = top.by == BY_COST
				      ? QUERY_COST
				      : query_best_measure(&answer->maps);
	if (top.by == BY_DEFAULT)
		top.by = top.measure == QUERY_COST ? BY_COST : BY_SUM;
	status = top_load(&top, err);
	if (!status && settings->filter)
		status = query_profile_fits(&answer->namer, &answer->profile,
					    settings->filter, &top.fits, err);
	if (!status)
		status = top_rank(&top, err);
	if (!status && answer->as_json)
		json_top(&top);
	else if (!status)
		status = print_top(&top, err);
	query_summary_release(&top.summary);
	key_map_release(&top.row_index);
	free(top.rows.items);
	free(top.fits);
	free(top.ranking.list.items);
	return status;
}

const struct query_question query_ask_top = {
	.verb = {
		.name = "top",
		.summary = "rank functions or contexts",
		.details =
			"Cost is a function's own instructions, and weight adds those of all\n"
			"that it calls. Divergence is how far it behaves differently from one\n"
			"context to the next: where that is high, context pays.\n",
		.groups = { { options, 0 }, { query_csir_options, 0 },
			    { query_limit_options, 0 }, QUERY_ASK_GROUPS },
		.settings_size = sizeof(struct top_settings),
		.defaults = &(const struct top_settings){ .by = BY_DEFAULT, .min_share = -1 },
		.run = query_question_run,
	},
	.answer = answer_top,
};
