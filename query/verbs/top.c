/* top: the functions or contexts that count most. */
#include "query/answer.h"
#include "query/pass.h"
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

struct settings {
	struct ctxprof_ask ask;
	size_t by;
	bool contexts;
	const char *filter;
	double min_share; /* negative if not given */
};

static enum ctxprof_status parse_measure(void *field, const char *text,
					 struct ctxprof_error *err)
{
	return ctxprof_option_choose(text, (const void *)measures,
				     CTXPROF_LENGTH(measures),
				     sizeof(*measures), field, err);
}

#define FIELD(name) .offset = offsetof(struct settings, name)

static const struct ctxprof_option options[] = {
	{ "by", "MEASURE", "sum (of all counters), entries or divergence",
	  parse_measure, FIELD(by) },
	{ "contexts", NULL, "rank contexts instead of functions",
	  ctxprof_option_flag, FIELD(contexts) },
	{ "filter", "TEXT", "only names that contain TEXT, in any letter case",
	  ctxprof_option_text, FIELD(filter) },
	{ "min-share", "PERCENT", "leave out rows with a smaller share",
	  ctxprof_option_percent, FIELD(min_share) },
	{ 0 },
};

/* A function under --filter. */
struct match {
	struct ctxprof_span symbol;
	bool passes;
};

struct top {
	struct ctxprof_answer *answer;
	const struct settings *settings;
	uint32_t kind;
	struct ctxprof_summary summary; /* only for divergence */
	uint64_t total;
	struct match *matches;		/* by function; NULL without a filter */
	struct ctxprof_ranking ranking; /* of nodes */
};

/* A context, or the function of which it is the last. */
struct row {
	const struct ctxprof_function *function;
	uint64_t entries, sum;
	uint64_t measure; /* the one of those that its share goes by */
	const struct ctxprof_function_summary *summary;
};

static struct row row_of(const struct top *top, size_t position)
{
	const struct ctxprof_profile *profile = &top->answer->profile;
	const struct ctxprof_node *node = &profile->nodes.items[position];
	struct row row = { .function = ctxprof_node_function(profile, node) };

	if (top->summary.functions) {
		row.summary = &top->summary.functions[node->target];
		row.entries = *row.summary->counters;
		row.sum = row.summary->sum;
	} else {
		row.entries = *ctxprof_node_cells(profile, node);
		row.sum = ctxprof_node_sum(profile, node);
	}
	row.measure = top->settings->by == BY_ENTRIES ? row.entries : row.sum;
	return row;
}

static bool is_row(const struct top *top, size_t position)
{
	const struct ctxprof_node *node =
		&top->answer->profile.nodes.items[position];

	return ctxprof_node_is_context(node) &&
	       (!top->summary.functions ||
		top->summary.functions[node->target].node == position);
}

static enum ctxprof_status load(struct top *top, struct ctxprof_error *err)
{
	const struct settings *settings = top->settings;
	const bool contextual = top->kind & CTXPROF_KIND_CONTEXTUAL;
	const unsigned flags =
		CTXPROF_LOAD_UNSORTED | (contextual ? CTXPROF_LOAD_HASHES : 0);
	struct ctxprof_profile *profile = &top->answer->profile;
	struct ctxprof_view *view = top->answer->scope.view;

	if (settings->by == BY_ENTRIES)
		CTXPROF_TRY(ctxprof_need_entries(top->kind, err));
	if (contextual && (settings->contexts || settings->by == BY_DIVERGENCE))
		CTXPROF_TRY(ctxprof_view_load_all(view, flags, profile, err));
	else
		CTXPROF_TRY(
			ctxprof_view_load_totals(view, flags, profile, err));
	if (contextual)
		CTXPROF_TRY(ctxprof_profile_unify(profile, err));
	ctxprof_profile_keep_pass(profile, settings->ask.sensitive);
	if (settings->by == BY_DIVERGENCE) {
		CTXPROF_TRY(ctxprof_summary_init(&top->summary, profile, err));
		ctxprof_summary_diverge(&top->summary, profile);
	}
	return CTXPROF_OK;
}

static bool try_filter(void *context, size_t index,
		       struct ctxprof_buffer *scratch)
{
	const struct top *top = context;
	const uint64_t guid = top->answer->profile.functions.items[index].guid;
	const char *filter = top->settings->filter;
	struct match *match = &top->matches[index];

	match->passes =
		(match->symbol.text &&
		 strcasestr(match->symbol.text, filter)) ||
		strcasestr(
			ctxprof_display_name(scratch, guid, match->symbol).text,
			filter);
	return true;
}

static enum ctxprof_status apply_filter(struct top *top,
					struct ctxprof_error *err)
{
	const struct ctxprof_profile *profile = &top->answer->profile;
	const size_t count = profile->functions.count;

	if (!top->settings->filter)
		return CTXPROF_OK;
	top->matches = calloc(count + 1, sizeof(*top->matches));
	if (!top->matches)
		return ctxprof_fail_nomem(err);
	for (size_t i = 0; i < count; i++)
		top->matches[i].symbol = ctxprof_namer_symbol(
			&top->answer->namer, profile->functions.items[i].guid);
	return ctxprof_name_in_parallel(count, try_filter, top)
		       ? CTXPROF_OK
		       : ctxprof_fail_nomem(err);
}

static void offer(struct top *top, const struct row *row, size_t position)
{
	if (row->summary)
		ctxprof_ranking_offer(
			&top->ranking,
			ctxprof_percent_key(row->summary->divergence), row->sum,
			position);
	else
		ctxprof_ranking_offer(&top->ranking, row->measure,
				      ~row->function->guid, position);
}

