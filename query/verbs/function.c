/* function, or --guid and --name: totals, and then the hottest contexts. */
#include "query/divergence.h"
#include "query/render/inlined.h"
#include "query/render/ordinary.h"
#include "query/source/match.h"
#include "query/summary.h"

#include <inttypes.h>
#include <stdlib.h>

enum context_order {
	ORDER_WEIGHT,
	ORDER_SUM,
	ORDER_ENTRIES
};

struct function_settings {
	struct query_ask ask;
	struct query_maybe hash;
	size_t by; /* enum context_order */
	bool reverse;
};

static enum ctxprof_status parse_order(void *field, const char *text,
				       struct ctxprof_error *err)
{
	static const char *const orders[] = { "weight", "sum", "entries" };

	return cli_option_choose(text, (const void *)orders,
				 ARRAY_LENGTH(orders), sizeof(*orders), field,
				 err);
}

static const struct cli_option options[] = {
	{ "hash", "HASH", "only the shape with this structural hash",
	  query_option_maybe,
	  .offset = offsetof(struct function_settings, hash) },
	{ "by", "ORDER", "of contexts: weight, the default, sum or entries",
	  parse_order, .offset = offsetof(struct function_settings, by) },
	{ "reverse", NULL, "the least of the contexts first", cli_option_flag,
	  .offset = offsetof(struct function_settings, reverse) },
	{ 0 },
};

struct report {
	struct query_answer *answer;
	uint32_t kind;
	enum query_measure measure;
	enum context_order by;
	size_t shown;

	/* The function at hand: its slice is the answer's profile. */
	uint64_t guid;
	struct query_summary summary;
	struct query_inlined inlined;
	bool uncounted; /* clang counts nothing in it */

	/* The shape at hand. */
	struct query_ranking hottest;
	struct query_weight work;
	struct query_divergence divergence;

	/* Where memory profiles are; loaded with the first function. */
	struct metadata *metadata;
	bool have_metadata;
};

static const char *const marks[] = {
	[MARK_WARM] = "warm",
	[MARK_HOT] = "hot",
};

/* Whether its counters, its marks and its inlined copies all say so. */
static bool never_ran(const struct report *report,
		      const struct function *function,
		      const struct query_function_summary *total)
{
	return !total->sum && !function->mark && !report->inlined.hosts.count &&
	       !report->uncounted &&
	       !render_memprof_knows(report->metadata, function->guid);
}

static void json_contexts(struct report *report, uint64_t sum)
{
	struct query_answer *answer = report->answer;
	const struct profile *profile = &answer->profile;
	struct json_writer *json = &answer->json;

	json_put_count(json, "context_count", report->hottest.offered);
	json_begin_array(json, "contexts");
	array_each(rank, &report->hottest.list) {
		const struct node *node = &profile->nodes.items[rank->position];
		const uint64_t *counters = node_cells(profile, node);
		const struct query_weight *work =
			&answer->weights[rank->position];

		json_begin_object(json, NULL);
		query_json_path(json, &answer->namer, profile,
				(uint32_t)rank->position);
		json_put_count(json, "entries", counters[0]);
		json_put_count(json, "sum", work->own[QUERY_SUM]);
		json_put_real(json, "share",
			      query_percent(work->own[QUERY_SUM], sum));
		query_json_cost(json, report->measure, work->own[QUERY_COST]);
		json_put_count(json, "weight", work->all[report->measure]);
		json_put_real(json, "weight_share",
			      query_percent(work->all[report->measure],
					    report->work.all[report->measure]));
		json_put_counts(json, "counters", counters,
				node_width(profile, node));
		json_end_object(json);
	}
	json_end_array(json);
	query_json_steps(json, &answer->namer, profile);
}

static void json_shape(struct report *report, const struct function *function,
		       const struct query_function_summary *total)
{
	struct query_answer *answer = report->answer;
	struct json_writer *json = &answer->json;
	char kind[KIND_TEXT];

	json_begin_object(json, NULL);
	query_json_function(json, &answer->namer, function->guid);
	query_json_hash(json, function, report->kind);
	json_put_text(json, "kind", kind_format(kind, report->kind));
	if (function->mark)
		json_put_text(json, "mark", marks[function->mark]);
	query_json_entries(json, report->kind,
			   total->counters ? total->counters[0]
					   : report->inlined.entries);
	json_put_count(json, "sum", total->sum);
	json_put_counts(json, "counters", total->counters, function->counters);
	json_put_bool(json, "never_ran", never_ran(report, function, total));
	json_put_bool(json, "estimate", kind_is_estimate(report->kind));
	query_json_measure(json, report->measure);
	query_json_cost(json, report->measure, report->work.own[QUERY_COST]);
	json_put_count(json, "weight", report->work.all[report->measure]);
	render_json_inlined(answer, &report->inlined);
	json_put_real(json, "divergence", total->divergence);
	query_json_divergence(json, &answer->namer, &answer->profile,
			      &report->divergence);
	json_contexts(report, total->sum);
	if (!(report->kind & KIND_CONTEXTUAL)) {
		render_json_values(answer, total->node);
		render_json_memprof(answer, report->metadata, function->guid);
	}
	json_end_object(json);
}

