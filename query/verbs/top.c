/* top: the functions or contexts that count most. */
#include "query/answer.h"
#include "query/csir.h"
#include "query/divergence.h"
#include "query/filter.h"
#include "query/source/coverage.h"
#include "query/source/match.h"
#include "query/summary.h"

#include <stdlib.h>

enum top_order {
	BY_SUM,
	BY_ENTRIES,
	BY_DIVERGENCE,
	BY_COST,
	BY_WEIGHT,
	BY_DEFAULT,
};

static const char *const measures[] = { "sum", "entries", "divergence", "cost",
					"weight" };

/* A function that hardly ran may diverge as it likes. In percent. */
#define DIVERGENCE_MIN_SHARE 0.01

struct top_settings {
	struct query_ask ask;
	size_t by;
	bool contexts, reverse;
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

/* A context or a function. */
struct top_row {
	uint32_t function; /* in the profile */
	uint32_t node;	   /* of a context */
	uint64_t entries;
	struct query_weight work;
};

struct top {
	struct query_answer *answer;
	const struct top_settings *settings;
	uint32_t kind;
	enum top_order by;
	enum query_measure measure;
	struct query_summary summary; /* only for divergence */

	/* Functions by cost or weight. Otherwise the nodes are the rows. */
	ARRAY(struct top_row) rows;
	struct key_map row_index;

	uint64_t total;
	enum query_fit *fits;	      /* by function; NULL without a filter */
	struct query_ranking ranking; /* of rows */
};

static size_t row_count(const struct top *top)
{
	return top->rows.count ?: top->answer->profile.nodes.count;
}

/* False if that node is no row. */
static bool get_row(const struct top *top, size_t position, struct top_row *row)
{
	const struct profile *profile = &top->answer->profile;
	const struct node *node;

	if (top->rows.count) {
		*row = top->rows.items[position];
		return true;
	}
	node = &profile->nodes.items[position];
	*row = (struct top_row){ (uint32_t)node->target, (uint32_t)position,
				 .entries = *node_cells(profile, node) };
	if (!node_is_context(node))
		return false;
	if (top->summary.functions) {
		const struct query_function_summary *summary =
			&top->summary.functions[node->target];

		row->entries = *summary->counters;
		row->work.own[QUERY_SUM] = summary->sum;
		return summary->node == position;
	}
	if (top->answer->weights)
		row->work = top->answer->weights[position];
	else
		row->work.own[QUERY_SUM] = query_node_sum(profile, node);
	return true;
}

/* What a row adds to the total. */
static uint64_t own_part(const struct top *top, const struct top_row *row)
{
	return top->by == BY_ENTRIES ? row->entries
				     : row->work.own[top->measure];
}

/* What its share goes by. */
static uint64_t shared_part(const struct top *top, const struct top_row *row)
{
	return top->by == BY_WEIGHT ? row->work.all[top->measure]
				    : own_part(top, row);
}

static uint64_t guid_of_row(const struct top *top, const struct top_row *row)
{
	return top->answer->profile.functions.items[row->function].guid;
}

/* The same for functions that are alike. */
static uint64_t row_key(const struct function *function)
{
	struct function code = *function;

	code.shape = code.hashed ? code.hash : code.shape;
	return function_key(&code);
}

/* Each shape has a row, and a function's first is also found by its GUID. */
static enum ctxprof_status add_functions(struct top *top,
					 struct ctxprof_error *err)
{
	const struct profile *profile = &top->answer->profile;
	bool *outermost = query_outermost(profile);
	bool fine = outermost;

	for (size_t i = 0; fine && i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		const uint64_t guid = node_guid(profile, node);
		struct top_row *row;

		if (!node_is_context(node))
			continue;
		row = key_map_intern(
			&top->row_index, row_key(node_function(profile, node)),
			&top->rows,
			(struct top_row){ .function = (uint32_t)node->target });
		fine = row && (key_map_get(&top->row_index, guid) != NO_INDEX ||
			       key_map_put(&top->row_index, guid,
					   (uint32_t)(row - top->rows.items)));
		if (!fine)
			break;
		counts_add(&row->entries, node_cells(profile, node), 1);
		query_weight_add(&row->work, &top->answer->weights[i],
				 outermost[i]);
	}
	free(outermost);
	return fine ? CTXPROF_OK : fail_nomem(err);
}

static bool credit(struct top *top, const struct query_source_function *source)
{
	struct profile *profile = &top->answer->profile;
	const struct top_row added = {
		.function = (uint32_t)profile->functions.count
	};
	struct top_row *row = key_map_intern(&top->row_index, source->guid,
					     &top->rows, added);

	if (!row || (row->function == added.function &&
		     !array_push(&profile->functions,
				 (struct function){ .guid = source->guid })))
		return false;
	row->entries = row->entries ?: source->inlined_entries;
	counts_add(&row->work.own[QUERY_COST], &source->cost, 1);
	return true;
}

/* The cost of inlined code goes to the function whose source it is. */
static enum ctxprof_status credit_inlined(struct top *top,
					  struct ctxprof_error *err)
{
	struct query_answer *answer = top->answer;
	const struct profile *profile = &answer->profile;
	struct query_coverage coverage = { .maps = &answer->maps,
					   .without_lines = true };