/* Adds up the total, and offers the rows that reach `min_share` of `whole`. */
static void sweep(struct top *top, double min_share, uint64_t whole)
{
	const struct ctxprof_profile *profile = &top->answer->profile;

	top->total = 0;
	for (size_t i = 0; i < profile->nodes.count; i++) {
		struct row row;

		if (!is_row(top, i))
			continue;
		row = row_of(top, i);
		top->total = ctxprof_count_add(top->total, row.measure);
		if (row.sum &&
		    ctxprof_percent(row.measure, whole) >= min_share &&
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
	return ctxprof_ranking_finish(&top->ranking, err);
}

static void json_top(const struct top *top)
{
	struct ctxprof_answer *answer = top->answer;
	struct ctxprof_json *json = &answer->json;
	const bool contexts = top->settings->contexts;

	ctxprof_json_object(json, NULL);
	ctxprof_json_text(json, "by", measures[top->settings->by]);
	ctxprof_json_count(json, "total", top->total);
	ctxprof_json_count(json, "matched", top->ranking.offered);
	ctxprof_json_array(json, contexts ? "contexts" : "functions");
	ctxprof_array_each(rank, &top->ranking.list) {
		const struct row row = row_of(top, rank->position);

		ctxprof_json_object(json, NULL);
		ctxprof_json_function(json, &answer->namer, row.function->guid);
		ctxprof_json_hash(json, row.function, top->kind);
		if (contexts)
			ctxprof_json_path(json, &answer->namer,
					  &answer->profile,
					  (uint32_t)rank->position);
		ctxprof_json_entries(json, top->kind, row.entries);
		ctxprof_json_count(json, "sum", row.sum);
		ctxprof_json_real(json, "share",
				  ctxprof_percent(row.measure, top->total));
		if (row.summary) {
			ctxprof_json_real(json, "divergence",
					  row.summary->divergence);
			ctxprof_json_count(json, "contexts",
					   row.summary->contexts);
		}
		ctxprof_json_end_object(json);
	}
	ctxprof_json_end_array(json);
	ctxprof_json_end_object(json);
}

static enum ctxprof_status print_top(const struct top *top,
				     struct ctxprof_error *err)
{
	struct ctxprof_answer *answer = top->answer;
	const bool contexts = top->settings->contexts;
	const bool roomy =
		!answer->screen.columns || answer->screen.columns >= 120;
	struct ctxprof_grid grid = {
		.headings = { "DIVERGENCE", "CONTEXTS", "SHARE", "ENTRIES",
			      "SUM", "<GUID",
			      contexts ? "CONTEXT" : "FUNCTION" }
	};

	ctxprof_array_each(rank, &top->ranking.list) {
		const struct row row = row_of(top, rank->position);
		const uint64_t guid = row.function->guid;

		if (row.summary) {
			ctxprof_grid_percent(&grid, row.summary->divergence);
			ctxprof_grid_count(&grid, row.summary->contexts);
		} else {
			ctxprof_grid_text(&grid, "");
			ctxprof_grid_text(&grid, "");
		}
		ctxprof_grid_percent(&grid,
				     ctxprof_percent(row.measure, top->total));
		ctxprof_grid_entries(&grid, top->kind, row.entries);
		ctxprof_grid_count(&grid, row.sum);
		if (roomy && !contexts &&
		    ctxprof_namer_symbol(&answer->namer, guid).text)
			ctxprof_grid_hex(&grid, guid);
		else
			ctxprof_grid_text(&grid, "");
		if (contexts)
			ctxprof_grid_end_path(&grid, &answer->namer,
					      &answer->profile,
					      (uint32_t)rank->position);
		else
			ctxprof_grid_end_name(&grid, &answer->namer, guid);
	}
	CTXPROF_TRY(ctxprof_grid_print(&grid, &answer->screen, err));
	if (!top->ranking.offered)
		fputs("nothing that ran matches\n", answer->screen.out);
	ctxprof_answer_rest(answer, &top->ranking);
	return CTXPROF_OK;
}

static enum ctxprof_status answer_top(struct ctxprof_answer *answer,
				      struct ctxprof_error *err)
{
	const struct settings *settings = answer->call->settings;
	const struct ctxprof_maybe limit = settings->ask.limit;
	struct top top = {
		.answer = answer,
		.settings = settings,
		.ranking.limit = limit.given ? limit.value : 20,
	};
	enum ctxprof_status status;

	if (settings->contexts && settings->by == BY_DIVERGENCE)
		return ctxprof_fail(err, CTXPROF_USAGE,
				    "divergence ranks functions, not contexts");
	CTXPROF_TRY(ctxprof_answer_open(answer, 0, err));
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
	ctxprof_summary_release(&top.summary);
	free(top.matches);
	free(top.ranking.list.items);
	return status;
}

const struct ctxprof_question ctxprof_ask_top = {
	.verb = {
		.name = "top",
		.summary = "rank functions or contexts",
		.details =
			"Divergence is how far a function behaves differently from one\n"
			"context to the next: where it is high, context pays.\n",
		.groups = { { options, 0 }, { ctxprof_pass_options, 0 },
			    { ctxprof_limit_options, 0 }, CTXPROF_ASK_GROUPS },
		.settings_size = sizeof(struct settings),
		.defaults = &(const struct settings){ .min_share = -1 },
		.run = ctxprof_question_run,
	},
	.answer = answer_top,
};