#define LABEL "  %-12s"
#define LABEL_WIDTH 14

static void print_counters(const struct screen *screen,
			   const uint64_t *counters, size_t count)
{
	size_t used = LABEL_WIDTH;

	fprintf(screen->out, LABEL, "counters");
	for (size_t i = 0; i < count; i++) {
		char text[24];
		const size_t length = (size_t)snprintf(text, sizeof(text),
						       "%" PRIu64, counters[i]);

		if (i && screen->columns && used + length > screen->columns) {
			fprintf(screen->out, "\n" LABEL, "");
			used = LABEL_WIDTH;
		} else if (i) {
			fputc(' ', screen->out);
		}
		fputs(text, screen->out);
		used += length + 1;
	}
	fputc('\n', screen->out);
}

static void print_identity(struct report *report,
			   const struct function *function)
{
	struct query_answer *answer = report->answer;
	const struct span symbol =
		query_namer_symbol(&answer->namer, function->guid);
	const char *display = query_namer_get(&answer->namer, function->guid,
					      QUERY_NAME_DISPLAY);
	FILE *out = answer->screen.out;
	struct query_location location;
	uint64_t hash;

	if (report->shown)
		fputc('\n', out);
	screen_title(&answer->screen, span_of(display));
	if (symbol.text && strcmp(symbol.text, display)) {
		fprintf(out, LABEL, "symbol");
		cli_print_text(out, symbol);
		fputc('\n', out);
	}
	location = query_maps_definition(&answer->maps, function->guid);
	if (location.file) {
		fprintf(out, LABEL, "source");
		cli_print_text(out, span_of(location.file));
		fprintf(out, ":%" PRIu32 "\n", location.line);
	}
	fprintf(out, LABEL "0x%016" PRIx64 " (%" PRIu64 ")\n", "guid",
		function->guid, function->guid);
	if (function->counters && function_hash(function, report->kind, &hash))
		fprintf(out, LABEL "0x%016" PRIx64 "\n", "hash", hash);
	if (function->mark)
		fprintf(out, LABEL "%s\n", "marked", marks[function->mark]);
}

static void print_count(FILE *out, const char *label, uint64_t count)
{
	char text[CLI_COUNT_TEXT];

	fprintf(out, LABEL "%s\n", label, cli_format_count(text, count));
}

static enum ctxprof_status
print_contexts(struct report *report,
	       const struct query_function_summary *total,
	       struct ctxprof_error *err)
{
	struct query_answer *answer = report->answer;
	const struct profile *profile = &answer->profile;
	const enum query_measure own =
		report->by == ORDER_SUM ? QUERY_SUM : report->measure;
	struct grid grid = { .headings = { "    SHARE", "WEIGHT", "ENTRIES",
					   own == QUERY_COST ? "COST" : "SUM",
					   "<CALLED AT", "CONTEXT" } };
	const uint64_t wholes[] = { report->work.all[report->measure],
				    total->sum, *total->counters };
	FILE *out = answer->screen.out;

	print_count(out, "contexts", report->hottest.offered);
	fprintf(out, LABEL "%.2f%%\n", "divergence", total->divergence);
	if (report->divergence.location.file) {
		struct buffer text = { 0 };

		fprintf(out, LABEL, "");
		cli_print_text(out, span_of(query_format_divergence(
					    &text, &answer->namer, profile,
					    &report->divergence)));
		fputc('\n', out);
		buffer_release(&text);
	}
	fputc('\n', out);
	array_each(rank, &report->hottest.list) {
		const uint32_t node = (uint32_t)rank->position;
		const struct query_weight *work = &answer->weights[node];

		grid_percent(&grid,
			     query_percent(rank->key, wholes[report->by]));
		grid_count(&grid, work->all[report->measure]);
		grid_count(&grid, rank->second);
		grid_count(&grid, work->own[own]);
		query_grid_location(
			&grid, &answer->namer,
			query_namer_callsite(&answer->namer, profile, node));
		query_grid_end_path(&grid, &answer->namer, profile, node);
	}
	TRY(grid_print(&grid, &answer->screen, err));
	query_answer_rest(answer, report->hottest.page,
			  report->hottest.offered);
	query_answer_footnote(answer);
	return CTXPROF_OK;
}

