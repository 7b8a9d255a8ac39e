/* diff: two selections or two files, side by side. */
#include "query/compare.h"
#include "query/pass.h"
#include "query/verbs/export.h"
#include "store/base/parallel.h"
#include "store/format/format.h"

#include <math.h>

struct settings {
	struct ctxprof_ask ask;
	struct ctxprof_selector base;
	double fail_below;
	struct ctxprof_delivery delivery;
};

#define FIELD(name) .offset = offsetof(struct settings, name)

static const struct ctxprof_option options[] = {
	{ "base-service", "NAME", "the base has this service instead",
	  ctxprof_option_service, FIELD(base.series) },
	{ "base-build", "ID", "the base has this build instead",
	  ctxprof_option_build, FIELD(base.series) },
	{ "base-label", "KEY=VALUE", "the base has this label instead",
	  ctxprof_option_label, FIELD(base.series) },
	{ "base-since", "TIME", "the base has a period of its own, from then",
	  ctxprof_option_time, FIELD(base.period.since) },
	{ "base-until", "TIME", "the base has a period of its own, until then",
	  ctxprof_option_time, FIELD(base.period.until) },
	{ "fail-below", "PERCENT", "exit with 1 if the overlap is less",
	  ctxprof_option_percent, FIELD(fail_below) },
	{ 0 },
};

static const char *const side_names[] = { "base", "test" };

static bool has_period(const struct ctxprof_selector *selector)
{
	return selector->period.since || selector->period.until;
}

static bool narrows(const struct ctxprof_selector *selector)
{
	const struct ctxprof_series *series = &selector->series;

	return *series->service || *series->build || *series->labels ||
	       selector->kind || has_period(selector);
}

static enum ctxprof_status check_usage(const struct ctxprof_call *call,
				       struct ctxprof_error *err)
{
	const struct settings *settings = call->settings;
	const struct ctxprof_delivery *delivery = &settings->delivery;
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
		 !(delivery->format->takes & CTXPROF_TAKES_MEASURE))
		problem = "a difference is drawn only as svg, folded or pprof";
	return problem ? ctxprof_fail(err, CTXPROF_USAGE, "%s", problem)
		       : CTXPROF_OK;
}

/* Turns the test's selector into the base's. */
static enum ctxprof_status rebase(struct ctxprof_selector *selector,
				  const struct ctxprof_selector *base,
				  struct ctxprof_error *err)
{
	if (has_period(base))
		selector->period = base->period;
	return ctxprof_series_override(&selector->series, &base->series, err);
}

/* Each side is loaded by a thread of its own, from a file or a selection. */
struct side {
	const char *path;
	struct ctxprof_snapshot *snapshot;
	struct ctxprof_selector selector;
	unsigned flags;
	bool sensitive; /* as asked for, and then as found */

	struct ctxprof_profile *profile;
	struct ctxprof_summary *summary;
	struct ctxprof_error error;
};

static enum ctxprof_status load_selection(struct side *side)
{
	struct ctxprof_scope scope;
	enum ctxprof_status status = ctxprof_scope_open(
		&scope, side->snapshot, &side->selector, 0, &side->error);

	if (!status)
		status = ctxprof_view_load_all(scope.view, side->flags,
					       side->profile, &side->error);
	ctxprof_scope_close(&scope);
	return status;
}

static enum ctxprof_status load_side(struct side *side)
{
	struct ctxprof_profile *profile = side->profile;
	struct ctxprof_error *err = &side->error;

	CTXPROF_TRY(side->path ? ctxprof_profile_read(profile, side->path, err)
			       : load_selection(side));
	if (profile->series.kind & CTXPROF_KIND_CONTEXTUAL)
		CTXPROF_TRY(ctxprof_profile_unify(profile, err));
	side->sensitive = ctxprof_profile_keep_pass(profile, side->sensitive);
	return ctxprof_summary_init(side->summary, profile, err);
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
	const uint32_t any_rate = CTXPROF_KIND_SAMPLED;
	const uint32_t base = sides[CTXPROF_BASE].profile->series.kind;
	const uint32_t test = sides[CTXPROF_TEST].profile->series.kind;
	char first[CTXPROF_KIND_TEXT], second[CTXPROF_KIND_TEXT];
	uint32_t sum;

