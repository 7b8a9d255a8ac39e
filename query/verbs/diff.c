/* diff: two selections or two files, side by side. */
#include "base/parallel.h"
#include "query/compare.h"
#include "query/csir.h"
#include "query/export/export.h"
#include "query/render/difference.h"
#include "query/source/match.h"
#include "store/format/format.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

struct diff_settings {
	struct query_ask ask;
	struct selector base;
	bool no_contexts;
	double fail_below;
	double max_rise; /* negative if not given */
	struct export_delivery delivery;
};

/* Unlike a share, a rise may pass 100. */
static enum ctxprof_status parse_rise(void *field, const char *text,
				      struct ctxprof_error *err)
{
	double *percent = field;
	char *end;

	*percent = strtod(text, &end);
	return cli_expect(end != text && !strcmp(end + (*end == '%'), "") &&
				  *percent >= 0 && isfinite(*percent),
			  "a percentage", text, err);
}

#define FIELD(name) .offset = offsetof(struct diff_settings, name)

static const struct cli_option options[] = {
	{ "no-contexts", NULL, "compare only functions, which is quicker",
	  cli_option_flag, FIELD(no_contexts) },
	{ "fail-below", "PERCENT", "exit with 1 if the overlap is less",
	  cli_option_percent, FIELD(fail_below) },
	{ "max-rise", "PERCENT",
	  "exit with 1 if an entry of a root costs more by that", parse_rise,
	  FIELD(max_rise) },
	{ 0 },
};

static enum ctxprof_status check_usage(const struct cli_call *call,
				       struct ctxprof_error *err)
{
	const struct diff_settings *settings = call->settings;
	const struct export_delivery *delivery = &settings->delivery;
	const bool based = query_selector_narrows(&settings->base);
	const char *problem = NULL;

	if (call->operand_count == 1)
		problem = "diff takes two files or none";
	else if (!call->operand_count && !based)
		problem = "diff needs two files, or a base such as "
			  "--base-build ID";
	else if (call->operand_count &&
		 (based || query_selector_narrows(&settings->ask.selector)))
		problem = "files are compared whole, so selectors do not apply";
	else if ((delivery->focus || delivery->invert) && !delivery->format)
		problem = "--path and --invert need --format svg, folded or "
			  "pprof";
	else if (settings->no_contexts &&
		 (delivery->format || settings->max_rise >= 0))
		problem = "--format and --max-rise need contexts";
	else if (delivery->path && !delivery->format)
		problem = "--output needs --format svg, folded or pprof";
	else if (delivery->format &&
		 !(delivery->format->takes & EXPORT_TAKES_MEASURE))
		problem = "a difference is drawn only as svg, folded or pprof";
	return problem ? fail(err, CTXPROF_USAGE, "%s", problem) : CTXPROF_OK;
}

/* Each side is loaded by a thread of its own, from a file or a selection. */
struct diff_side {
	const char *path;
	struct db_snapshot *snapshot;
	struct selector selector;
	unsigned flags;
	bool totals_only;
	bool csir; /* as asked for, and then as found */

	struct profile *profile;
	struct tape *tape; /* if set, that is its profile */
	struct scope *scope;
	struct ctxprof_error error;
};

static enum ctxprof_status load_view(struct diff_side *side,
				     struct db_view *view,
				     struct ctxprof_error *err)
{
	if (side->tape)
		return db_view_load_tape(view, side->flags, side->tape, err);
	if (side->totals_only)
		return db_view_load_totals(view, side->flags, side->profile,
					   err);
	return db_view_load_all(view, side->flags, side->profile, err);
}

static enum ctxprof_status load_side(struct diff_side *side)
{
	struct ctxprof_error *err = &side->error;

	if (side->path) {
		TRY(format_read(side->profile, side->path, err));
	} else {
		TRY(scope_open(side->scope, side->snapshot, &side->selector, 0,
			       err));
		TRY(load_view(side, side->scope->view, err));
	}
	side->csir = query_keep_csir(side->profile, side->csir);
	return CTXPROF_OK;
}

static void run_side(void *sides, unsigned thread, size_t index)
{
	struct diff_side *side = (struct diff_side *)sides + index;

	(void)thread;
	side->error.status = load_side(side);
}

static enum ctxprof_status check_sides(const struct diff_side *sides,
				       struct ctxprof_error *err)
{
	/* Shares do not depend on the rate at which a root was sampled. */
	const uint32_t any_rate = KIND_SAMPLED;
	const uint32_t base = sides[QUERY_BASE].profile->series.kind;
	const uint32_t test = sides[QUERY_TEST].profile->series.kind;
	char first[KIND_TEXT], second[KIND_TEXT];
	uint32_t sum;

	for (enum query_side i = 0; i < QUERY_SIDES; i++) {
		if (!sides[i].error.status)
			continue;
		*err = sides[i].error;
		return fail_in(err, "the %s", query_side_name(i));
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
			    query_side_name(sides[QUERY_TEST].csir));
	return CTXPROF_OK;
}