/* For a function that the builds have, but that has no counters of its own. */
static void print_absence(struct report *report)
{
	FILE *out = report->answer->screen.out;

	if (report->uncounted) {
		fputs("  in this build, but clang counts nothing in a function "
		      "that cannot return\n",
		      out);
	} else if (!report->inlined.hosts.count) {
		print_count(out, "entries", 0);
	} else {
		print_count(out, "entries", report->inlined.entries);
		print_count(out, "cost", report->inlined.cost);
		fputs("  clang inlined it before counting, so it has no "
		      "contexts\n",
		      out);
	}
}

static enum ctxprof_status
print_shape(struct report *report, const struct function *function,
	    const struct query_function_summary *total,
	    struct ctxprof_error *err)
{
	struct query_answer *answer = report->answer;
	const bool contextual = report->kind & KIND_CONTEXTUAL;
	FILE *out = answer->screen.out;

	print_identity(report, function);
	if (total->counters) {
		if (kind_has_entries(report->kind))
			print_count(out, "entries", *total->counters);
		if (report->measure == QUERY_COST)
			print_count(out, "cost", report->work.own[QUERY_COST]);
		if (contextual)
			print_count(out, "weight",
				    report->work.all[report->measure]);
		print_count(out, "sum", total->sum);
		print_counters(&answer->screen, total->counters,
			       function->counters);
	} else if (contextual) {
		print_absence(report);
	}
	if (never_ran(report, function, total))
		fprintf(out, "  in this build; %s\n", query_never_ran(answer));
	if (contextual && total->counters)
		TRY(print_contexts(report, total, err));
	if (contextual)
		return render_print_inlined(answer, &report->inlined, err);
	TRY(render_print_values(answer, total->node, err));
	render_print_memprof(answer, report->metadata, function->guid);
	return CTXPROF_OK;
}

static enum ctxprof_status
show_shape(struct report *report, const struct function *function,
	   const struct query_function_summary *total,
	   struct ctxprof_error *err)
{
	if (report->answer->as_json)
		json_shape(report, function, total);
	else
		TRY(print_shape(report, function, total, err));
	report->shown++;
	/* The copies belong to no one shape, and go with the first. */
	report->inlined.hosts.count = 0;
	return CTXPROF_OK;
}

/* With NO_INDEX, that of a function which has none. */
static enum ctxprof_status study_shape(struct report *report, uint32_t function,
				       struct ctxprof_error *err)
{
	struct query_answer *answer = report->answer;
	const struct profile *profile = &answer->profile;
	struct query_ranking *hottest = &report->hottest;
	bool *outermost = query_outermost(profile);

	if (!outermost)
		return fail_nomem(err);
	hottest->offered = hottest->floor = hottest->list.count = 0;
	report->work = (struct query_weight){ 0 };
	report->divergence = (struct query_divergence){ 0 };
	for (size_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		const struct query_weight *work = &answer->weights[i];
		const uint64_t keys[] = { work->all[report->measure],
					  work->own[QUERY_SUM],
					  *node_cells(profile, node) };

		if (!node_is_context(node) || node->target != function ||
		    !work->own[QUERY_SUM])
			continue;
		query_weight_add(&report->work, work, outermost[i]);
		if (report->kind & KIND_CONTEXTUAL)
			query_ranking_offer(hottest, keys[report->by],
					    keys[ORDER_ENTRIES], i);
	}
	free(outermost);
	if (hottest->offered > 1)
		report->divergence = query_find_divergence(
			&answer->maps, profile, function,
			report->summary.functions[function].counters);
	return query_ranking_finish(hottest, err);
}

static enum ctxprof_status load(struct report *report, uint64_t guid,
				struct ctxprof_error *err)
{
	struct query_answer *answer = report->answer;
	struct profile *profile = &answer->profile;
	unsigned flags = DB_LOAD_HASHES | DB_LOAD_SUBTREES | DB_LOAD_FOLDS;

	if (!(report->kind & KIND_CONTEXTUAL))
		flags = DB_LOAD_CHILDREN |
			(report->have_metadata ? 0 : DB_LOAD_METADATA);
	query_summary_release(&report->summary);
	profile_clear(profile);
	TRY(db_view_load_function(answer->scope.view, guid, flags, profile,
				  err));
	if (!report->have_metadata) {
		report->metadata = profile->metadata;
		report->have_metadata = true;
		profile->metadata = NULL;
	}
	TRY(query_match_builds(&answer->maps, profile, err));
	TRY(query_weigh(&answer->maps, profile, &answer->weights, err));
	query_namer_find_folds(&answer->namer, profile, profile);
	TRY(query_summary_init(&report->summary, profile, err));
	query_summary_diverge(&report->summary, profile);
	report->guid = guid;
	report->uncounted = false;
	return query_find_inlined(&answer->maps, guid, &report->inlined, err);
}

