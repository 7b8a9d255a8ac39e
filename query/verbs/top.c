/* top: the functions or contexts that count most. */
#include "query/answer.h"
#include "query/csir.h"
#include "query/summary.h"
#include "query/symbol.h"

#include <stdlib.h>

enum measure {
	BY_SUM,
	BY_ENTRIES,
	BY_DIVERGENCE,
};

static const char *const measures[] = { "sum", "entries", "divergence" };

/* A function that hardly ran may diverge as it likes. In percent. */
#define DIVERGENCE_MIN_SHARE 0.01

struct top_settings {
	struct query_ask ask;
	size_t by;
	bool contexts;
	const char *filter;
	double min_share; /* negative if not given */
};

static enum ctxprof_status parse_measure(void *field, const char *text,
					 struct ctxprof_error *err)
{
	return cli_option_choose(text, (const void *)measures,
				 ARRAY_LENGTH(measures), sizeof(*measures),
				 field, err);
}

#define FIELD(name) .offset = offsetof(struct top_settings, name)

static const struct cli_option options[] = {
	{ "by", "MEASURE", "sum (of all counters), entries or divergence",
	  parse_measure, FIELD(by) },
	{ "contexts", NULL, "rank contexts instead of functions",
	  cli_option_flag, FIELD(contexts) },
	{ "filter", "TEXT", "only names that contain TEXT, in any letter case",
	  cli_option_text, FIELD(filter) },
	{ "min-share", "PERCENT", "leave out rows with a smaller share",
	  cli_option_percent, FIELD(min_share) },
	{ 0 },
};

/* A function under --filter. */
struct match {
	struct span symbol;
	bool passes;
};

struct top {
	struct query_answer *answer;
	const struct top_settings *settings;
	uint32_t kind;
	struct query_summary summary; /* only for divergence */
	uint64_t total;
	struct match *matches;	      /* by function; NULL without a filter */
	struct query_ranking ranking; /* of nodes */
};

/* A context, or the function of which it is the last. */
struct row {
	const struct function *function;
	uint64_t entries, sum;
	uint64_t measure; /* the one of those that its share goes by */
	const struct query_function_summary *summary;
};

static struct row row_of(const struct top *top, size_t position)
{
	const struct profile *profile = &top->answer->profile;
	const struct node *node = &profile->nodes.items[position];
	struct row row = { .function = node_function(profile, node) };

	if (top->summary.functions) {
		row.summary = &top->summary.functions[node->target];
		row.entries = *row.summary->counters;
		row.sum = row.summary->sum;
	} else {
		row.entries = *node_cells(profile, node);
		row.sum = query_node_sum(profile, node);
	}
	row.measure = top->settings->by == BY_ENTRIES ? row.entries : row.sum;
	return row;
}

static bool is_row(const struct top *top, size_t position)
{
	const struct node *node = &top->answer->profile.nodes.items[position];

	return node_is_context(node) &&
	       (!top->summary.functions ||
		top->summary.functions[node->target].node == position);
}

static enum ctxprof_status load(struct top *top, struct ctxprof_error *err)
{
	const struct top_settings *settings = top->settings;
	const bool contextual = top->kind & KIND_CONTEXTUAL;
	const unsigned flags =
		DB_LOAD_UNSORTED | (contextual ? DB_LOAD_HASHES : 0);
	struct profile *profile = &top->answer->profile;
	struct db_view *view = top->answer->scope.view;

	if (settings->by == BY_ENTRIES)
		TRY(query_need_entries(top->kind, err));
	if (contextual && (settings->contexts || settings->by == BY_DIVERGENCE))
		TRY(db_view_load_all(view, flags, profile, err));
	else
		TRY(db_view_load_totals(view, flags, profile, err));
	if (contextual)
		TRY(profile_unify(profile, err));
	query_keep_csir(profile, settings->ask.csir);
	if (settings->by == BY_DIVERGENCE) {
		TRY(query_summary_init(&top->summary, profile, err));
		query_summary_diverge(&top->summary, profile);
	}
	return CTXPROF_OK;
}

static bool try_filter(void *context, size_t index, struct buffer *scratch)
{
	const struct top *top = context;
	const uint64_t guid = top->answer->profile.functions.items[index].guid;
	const char *filter = top->settings->filter;
	struct match *match = &top->matches[index];

	match->passes =
		(match->symbol.text &&
		 strcasestr(match->symbol.text, filter)) ||
		strcasestr(
			query_display_name(scratch, guid, match->symbol).text,
			filter);
	return true;
}

static enum ctxprof_status apply_filter(struct top *top,
					struct ctxprof_error *err)
{
	const struct profile *profile = &top->answer->profile;
	const size_t count = profile->functions.count;

	if (!top->settings->filter)
		return CTXPROF_OK;
	top->matches = calloc(count + 1, sizeof(*top->matches));
	if (!top->matches)
		return fail_nomem(err);
	for (size_t i = 0; i < count; i++)
		top->matches[i].symbol = query_namer_symbol(
			&top->answer->namer, profile->functions.items[i].guid);
	return query_name_in_parallel(count, try_filter, top) ? CTXPROF_OK
							      : fail_nomem(err);
}

static void offer(struct top *top, const struct row *row, size_t position)
{
	if (row->summary)
		query_ranking_offer(&top->ranking,
				    query_percent_key(row->summary->divergence),
				    row->sum, position);
	else
		query_ranking_offer(&top->ranking, row->measure,
				    ~row->function->guid, position);
}