	for (size_t i = 0; i < CTXPROF_SIDES; i++) {
		if (!sides[i].error.status)
			continue;
		*err = sides[i].error;
		return ctxprof_fail_in(err, "the %s", side_names[i]);
	}
	if (!ctxprof_kind_add(base | any_rate, test | any_rate, &sum))
		return ctxprof_fail(
			err, CTXPROF_AMBIGUOUS,
			"cannot compare %s counters with %s counters",
			ctxprof_kind_format(first, base),
			ctxprof_kind_format(second, test));
	if (sides[CTXPROF_BASE].sensitive != sides[CTXPROF_TEST].sensitive)
		return ctxprof_fail(err, CTXPROF_AMBIGUOUS,
				    "the %s has only context-sensitive "
				    "records; --cs compares those",
				    side_names[sides[CTXPROF_TEST].sensitive]);
	return CTXPROF_OK;
}

/* Gives each side a snapshot of the same state; the test has the answer's. */
static enum ctxprof_status open_twice(struct ctxprof_answer *answer,
				      struct side *sides,
				      struct ctxprof_error *err)
{
	struct ctxprof_snapshot **base = &sides[CTXPROF_BASE].snapshot;

	do {
		ctxprof_answer_let_go(answer);
		ctxprof_snapshot_close(*base);
		*base = NULL;
		CTXPROF_TRY(ctxprof_answer_snapshot(answer, err));
		CTXPROF_TRY(ctxprof_snapshot_open(base, answer->db, err));
	} while (ctxprof_snapshot_info(*base)->revision !=
		 ctxprof_snapshot_info(answer->snapshot)->revision);
	sides[CTXPROF_TEST].snapshot = answer->snapshot;
	return CTXPROF_OK;
}

static enum ctxprof_status load(struct ctxprof_answer *answer,
				struct ctxprof_profile *base,
				struct ctxprof_comparison *comparison,
				struct ctxprof_error *err)
{
	const struct ctxprof_call *call = answer->call;
	const struct settings *settings = call->settings;
	struct side sides[CTXPROF_SIDES] = { { .profile = base },
					     { .profile = &answer->profile } };
	enum ctxprof_status status = CTXPROF_OK;

	for (size_t i = 0; i < CTXPROF_SIDES; i++) {
		sides[i].path = call->operand_count ? call->operands[i] : NULL;
		sides[i].selector = settings->ask.selector;
		sides[i].flags =
			CTXPROF_LOAD_HASHES | CTXPROF_LOAD_UNSORTED |
			(settings->delivery.format ? CTXPROF_LOAD_NAMES : 0);
		sides[i].sensitive = settings->ask.sensitive;
		sides[i].summary = &comparison->summaries[i];
		answer->namer.symbols[i] = &sides[i].profile->names;
	}
	if (!call->operand_count) {
		CTXPROF_TRY(rebase(&sides[CTXPROF_BASE].selector,
				   &settings->base, err));
		status = open_twice(answer, sides, err);
	}
	if (!status)
		ctxprof_parallel(CTXPROF_SIDES, CTXPROF_SIDES, run_side, sides);
	ctxprof_snapshot_close(sides[CTXPROF_BASE].snapshot);
	return status ?: check_sides(sides, err);
}

struct score {
	const char *member, *label;
	double percent;
};

#define SCORES 5