static enum ctxprof_status note_flags(void *context,
				      const struct definition *definition,
				      struct ctxprof_error *err)
{
	struct report *report = context;

	(void)err;
	if (definition->guid == report->guid &&
	    definition->raw->flags & RAW_DEFINITION_UNCOUNTED)
		report->uncounted = true;
	return CTXPROF_OK;
}

/* A build or a memory profile may know a function that has no counters. */
static enum ctxprof_status show_uncounted(struct report *report,
					  struct ctxprof_error *err)
{
	struct scope *scope = &report->answer->scope;
	bool known = render_memprof_knows(report->metadata, report->guid);

	if (!known)
		TRY(scope_defines(scope, report->guid, &known, err));
	if (!known)
		return CTXPROF_NOT_FOUND; /* as the lookup has said */
	if (!query_maps_uses(&report->answer->maps, report->guid))
		TRY(scope_each_definition(scope, note_flags, report, err));
	TRY(study_shape(report, NO_INDEX, err));
	report->work.own[QUERY_COST] = report->work.all[QUERY_COST] =
		report->inlined.cost;
	return show_shape(report, &(struct function){ .guid = report->guid },
			  &(struct query_function_summary){ .node = NO_INDEX },
			  err);
}

static enum ctxprof_status show_function(struct report *report, uint64_t guid,
					 struct ctxprof_error *err)
{
	struct query_answer *answer = report->answer;
	const struct function_settings *settings = answer->call->settings;
	const struct profile *profile = &answer->profile;
	const struct db_total *totals;
	enum ctxprof_status status;
	size_t count;

	TRY(load(report, guid, err));
	status = scope_lookup(&answer->scope, guid,
			      settings->hash.given ? &settings->hash.value
						   : NULL,
			      &totals, &count, err);
	if (status == CTXPROF_NOT_FOUND)
		return show_uncounted(report, err);
	TRY(status);

	for (uint32_t i = 0; i < profile->functions.count; i++) {
		const struct function *shape = &profile->functions.items[i];
		bool wanted = false;

		for (size_t j = 0; j < count; j++)
			wanted |= function_alike(shape, &totals[j].function);
		if (!wanted || !report->summary.functions[i].counters)
			continue;
		TRY(study_shape(report, i, err));
		TRY(show_shape(report, shape, &report->summary.functions[i],
			       err));
	}
	return CTXPROF_OK;
}

/* One function that is missing fails the answer; among many it is a remark. */
static enum ctxprof_status show_all(struct report *report,
				    const query_guids *guids,
				    struct ctxprof_error *err)
{
	struct query_answer *answer = report->answer;
	enum ctxprof_status missing = CTXPROF_OK;

	if (answer->as_json) {
		json_begin_object(&answer->json, NULL);
		json_begin_array(&answer->json, "functions");
	}
	array_each(guid, guids) {
		const enum ctxprof_status status =
			show_function(report, *guid, err);

		if (!status)
			continue;
		if (guids->count == 1 || !answer->local ||
		    (status != CTXPROF_NOT_FOUND && status != CTXPROF_MISMATCH))
			return status;
		cli_say("%s", err->message);
		missing = cli_fail_quietly(err, status);
	}
	if (answer->as_json) {
		json_end_array(&answer->json);
		json_end_object(&answer->json);
	}
	answer->complete = true;
	return missing ? cli_fail_quietly(err, missing) : CTXPROF_OK;
}

static enum ctxprof_status function(struct query_answer *answer,
				    struct ctxprof_error *err)
{
	const struct function_settings *settings = answer->call->settings;
	struct report report = {
		.answer = answer,
		.by = (enum context_order)settings->by,
		.hottest.reverse = settings->reverse,
		.hottest.page = query_answer_page(answer, 10, 0),
	};
	query_guids guids = { 0 };
	enum ctxprof_status status =
		query_answer_functions(answer, &guids, err);

	report.kind = answer->scope.kind;
	report.measure = query_best_measure(&answer->maps);
	if (!status)
		status = show_all(&report, &guids, err);
	query_summary_release(&report.summary);
	metadata_free(report.metadata);
	free(report.hottest.list.items);
	free(report.inlined.hosts.items);
	free(guids.items);
	return status;
}

const struct query_question query_ask_function = {
	.verb = {
		.name = "function",
		.operands = "[NAME|GUID...]",
		.max_operands = CLI_MANY,
		.summary = "show a function's totals and hottest contexts",
		.details = "With --guid or --name the verb may be left out.\n",
		.groups = { { query_function_options, 0 }, { options, 0 },
			    { query_limit_options, 0 }, QUERY_ASK_GROUPS },
		.settings_size = sizeof(struct function_settings),
		.run = query_question_run,
	},
	.answer = function,
};
