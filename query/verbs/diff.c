/* diff: two selections or two files, side by side. */
#include "base/parallel.h"
#include "query/compare.h"
#include "query/csir.h"
#include "query/export/export.h"
#include "query/series_options.h"
#include "store/format/format.h"

#include <math.h>

struct diff_settings {
	struct query_ask ask;
	struct selector base;
	double fail_below;
	struct export_delivery delivery;
};

#define FIELD(name) .offset = offsetof(struct diff_settings, name)

static const struct cli_option options[] = {
	{ "base-service", "NAME", "the base has this service instead",
	  query_option_service, FIELD(base.series) },
	{ "base-build", "ID", "the base has this build instead",
	  query_option_build, FIELD(base.series) },
	{ "base-label", "KEY=VALUE", "the base has this label instead",
	  query_option_label, FIELD(base.series) },
	{ "base-since", "TIME", "the base has a period of its own, from then",
	  cli_option_time, FIELD(base.period.since) },
	{ "base-until", "TIME", "the base has a period of its own, until then",
	  cli_option_time, FIELD(base.period.until) },
	{ "fail-below", "PERCENT", "exit with 1 if the overlap is less",
	  cli_option_percent, FIELD(fail_below) },
	{ 0 },
};

static const char *const side_names[] = { "base", "test" };

static bool has_period(const struct selector *selector)
{
	return selector->period.since || selector->period.until;
}

static bool narrows(const struct selector *selector)
{
	const struct series *series = &selector->series;

	return *series->service || *series->build || *series->labels ||
	       selector->kind || has_period(selector);
}

static enum ctxprof_status check_usage(const struct cli_call *call,
				       struct ctxprof_error *err)
{
	const struct diff_settings *settings = call->settings;
	const struct export_delivery *delivery = &settings->delivery;
	const bool based = narrows(&settings->base);
	const char *problem = NULL;

	if (call->operand_count == 1)
		problem = "diff takes two files or none";
	else if (!call->operand_count && !based)
		problem = "diff needs two files, or a base such as "
			  "--base-build ID";
	else if (call->operand_count &&
		 (based || narrows(&settings->ask.selector)))
		problem = "files are compared whole, so selectors do not apply";
	else if (delivery->path && !delivery->format)
		problem = "--output needs --format svg, folded or pprof";
	else if (delivery->format &&
		 !(delivery->format->takes & EXPORT_TAKES_MEASURE))
		problem = "a difference is drawn only as svg, folded or pprof";
	return problem ? fail(err, CTXPROF_USAGE, "%s", problem) : CTXPROF_OK;
}

/* Turns the test's selector into the base's. */
static enum ctxprof_status rebase(struct selector *selector,
				  const struct selector *base,
				  struct ctxprof_error *err)
{
	if (has_period(base))
		selector->period = base->period;
	return series_override(&selector->series, &base->series, err);
}

/* Each side is loaded by a thread of its own, from a file or a selection. */
struct side {
	const char *path;
	struct db_snapshot *snapshot;
	struct selector selector;
	unsigned flags;
	bool csir; /* as asked for, and then as found */

	struct profile *profile;
	struct query_summary *summary;
	struct ctxprof_error error;
};

static enum ctxprof_status load_selection(struct side *side)
{
	struct scope scope;
	enum ctxprof_status status = scope_open(
		&scope, side->snapshot, &side->selector, 0, &side->error);

	if (!status)
		status = db_view_load_all(scope.view, side->flags,
					  side->profile, &side->error);
	scope_close(&scope);
	return status;
}

static enum ctxprof_status load_side(struct side *side)
{
	struct profile *profile = side->profile;
	struct ctxprof_error *err = &side->error;

	TRY(side->path ? format_read(profile, side->path, err)
		       : load_selection(side));
	if (profile->series.kind & KIND_CONTEXTUAL)
		TRY(profile_unify(profile, err));
	side->csir = query_keep_csir(profile, side->csir);
	return query_summary_init(side->summary, profile, err);
}