/* Gives each side a snapshot of the same state; the test has the answer's. */
static enum ctxprof_status open_twice(struct query_answer *answer,
				      struct diff_side *sides,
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

/* The profiles of the windows that both selections have. */
static enum ctxprof_status count_shared(const struct diff_side *sides,
					uint64_t *shared,
					struct ctxprof_error *err)
{
	const struct scope *base = sides[QUERY_BASE].scope,
			   *test = sides[QUERY_TEST].scope;
	const struct db_period period = sides[QUERY_BASE].selector.period;
	enum ctxprof_status status = CTXPROF_OK;
	struct key_map in_base = { 0 };
	db_sums windows = { 0 };

	if (sides->path) {
		const struct profile *a = sides[QUERY_BASE].profile,
				     *b = sides[QUERY_TEST].profile;
		struct stat files[QUERY_SIDES];

		if ((id_is_set(&a->id) &&
		     !memcmp(&a->id, &b->id, sizeof(a->id))) ||
		    (!stat(sides[0].path, &files[0]) &&
		     !stat(sides[1].path, &files[1]) &&
		     files[0].st_dev == files[1].st_dev &&
		     files[0].st_ino == files[1].st_ino))
			*shared = a->stats.profiles;
		return CTXPROF_OK;
	}
	if (base->module && test->module && base->module != test->module)
		return CTXPROF_OK;
	for (size_t i = 0; !status && i < base->series.count; i++)
		if (!key_map_put(&in_base, base->series.items[i]->id, 0))
			status = fail_nomem(err);
	for (size_t i = 0; !status && i < test->series.count; i++)
		if (key_map_get(&in_base, test->series.items[i]->id) !=
		    NO_INDEX)
			status = db_snapshot_windows(
				test->snapshot, test->series.items[i],
				sides[QUERY_TEST].selector.period, &windows,
				err);
	array_each(sum, &windows)
		if (sum->window.start + sum->window.length > period.since &&
		    (!period.until || sum->window.start < period.until))
			*shared += sum->stats.profiles;
	key_map_release(&in_base);
	free(windows.items);
	return status;
}

struct diff {
	struct query_answer *answer;
	struct tape tapes[QUERY_SIDES]; /* for a picture */
	struct profile base;
	struct profile *profiles[QUERY_SIDES]; /* theirs, or else `base` and the
						  answer's */
	struct query_weight *base_weights;
	struct query_comparison comparison;
	uint64_t shared;
};

static enum ctxprof_status load(struct diff *diff, struct ctxprof_error *err)
{
	struct query_answer *answer = diff->answer;
	const struct cli_call *call = answer->call;
	const struct diff_settings *settings = call->settings;
	struct scope base_scope = { 0 };
	struct diff_side sides[QUERY_SIDES] = { { .scope = &base_scope },
						{ .scope = &answer->scope } };
	enum ctxprof_status status = CTXPROF_OK;

	for (size_t i = 0; i < QUERY_SIDES; i++) {
		sides[i].tape =
			settings->delivery.format ? &diff->tapes[i] : NULL;
		sides[i].profile = diff->profiles[i];
		sides[i].path = call->operand_count ? call->operands[i] : NULL;
		sides[i].selector = settings->ask.selector;
		sides[i].flags = DB_LOAD_HASHES |
				 (settings->delivery.format ? DB_LOAD_NAMES
							    : DB_LOAD_UNSORTED);
		sides[i].csir = settings->ask.csir;
		sides[i].totals_only = settings->no_contexts;
		answer->namer.symbols[i] = &sides[i].profile->names;
	}
	if (!call->operand_count) {
		TRY(query_rebase(&sides[QUERY_BASE].selector, &settings->base,
				 err));
		status = open_twice(answer, sides, err);
	}
	if (!status)
		parallel_run(QUERY_SIDES, QUERY_SIDES, run_side, sides);
	status = status ?: check_sides(sides, err) ?: count_shared(sides, &diff->shared, err);
	scope_close(&base_scope);
	db_snapshot_close(sides[QUERY_BASE].snapshot);
	return status;
}

/* Callsites take the numbers that they have in the test. */
static enum ctxprof_status compare(struct diff *diff, struct ctxprof_error *err)
{
	struct query_answer *answer = diff->answer;
	struct query_comparison *comparison = &diff->comparison;
	struct query_maps *maps = &answer->maps;
	struct profile **profiles = diff->profiles;
	struct query_weight **weights[] = { &diff->base_weights,
					    &answer->weights };
	const struct diff_settings *settings = answer->call->settings;
	const bool contextual =
		profiles[QUERY_BASE]->series.kind & KIND_CONTEXTUAL;
	const bool trees = contextual && !settings->no_contexts;

	comparison->with_contexts = trees;
	comparison->measure = query_best_measure(maps);
	if (trees && comparison->measure != QUERY_COST &&
	    maps->modules.count > 1)
		TRY(query_match_by_calls(profiles[QUERY_BASE],
					 profiles[QUERY_TEST], err));
	for (enum query_side side = 0; side < QUERY_SIDES; side++) {
		TRY(comparison->measure == QUERY_COST
			    ? query_match_builds(maps, profiles[side], err)
		    : contextual ? profile_unify(profiles[side], err)
				 : CTXPROF_OK);
		if (trees && comparison->measure == QUERY_COST)
			TRY(query_weigh(maps, profiles[side], weights[side],
					err));
		comparison->profiles[side] = profiles[side];
		comparison->weights[side] = *weights[side];
	}
	return query_compare(comparison, err);
}

/* Figures count as they are printed, so that equal profiles pass any gate. */
static enum ctxprof_status check_gates(const struct diff *diff,
				       struct ctxprof_error *err)
{
	const struct diff_settings *settings = diff->answer->call->settings;
	const struct query_comparison *comparison = &diff->comparison;
	bool compared = false;

	if (round(comparison->overlap * 1000) / 1000 < settings->fail_below)
		return fail(err, CTXPROF_MISMATCH,
			    "the overlap, %.3f%%, is below %g%%",
			    comparison->overlap, settings->fail_below);
	if (settings->max_rise < 0)
		return CTXPROF_OK;
	array_each(root, &comparison->roots) {
		compared |=
			root->entries[QUERY_BASE] && root->entries[QUERY_TEST];
		if (round(query_root_rise(root) * 100) / 100 >
		    settings->max_rise)
			return fail(err, CTXPROF_MISMATCH,
				    "the work for each entry of %s rose by "
				    "%.2f%%, which is more than %g%%",
				    query_namer_get(&diff->answer->namer,
						    root->guid,
						    QUERY_NAME_SHORT),
				    query_root_rise(root), settings->max_rise);
	}
	return compared ? CTXPROF_OK
			: fail(err, CTXPROF_MISMATCH,
			       "--max-rise: the two sides have no root in "
			       "common");
}

/* A picture alone needs no comparison, unless its path names a callsite. */
static bool needs_comparison(const struct diff_settings *settings)
{
	const struct export_delivery *delivery = &settings->delivery;

	return !delivery->format || settings->fail_below > 0 ||
	       settings->max_rise >= 0 ||
	       (delivery->focus && strchr(delivery->focus, '@'));
}

static enum ctxprof_status draw(struct diff *diff, struct ctxprof_error *err)
{
	struct query_answer *answer = diff->answer;
	const struct diff_settings *settings = answer->call->settings;

	if (diff->shared && answer->local)
		cli_say("both sides share %" PRIu64 " profile%s", diff->shared,
			cli_plural(diff->shared));
	for (size_t i = 0; answer->call->operand_count && i < QUERY_SIDES; i++)
		TRY(tape_finish(&diff->tapes[i], true, err));
	return export_draw_difference(answer, &settings->delivery,
				      &diff->tapes[QUERY_BASE],
				      &diff->tapes[QUERY_TEST], err);
}

static enum ctxprof_status show(struct diff *diff, struct ctxprof_error *err)
{
	struct query_answer *answer = diff->answer;
	const struct diff_settings *settings = answer->call->settings;

	diff->profiles[QUERY_BASE] = &diff->base;
	diff->profiles[QUERY_TEST] = &answer->profile;
	for (size_t i = 0; settings->delivery.format && i < QUERY_SIDES; i++) {
		diff->profiles[i] = &diff->tapes[i].profile;
		diff->tapes[i].in_memory =
			needs_comparison(settings) || settings->ask.csir;
	}
	TRY(load(diff, err));
	query_maps_add_profile(&answer->maps, diff->profiles[QUERY_TEST]);
	query_maps_add_profile(&answer->maps, diff->profiles[QUERY_BASE]);
	if (needs_comparison(settings))
		TRY(compare(diff, err));
	if (settings->delivery.format)
		TRY(draw(diff, err));
	else
		TRY(render_difference(answer, &diff->comparison, diff->shared,
				      err));
	answer->complete = true;
	return check_gates(diff, err);
}

static enum ctxprof_status answer_diff(struct query_answer *answer,
				       struct ctxprof_error *err)
{
	struct diff diff = { .answer = answer,
			     .comparison.page =
				     query_answer_page(answer, 10, 10) };
	enum ctxprof_status status;

	TRY(check_usage(answer->call, err));
	status = show(&diff, err);
	query_comparison_release(&diff.comparison);
	profile_release(&diff.base);
	for (enum query_side side = 0; side < QUERY_SIDES; side++) {
		answer->namer.symbols[side] = NULL;
		tape_release(&diff.tapes[side]);
	}
	free(diff.base_weights);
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
		.groups = { { query_base_options,
			      offsetof(struct diff_settings, base) },
			    { options, 0 },
			    { export_delivery_options,
			      offsetof(struct diff_settings, delivery) },
			    { query_csir_options, 0 },
			    { query_limit_options, 0 }, QUERY_ASK_GROUPS },
		.settings_size = sizeof(struct diff_settings),
		.defaults = &(const struct diff_settings){ .max_rise = -1 },
		.run = query_question_run,
	},
	.answer = answer_diff,
};