static void list_scores(const struct ctxprof_comparison *comparison,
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

static void json_movers(struct ctxprof_answer *answer,
			const struct ctxprof_comparison *comparison)
{
	struct ctxprof_json *json = &answer->json;

	ctxprof_json_array(json, "movers");
	ctxprof_array_each(rank, &comparison->movers.list) {
		const struct ctxprof_mover *mover =
			&comparison->all.items[rank->position];
		const uint64_t base = mover->sums[CTXPROF_BASE];
		const uint64_t test = mover->sums[CTXPROF_TEST];
		const double before =
			ctxprof_share_of(comparison, CTXPROF_BASE, base);
		const double after =
			ctxprof_share_of(comparison, CTXPROF_TEST, test);

		ctxprof_json_object(json, NULL);
		ctxprof_json_function(json, &answer->namer, mover->guid);
		ctxprof_json_count(json, "base_sum", base);
		ctxprof_json_count(json, "test_sum", test);
		ctxprof_json_real(json, "base_share", before);
		ctxprof_json_real(json, "test_share", after);
		ctxprof_json_real(json, "change", after - before);
		ctxprof_json_end_object(json);
	}
	ctxprof_json_end_array(json);
}

static void json_side(struct ctxprof_answer *answer,
		      const struct ctxprof_comparison *comparison,
		      enum ctxprof_side side)
{
	const struct ctxprof_ranking *only = &comparison->only[side];
	struct ctxprof_json *json = &answer->json;

	ctxprof_json_object(json, side_names[side]);
	ctxprof_json_coverage(json, &comparison->profiles[side]->stats);
	ctxprof_json_count(json, "sum", comparison->summaries[side].sum);
	ctxprof_json_count(json, "functions", comparison->functions[side]);
	ctxprof_json_end_object(json);

	ctxprof_json_count(json, side ? "came_count" : "went_count",
			   only->offered);
	ctxprof_json_array(json, side ? "came" : "went");
	ctxprof_array_each(rank, &only->list) {
		ctxprof_json_object(json, NULL);
		ctxprof_json_path(json, &answer->namer, &comparison->paths,
				  (uint32_t)rank->position);
		ctxprof_json_count(json, "weight", rank->key);
		ctxprof_json_real(
			json, "share",
			ctxprof_share_of(comparison, side, rank->key));
		ctxprof_json_end_object(json);
	}
	ctxprof_json_end_array(json);
}

static void json_diff(struct ctxprof_answer *answer,
		      const struct ctxprof_comparison *comparison)
{
	struct ctxprof_json *json = &answer->json;
	struct score scores[SCORES];

	list_scores(comparison, scores);
	ctxprof_json_object(json, NULL);
	for (size_t i = 0; i < SCORES; i++)
		if (scores[i].percent < 0)
			ctxprof_json_null(json, scores[i].member);
		else
			ctxprof_json_real(json, scores[i].member,
					  scores[i].percent);
	json_movers(answer, comparison);
	json_side(answer, comparison, CTXPROF_BASE);
	json_side(answer, comparison, CTXPROF_TEST);
	ctxprof_json_end_object(json);
}

static enum ctxprof_status print_ranking(struct ctxprof_answer *answer,
					 struct ctxprof_grid *grid,
					 const struct ctxprof_ranking *ranking,
					 struct ctxprof_error *err)
{
	if (ranking->offered)
		fputc('\n', answer->screen.out);
	CTXPROF_TRY(ctxprof_grid_print(grid, &answer->screen, err));
	ctxprof_answer_rest(answer, ranking);
	return CTXPROF_OK;
}

static enum ctxprof_status
print_movers(struct ctxprof_answer *answer,
	     const struct ctxprof_comparison *comparison,
	     struct ctxprof_error *err)
{
	struct ctxprof_grid grid = { .headings = { "CHANGE", "BASE", "TEST",
						   "FUNCTION" } };

	ctxprof_array_each(rank, &comparison->movers.list) {
		const struct ctxprof_mover *mover =
			&comparison->all.items[rank->position];
		const double before = ctxprof_share_of(
			comparison, CTXPROF_BASE, mover->sums[CTXPROF_BASE]);
		const double after = ctxprof_share_of(
			comparison, CTXPROF_TEST, mover->sums[CTXPROF_TEST]);

		ctxprof_grid_change(&grid, after - before);
		ctxprof_grid_percent(&grid, before);
		ctxprof_grid_percent(&grid, after);
		ctxprof_grid_end_name(&grid, &answer->namer, mover->guid);
	}
	return print_ranking(answer, &grid, &comparison->movers, err);
}

static enum ctxprof_status
print_only(struct ctxprof_answer *answer,
	   const struct ctxprof_comparison *comparison, enum ctxprof_side side,
	   struct ctxprof_error *err)
{
	struct ctxprof_grid grid = {
		.headings = { "SHARE", side ? "CONTEXTS THAT CAME"
					    : "CONTEXTS THAT WENT" }
	};

	ctxprof_array_each(rank, &comparison->only[side].list) {
		ctxprof_grid_percent(
			&grid, ctxprof_share_of(comparison, side, rank->key));
		ctxprof_grid_end_path(&grid, &answer->namer, &comparison->paths,
				      (uint32_t)rank->position);
	}
	return print_ranking(answer, &grid, &comparison->only[side], err);
}

static enum ctxprof_status
print_diff(struct ctxprof_answer *answer,
	   const struct ctxprof_comparison *comparison,
	   struct ctxprof_error *err)
{
	char coverage[CTXPROF_COVERAGE_TEXT];
	char sum[CTXPROF_COUNT_TEXT], count[CTXPROF_COUNT_TEXT];
	FILE *out = answer->screen.out;
	struct score scores[SCORES];

	for (enum ctxprof_side side = 0; side < CTXPROF_SIDES; side++)
		fprintf(out, "%s  %s\n      %s counts in %s function%s\n",
			side_names[side],
			ctxprof_format_coverage(
				coverage, &comparison->profiles[side]->stats),
			ctxprof_format_count(sum,
					     comparison->summaries[side].sum),
			ctxprof_format_count(count,
					     comparison->functions[side]),
			ctxprof_plural(comparison->functions[side]));
	fputc('\n', out);
	list_scores(comparison, scores);
	for (size_t i = 0; i < SCORES; i++)
		if (scores[i].percent >= 0)
			fprintf(out, "%-20s%7.3f%%\n", scores[i].label,
				scores[i].percent);
	CTXPROF_TRY(print_movers(answer, comparison, err));
	CTXPROF_TRY(print_only(answer, comparison, CTXPROF_TEST, err));
	return print_only(answer, comparison, CTXPROF_BASE, err);
}

static enum ctxprof_status show(struct ctxprof_answer *answer,
				struct ctxprof_profile *base,
				struct ctxprof_comparison *comparison,
				struct ctxprof_error *err)
{
	const struct settings *settings = answer->call->settings;

	CTXPROF_TRY(load(answer, base, comparison, err));
	CTXPROF_TRY(ctxprof_compare(comparison, err));
	if (settings->delivery.format)
		CTXPROF_TRY(ctxprof_draw_difference(answer, &settings->delivery,
						    base, err));
	else if (answer->as_json)
		json_diff(answer, comparison);
	else
		CTXPROF_TRY(print_diff(answer, comparison, err));
	answer->complete = true;

	/* As printed, so that equal profiles pass a gate of 100. */
	if (round(comparison->overlap * 1000) / 1000 >= settings->fail_below)
		return CTXPROF_OK;
	return ctxprof_fail(err, CTXPROF_MISMATCH,
			    "the overlap, %.3f%%, is below %g%%",
			    comparison->overlap, settings->fail_below);
}

static enum ctxprof_status diff(struct ctxprof_answer *answer,
				struct ctxprof_error *err)
{
	const struct settings *settings = answer->call->settings;
	const struct ctxprof_maybe limit = settings->ask.limit;
	struct ctxprof_profile base = { 0 };
	struct ctxprof_comparison comparison = {
		.profiles = { &base, &answer->profile },
		.limit = limit.given ? limit.value : 10,
	};
	enum ctxprof_status status;

	CTXPROF_TRY(check_usage(answer->call, err));
	status = show(answer, &base, &comparison, err);
	ctxprof_comparison_release(&comparison);
	ctxprof_profile_release(&base);
	return status;
}

const struct ctxprof_question ctxprof_ask_diff = {
	.verb = {
		.name = "diff",
		.operands = "[BASE-FILE TEST-FILE]",
		.max_operands = 2,
		.summary = "compare two selections or two profile files",
		.details =
			"The usual selectors pick the test; the base is the same but for the\n"
			"--base options. --format svg, folded or pprof draws the difference.\n",
		.groups = { { options, 0 },
			    { ctxprof_delivery_options,
			      offsetof(struct settings, delivery) },
			    { ctxprof_pass_options, 0 },
			    { ctxprof_limit_options, 0 }, CTXPROF_ASK_GROUPS },
		.settings_size = sizeof(struct settings),
		.run = ctxprof_question_run,
	},
	.answer = diff,
};