static void run_side(void *sides, unsigned thread, size_t index)
{
	struct side *side = (struct side *)sides + index;

	(void)thread;
	side->error.status = load_side(side);
}

static enum ctxprof_status check_sides(const struct side *sides,
				       struct ctxprof_error *err)
{
	/* Shares do not depend on the rate at which a root was sampled. */
	const uint32_t any_rate = KIND_SAMPLED;
	const uint32_t base = sides[QUERY_BASE].profile->series.kind;
	const uint32_t test = sides[QUERY_TEST].profile->series.kind;
	char first[KIND_TEXT], second[KIND_TEXT];
	uint32_t sum;

	for (size_t i = 0; i < QUERY_SIDES; i++) {
		if (!sides[i].error.status)
			continue;
		*err = sides[i].error;
		return fail_in(err, "the %s", side_names[i]);
	}
	if (!kind_add(base | any_rate, test | any_rate, &sum))
		return fail(err, CTXPROF_AMBIGUOUS,
			    "cannot compare %s counters with %s counters",
			    kind_format(first, base),
			    kind_format(second, test));
	if (sides[QUERY_BASE].csir != sides[QUERY_TEST].csir)
		return fail(err, CTXPROF_AMBIGUOUS,
			    "the %s has only context-sensitive "
			    "records; --cs compares those",
			    side_names[sides[QUERY_TEST].csir]);
	return CTXPROF_OK;
}

/* Gives each side a snapshot of the same state; the test has the answer's. */
static enum ctxprof_status open_twice(struct query_answer *answer,
				      struct side *sides,
				      struct ctxprof_error *err)
{
	struct db_snapshot **base = &sides[QUERY_BASE].snapshot;

	do {
		query_answer_let_go(answer);
		db_snapshot_close(*base);
		*base = NULL;
		TRY(query_answer_snapshot(answer, err));
		TRY(db_snapshot_open(base, answer->db, err));
	} while (db_snapshot_info(*base)->revision !=
		 db_snapshot_info(answer->snapshot)->revision);
	sides[QUERY_TEST].snapshot = answer->snapshot;
	return CTXPROF_OK;
}

static enum ctxprof_status load(struct query_answer *answer,
				struct profile *base,
				struct query_comparison *comparison,
				struct ctxprof_error *err)
{
	const struct cli_call *call = answer->call;
	const struct diff_settings *settings = call->settings;
	struct side sides[QUERY_SIDES] = { { .profile = base },
					   { .profile = &answer->profile } };
	enum ctxprof_status status = CTXPROF_OK;

	for (size_t i = 0; i < QUERY_SIDES; i++) {
		sides[i].path = call->operand_count ? call->operands[i] : NULL;
		sides[i].selector = settings->ask.selector;
		sides[i].flags =
			DB_LOAD_HASHES | DB_LOAD_UNSORTED |
			(settings->delivery.format ? DB_LOAD_NAMES : 0);
		sides[i].csir = settings->ask.csir;
		sides[i].summary = &comparison->summaries[i];
		answer->namer.symbols[i] = &sides[i].profile->names;
	}
	if (!call->operand_count) {
		TRY(rebase(&sides[QUERY_BASE].selector, &settings->base, err));
		status = open_twice(answer, sides, err);
	}
	if (!status)
		parallel_run(QUERY_SIDES, QUERY_SIDES, run_side, sides);
	db_snapshot_close(sides[QUERY_BASE].snapshot);
	return status ?: check_sides(sides, err);
}

struct score {
	const char *member, *label;
	double percent;
};

#define SCORES 5

static void list_scores(const struct query_comparison *comparison,
			struct score scores[SCORES])
{
	const double *values = comparison->value_overlaps;

	scores[0] = (struct score){ "overlap", "overlap", comparison->overlap };
	scores[1] = (struct score){ "context_overlap", "  of contexts",
				    comparison->context_overlap };
	scores[2] = (struct score){ "call_overlap", "  of indirect calls",
				    values[0] };
	scores[3] = (struct score){ "size_overlap", "  of sizes", values[1] };
	scores[4] =
		(struct score){ "vtable_overlap", "  of vtables", values[2] };
}