	for (size_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		const struct query_evidence evidence = {
			.code = query_maps_code(&answer->maps,
						node_function(profile, node)),
			.counters = node_cells(profile, node),
		};
		const struct query_source_function *before =
			query_coverage_function(&coverage,
						node_guid(profile, node));
		const uint64_t inlined = before ? before->cost : 0;
		struct query_source_function *own;
		uint64_t *cost;

		if (!evidence.code)
			continue;
		query_coverage_add(&coverage, &evidence);
		own = query_coverage_function(&coverage, evidence.code->guid);
		if (!own)
			break;
		cost = &top->rows
				.items[key_map_get(
					&top->row_index,
					row_key(node_function(profile, node)))]
				.work.own[QUERY_COST];
		*cost = count_add(*cost - answer->weights[i].own[QUERY_COST],
				  own->cost - inlined);
		own->cost = inlined;
	}
	array_each(source, &coverage.functions)
		query_maps_expect(&answer->maps, credit(top, source));
	query_coverage_release(&coverage);
	return query_maps_check(&answer->maps, err);
}

static enum ctxprof_status load(struct top *top, struct ctxprof_error *err)
{
	struct query_answer *answer = top->answer;
	const struct top_settings *settings = top->settings;
	const bool contextual = top->kind & KIND_CONTEXTUAL;
	const bool weighed = top->by >= BY_COST;
	const bool by_guid = weighed && !settings->contexts;
	const unsigned flags = (by_guid ? 0 : DB_LOAD_UNSORTED) |
			       (contextual ? DB_LOAD_HASHES : 0);
	struct profile *profile = &answer->profile;

	if (top->by == BY_ENTRIES)
		TRY(query_need_entries(top->kind, err));
	if (top->by == BY_COST)
		TRY(query_maps_need(&answer->maps, err));
	if (contextual && (settings->contexts || top->by == BY_DIVERGENCE ||
			   top->by == BY_WEIGHT))
		TRY(db_view_load_all(answer->scope.view, flags, profile, err));
	else
		TRY(db_view_load_totals(answer->scope.view, flags, profile,
					err));
	if (!by_guid)
		TRY(query_match_builds(&answer->maps, profile, err));
	query_keep_csir(profile, settings->ask.csir);
	if (contextual && (settings->contexts || top->by == BY_DIVERGENCE))
		query_namer_find_folds(&answer->namer, profile, profile);
	if (weighed)
		TRY(query_weigh(&answer->maps, profile, &answer->weights, err));
	if (by_guid)
		TRY(add_functions(top, err));
	if (by_guid && top->by == BY_COST)
		TRY(credit_inlined(top, err));
	if (top->by == BY_DIVERGENCE) {
		TRY(query_summary_init(&top->summary, profile, err));
		query_summary_diverge(&top->summary, profile);
	}
	return CTXPROF_OK;
}

/* A row whose name does not show why it was found comes after the others. */
static void offer(struct top *top, const struct top_row *row, size_t position)
{
	const bool reverse = top->ranking.reverse;
	uint64_t key = shared_part(top, row), second = ~guid_of_row(top, row);

	if (top->summary.functions) {
		key = query_percent_key(
			top->summary.functions[row->function].divergence);
		second = row->work.own[QUERY_SUM];
	}
	if (top->fits && top->fits[row->function] == QUERY_FIT_DETAIL) {
		second = reverse ? ~key : key;
		key = reverse ? UINT64_MAX : 0;
	}
	query_ranking_offer(&top->ranking, key, second, position);
}

/* Adds up the total, and offers the rows that reach `min_share` of `whole`. */
static void sweep(struct top *top, double min_share, uint64_t whole)
{
	struct top_row row;

	top->total = 0;
	for (size_t i = 0; i < row_count(top); i++) {
		if (!get_row(top, i, &row))
			continue;
		top->total = count_add(top->total, own_part(top, &row));
		if (!(row.work.own[QUERY_SUM] || shared_part(top, &row)) ||
		    query_percent(shared_part(top, &row), whole) < min_share ||
		    (top->fits && !top->fits[row.function]))
			continue;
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
	query_json_function(json, &answer->namer, guid_of_row(top, row));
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
		      query_percent(shared_part(top, row), top->total));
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
		if (get_row(top, rank->position, &row))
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

		if (!get_row(top, rank->position, &row))
			continue;
		divergence = divergence_of(top, &row);
		if (!divergence.location.file)
			continue;
		fputc('\n', out);
		screen_title(
			&answer->screen,
			span_of(query_namer_get(namer, guid_of_row(top, &row),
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
	const uint64_t guid = guid_of_row(top, row);

	if (top->summary.functions) {
		grid_percent(grid,
			     top->summary.functions[row->function].divergence);
		grid_count(grid,
			   top->summary.functions[row->function].contexts);
	} else {
		grid_text(grid, "");
		grid_text(grid, "");
	}
	grid_percent(grid, query_percent(shared_part(top, row), top->total));
	if (top->by == BY_WEIGHT)
		grid_count(grid, shared_part(top, row));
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
		if (get_row(top, rank->position, &row))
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
	status = load(&top, err);
	if (!status && settings->filter)
		status = query_profile_fits(&answer->namer, &answer->profile,
					    settings->filter, &top.fits, err);
	if (!status)
		status = rank(&top, err);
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