/* Adds up the total, and offers the rows that reach `min_share` of `whole`. */
static void sweep(struct top *top, double min_share, uint64_t whole)
{
	const struct profile *profile = &top->answer->profile;

	top->total = 0;
	for (size_t i = 0; i < profile->nodes.count; i++) {
		struct row row;

		if (!is_row(top, i))
			continue;
		row = row_of(top, i);
		top->total = count_add(top->total, row.measure);
		if (row.sum && query_percent(row.measure, whole) >= min_share &&
		    (!top->matches ||
		     top->matches[profile->nodes.items[i].target].passes))
			offer(top, &row, i);
	}
}

static enum ctxprof_status rank(struct top *top, struct ctxprof_error *err)
{
	double min_share = top->settings->min_share;

	if (min_share < 0)
		min_share = top->summary.functions ? DIVERGENCE_MIN_SHARE : 0;
	/* A cut-off needs the total first; no row has a share of nothing. */
	if (min_share > 0)
		sweep(top, min_share, 0);
	sweep(top, min_share, top->total);
	return query_ranking_finish(&top->ranking, err);
}

static void json_top(const struct top *top)
{
	struct query_answer *answer = top->answer;
	struct json_writer *json = &answer->json;
	const bool contexts = top->settings->contexts;

	json_begin_object(json, NULL);
	json_put_text(json, "by", measures[top->settings->by]);
	json_put_count(json, "total", top->total);
	json_put_count(json, "matched", top->ranking.offered);
	json_begin_array(json, contexts ? "contexts" : "functions");
	array_each(rank, &top->ranking.list) {
		const struct row row = row_of(top, rank->position);

		json_begin_object(json, NULL);
		query_json_function(json, &answer->namer, row.function->guid);
		query_json_hash(json, row.function, top->kind);
		if (contexts)
			query_json_path(json, &answer->namer, &answer->profile,
					(uint32_t)rank->position);
		query_json_entries(json, top->kind, row.entries);
		json_put_count(json, "sum", row.sum);
		json_put_real(json, "share",
			      query_percent(row.measure, top->total));
		if (row.summary) {
			json_put_real(json, "divergence",
				      row.summary->divergence);
			json_put_count(json, "contexts", row.summary->contexts);
		}
		json_end_object(json);
	}
	json_end_array(json);
	if (contexts)
		query_json_steps(json, &answer->namer, &answer->profile);
	json_end_object(json);
}

static enum ctxprof_status print_top(const struct top *top,
				     struct ctxprof_error *err)
{
	struct query_answer *answer = top->answer;
	const bool contexts = top->settings->contexts;
	const bool roomy =
		!answer->screen.columns || answer->screen.columns >= 120;
	struct grid grid = { .headings = { "DIVERGENCE", "CONTEXTS", "SHARE",
					   "ENTRIES", "SUM", "<GUID",
					   contexts ? "CONTEXT"
						    : "FUNCTION" } };

	array_each(rank, &top->ranking.list) {
		const struct row row = row_of(top, rank->position);
		const uint64_t guid = row.function->guid;

		if (row.summary) {
			grid_percent(&grid, row.summary->divergence);
			grid_count(&grid, row.summary->contexts);
		} else {
			grid_text(&grid, "");
			grid_text(&grid, "");
		}
		grid_percent(&grid, query_percent(row.measure, top->total));
		query_grid_entries(&grid, top->kind, row.entries);
		grid_count(&grid, row.sum);
		if (roomy && !contexts &&
		    query_namer_symbol(&answer->namer, guid).text)
			grid_hex(&grid, guid);
		else
			grid_text(&grid, "");
		if (contexts)
			query_grid_end_path(&grid, &answer->namer,
					    &answer->profile,
					    (uint32_t)rank->position);
		else
			query_grid_end_name(&grid, &answer->namer, guid);
	}
	TRY(grid_print(&grid, &answer->screen, err));
	if (!top->ranking.offered)
		fputs("nothing that ran matches\n", answer->screen.out);
	query_answer_rest(answer, top->ranking.page, top->ranking.offered);
	return CTXPROF_OK;
}

static enum ctxprof_status answer_top(struct query_answer *answer,
				      struct ctxprof_error *err)
{
	const struct top_settings *settings = answer->call->settings;
	struct top top = {
		.answer = answer,
		.settings = settings,
		.ranking.page = query_answer_page(answer, 20, 20),
	};
	enum ctxprof_status status;

	if (settings->contexts && settings->by == BY_DIVERGENCE)
		return fail(err, CTXPROF_USAGE,
			    "divergence ranks functions, not contexts");
	TRY(query_answer_open(answer, 0, err));
	top.kind = answer->scope.kind;
	status = load(&top, err);
	if (!status)
		status = apply_filter(&top, err);
	if (!status)
		status = rank(&top, err);
	if (!status && answer->as_json)
		json_top(&top);
	else if (!status)
		status = print_top(&top, err);
	query_summary_release(&top.summary);
	free(top.matches);
	free(top.ranking.list.items);
	return status;
}

const struct query_question query_ask_top = {
	.verb = {
		.name = "top",
		.summary = "rank functions or contexts",
		.details =
			"Divergence is how far a function behaves differently from one\n"
			"context to the next: where it is high, context pays.\n",
		.groups = { { options, 0 }, { query_csir_options, 0 },
			    { query_limit_options, 0 }, QUERY_ASK_GROUPS },
		.settings_size = sizeof(struct top_settings),
		.defaults = &(const struct top_settings){ .min_share = -1 },
		.run = query_question_run,
	},
	.answer = answer_top,
};