static void json_movers(struct query_answer *answer,
			const struct query_comparison *comparison)
{
	struct json_writer *json = &answer->json;

	json_put_count(json, "mover_count", comparison->movers.offered);
	json_begin_array(json, "movers");
	array_each(rank, &comparison->movers.list) {
		const struct query_mover *mover =
			&comparison->all.items[rank->position];
		const uint64_t base = mover->sums[QUERY_BASE];
		const uint64_t test = mover->sums[QUERY_TEST];
		const double before =
			query_share_of(comparison, QUERY_BASE, base);
		const double after =
			query_share_of(comparison, QUERY_TEST, test);

		json_begin_object(json, NULL);
		query_json_function(json, &answer->namer, mover->guid);
		json_put_count(json, "base_sum", base);
		json_put_count(json, "test_sum", test);
		json_put_real(json, "base_share", before);
		json_put_real(json, "test_share", after);
		json_put_real(json, "change", after - before);
		json_end_object(json);
	}
	json_end_array(json);
}

static void json_side(struct query_answer *answer,
		      const struct query_comparison *comparison,
		      enum query_side side)
{
	const struct query_ranking *only = &comparison->only[side];
	struct json_writer *json = &answer->json;

	json_begin_object(json, side_names[side]);
	query_json_coverage(json, &comparison->profiles[side]->stats);
	json_put_count(json, "sum", comparison->summaries[side].sum);
	json_put_count(json, "functions", comparison->functions[side]);
	json_end_object(json);

	json_put_count(json, side ? "came_count" : "went_count", only->offered);
	json_begin_array(json, side ? "came" : "went");
	array_each(rank, &only->list) {
		json_begin_object(json, NULL);
		query_json_path(json, &answer->namer, &comparison->paths,
				(uint32_t)rank->position);
		json_put_count(json, "weight", rank->key);
		json_put_real(json, "share",
			      query_share_of(comparison, side, rank->key));
		json_end_object(json);
	}
	json_end_array(json);
}

static void json_diff(struct query_answer *answer,
		      const struct query_comparison *comparison)
{
	struct json_writer *json = &answer->json;
	struct score scores[SCORES];

	list_scores(comparison, scores);
	json_begin_object(json, NULL);
	for (size_t i = 0; i < SCORES; i++)
		if (scores[i].percent < 0)
			json_put_null(json, scores[i].member);
		else
			json_put_real(json, scores[i].member,
				      scores[i].percent);
	json_movers(answer, comparison);
	json_side(answer, comparison, QUERY_BASE);
	json_side(answer, comparison, QUERY_TEST);
	query_json_steps(json, &answer->namer, &comparison->paths);
	json_end_object(json);
}

static enum ctxprof_status print_ranking(struct query_answer *answer,
					 struct grid *grid,
					 const struct query_ranking *ranking,
					 struct ctxprof_error *err)
{
	if (ranking->offered)
		fputc('\n', answer->screen.out);
	TRY(grid_print(grid, &answer->screen, err));
	query_answer_rest(answer, ranking->page, ranking->offered);
	return CTXPROF_OK;
}

static enum ctxprof_status
print_movers(struct query_answer *answer,
	     const struct query_comparison *comparison,
	     struct ctxprof_error *err)
{
	struct grid grid = { .headings = { "CHANGE", "BASE", "TEST",
					   "FUNCTION" } };

	array_each(rank, &comparison->movers.list) {
		const struct query_mover *mover =
			&comparison->all.items[rank->position];
		const double before = query_share_of(comparison, QUERY_BASE,
						     mover->sums[QUERY_BASE]);
		const double after = query_share_of(comparison, QUERY_TEST,
						    mover->sums[QUERY_TEST]);

		grid_change(&grid, after - before);
		grid_percent(&grid, before);
		grid_percent(&grid, after);
		query_grid_end_name(&grid, &answer->namer, mover->guid);
	}
	return print_ranking(answer, &grid, &comparison->movers, err);
}

static enum ctxprof_status print_only(struct query_answer *answer,
				      const struct query_comparison *comparison,
				      enum query_side side,
				      struct ctxprof_error *err)
{
	struct grid grid = { .headings = { "SHARE",
					   side ? "CONTEXTS THAT CAME"
						: "CONTEXTS THAT WENT" } };

	array_each(rank, &comparison->only[side].list) {
		grid_percent(&grid,
			     query_share_of(comparison, side, rank->key));
		query_grid_end_path(&grid, &answer->namer, &comparison->paths,
				    (uint32_t)rank->position);
	}
	return print_ranking(answer, &grid, &comparison->only[side], err);
}

static enum ctxprof_status print_diff(struct query_answer *answer,
				      const struct query_comparison *comparison,
				      struct ctxprof_error *err)
{
	char coverage[QUERY_COVERAGE_TEXT];
	char sum[CLI_COUNT_TEXT], count[CLI_COUNT_TEXT];
	FILE *out = answer->screen.out;
	struct score scores[SCORES];

	for (enum query_side side = 0; side < QUERY_SIDES; side++)
		fprintf(out, "%s  %s\n      %s counts in %s function%s\n",
			side_names[side],
			query_format_coverage(
				coverage, &comparison->profiles[side]->stats),
			cli_format_count(sum, comparison->summaries[side].sum),
			cli_format_count(count, comparison->functions[side]),
			cli_plural(comparison->functions[side]));
	fputc('\n', out);
	list_scores(comparison, scores);
	for (size_t i = 0; i < SCORES; i++)
		if (scores[i].percent >= 0)
			fprintf(out, "%-20s%7.3f%%\n", scores[i].label,
				scores[i].percent);
	TRY(print_movers(answer, comparison, err));
	TRY(print_only(answer, comparison, QUERY_TEST, err));
	return print_only(answer, comparison, QUERY_BASE, err);
}

static enum ctxprof_status show(struct query_answer *answer,
				struct profile *base,
				struct query_comparison *comparison,
				struct ctxprof_error *err)
{
	const struct diff_settings *settings = answer->call->settings;

	TRY(load(answer, base, comparison, err));
	TRY(query_compare(comparison, err));
	if (settings->delivery.format)
		TRY(export_draw_difference(answer, &settings->delivery, base,
					   err));
	else if (answer->as_json)
		json_diff(answer, comparison);
	else
		TRY(print_diff(answer, comparison, err));
	answer->complete = true;

	/* As printed, so that equal profiles pass a gate of 100. */
	if (round(comparison->overlap * 1000) / 1000 >= settings->fail_below)
		return CTXPROF_OK;
	return fail(err, CTXPROF_MISMATCH, "the overlap, %.3f%%, is below %g%%",
		    comparison->overlap, settings->fail_below);
}

static enum ctxprof_status diff(struct query_answer *answer,
				struct ctxprof_error *err)
{
	struct profile base = { 0 };
	struct query_comparison comparison = {
		.profiles = { &base, &answer->profile },
		.page = query_answer_page(answer, 10, 10),
	};
	enum ctxprof_status status;

	TRY(check_usage(answer->call, err));
	status = show(answer, &base, &comparison, err);
	query_comparison_release(&comparison);
	profile_release(&base);
	return status;
}

const struct query_question query_ask_diff = {
	.verb = {
		.name = "diff",
		.operands = "[BASE-FILE TEST-FILE]",
		.max_operands = 2,
		.summary = "compare two selections or two profile files",
		.details =
			"The usual selectors pick the test; the base is the same but for the\n"
			"--base options. --format svg, folded or pprof draws the difference.\n",
		.groups = { { options, 0 },
			    { export_delivery_options,
			      offsetof(struct diff_settings, delivery) },
			    { query_csir_options, 0 },
			    { query_limit_options, 0 }, QUERY_ASK_GROUPS },
		.settings_size = sizeof(struct diff_settings),
		.run = query_question_run,
	},
	.answer = diff,
};
