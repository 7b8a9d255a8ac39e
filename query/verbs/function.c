/* function, or --guid and --name: totals, and then the hottest contexts. */
#include "query/summary.h"
#include "query/verbs/ordinary.h"

#include <inttypes.h>
#include <stdlib.h>

struct settings {
	struct ctxprof_ask ask;
	struct ctxprof_maybe hash;
};

static const struct ctxprof_option options[] = {
	{ "hash", "HASH", "only the shape with this structural hash",
	  ctxprof_option_maybe, .offset = offsetof(struct settings, hash) },
	{ 0 },
};

struct report {
	struct ctxprof_answer *answer;
	uint32_t kind;
	size_t shown;

	/* The function at hand: its slice is the answer's profile. */
	struct ctxprof_summary summary;
	struct ctxprof_ranking hottest;

	/* Where memory profiles are; loaded with the first function. */
	struct ctxprof_annex *annex;
	bool have_annex;
};

static const char *const marks[] = {
	[CTXPROF_MARK_WARM] = "warm",
	[CTXPROF_MARK_HOT] = "hot",
};

static void json_contexts(struct report *report, uint64_t sum)
{
	struct ctxprof_answer *answer = report->answer;
	const struct ctxprof_profile *profile = &answer->profile;
	struct ctxprof_json *json = &answer->json;

	ctxprof_json_count(json, "context_count", report->hottest.offered);
	ctxprof_json_array(json, "contexts");
	ctxprof_array_each(rank, &report->hottest.list) {
		const struct ctxprof_node *node =
			&profile->nodes.items[rank->position];
		const uint64_t *counters = ctxprof_node_cells(profile, node);

		ctxprof_json_object(json, NULL);
		ctxprof_json_path(json, &answer->namer, profile,
				  (uint32_t)rank->position);
		ctxprof_json_count(json, "entries", counters[0]);
		ctxprof_json_count(json, "sum", rank->key);
		ctxprof_json_real(json, "share",
				  ctxprof_percent(rank->key, sum));
		ctxprof_json_counts(json, "counters", counters,
				    ctxprof_node_width(profile, node));
		ctxprof_json_end_object(json);
	}
	ctxprof_json_end_array(json);
}

static void json_shape(struct report *report,
		       const struct ctxprof_function *function,
		       const struct ctxprof_function_summary *total)
{
	struct ctxprof_answer *answer = report->answer;
	struct ctxprof_json *json = &answer->json;
	char kind[CTXPROF_KIND_TEXT];

	ctxprof_json_object(json, NULL);
	ctxprof_json_function(json, &answer->namer, function->guid);
	ctxprof_json_hash(json, function, report->kind);
	ctxprof_json_text(json, "kind",
			  ctxprof_kind_format(kind, report->kind));
	if (function->mark)
		ctxprof_json_text(json, "mark", marks[function->mark]);
	ctxprof_json_entries(json, report->kind,
			     total->counters ? total->counters[0] : 0);
	ctxprof_json_count(json, "sum", total->sum);
	ctxprof_json_counts(json, "counters", total->counters,
			    function->counters);
	ctxprof_json_real(json, "divergence", total->divergence);
	json_contexts(report, total->sum);
	if (!(report->kind & CTXPROF_KIND_CONTEXTUAL)) {
		ctxprof_json_values(answer, total->node);
		ctxprof_json_memprof(answer, report->annex, function->guid);
	}
	ctxprof_json_end_object(json);
}

#define LABEL "  %-12s"
#define LABEL_WIDTH 14

static void print_counters(const struct ctxprof_screen *screen,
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
			   const struct ctxprof_function *function)
{
	struct ctxprof_answer *answer = report->answer;
	const struct ctxprof_span symbol =
		ctxprof_namer_symbol(&answer->namer, function->guid);
	const char *display = ctxprof_namer_get(&answer->namer, function->guid,
						CTXPROF_NAME_DISPLAY);
	FILE *out = answer->screen.out;
	uint64_t hash;

	if (report->shown)
		fputc('\n', out);
	ctxprof_screen_title(&answer->screen, ctxprof_span_of(display));
	if (symbol.text && strcmp(symbol.text, display)) {
		fprintf(out, LABEL, "symbol");
		ctxprof_print_text(out, symbol);
		fputc('\n', out);
	}
	fprintf(out, LABEL "0x%016" PRIx64 " (%" PRIu64 ")\n", "guid",
		function->guid, function->guid);
	if (function->counters &&
	    ctxprof_function_hash(function, report->kind, &hash))
		fprintf(out, LABEL "0x%016" PRIx64 "\n", "hash", hash);
	if (function->mark)
		fprintf(out, LABEL "%s\n", "marked", marks[function->mark]);
}

static enum ctxprof_status
print_contexts(struct report *report,
	       const struct ctxprof_function_summary *total,
	       struct ctxprof_error *err)
{
	struct ctxprof_answer *answer = report->answer;
	struct ctxprof_grid grid = { .headings = { "    SHARE", "ENTRIES",
						   "SUM", "CONTEXT" } };
	char count[CTXPROF_COUNT_TEXT];

	fprintf(answer->screen.out, LABEL "%s\n" LABEL "%.2f%%\n\n", "contexts",
		ctxprof_format_count(count, report->hottest.offered),
		"divergence", total->divergence);
	ctxprof_array_each(rank, &report->hottest.list) {
		ctxprof_grid_percent(&grid,
				     ctxprof_percent(rank->key, total->sum));
		ctxprof_grid_count(&grid, rank->second);
		ctxprof_grid_count(&grid, rank->key);
		ctxprof_grid_end_path(&grid, &answer->namer, &answer->profile,
				      (uint32_t)rank->position);
	}
	CTXPROF_TRY(ctxprof_grid_print(&grid, &answer->screen, err));
	ctxprof_answer_rest(answer, &report->hottest);
	return CTXPROF_OK;
}

static enum ctxprof_status
print_shape(struct report *report, const struct ctxprof_function *function,
	    const struct ctxprof_function_summary *total,
	    struct ctxprof_error *err)
{
	struct ctxprof_answer *answer = report->answer;
	FILE *out = answer->screen.out;
	char count[CTXPROF_COUNT_TEXT];

	print_identity(report, function);
	if (total->counters) {
		if (ctxprof_kind_has_entries(report->kind))
			fprintf(out, LABEL "%s\n", "entries",
				ctxprof_format_count(count, *total->counters));
		fprintf(out, LABEL "%s\n", "sum",
			ctxprof_format_count(count, total->sum));
		print_counters(&answer->screen, total->counters,
			       function->counters);
	}
	if (report->kind & CTXPROF_KIND_CONTEXTUAL)
		return print_contexts(report, total, err);
	CTXPROF_TRY(ctxprof_print_values(answer, total->node, err));
	ctxprof_print_memprof(answer, report->annex, function->guid);
	return CTXPROF_OK;
}

static enum ctxprof_status
show_shape(struct report *report, const struct ctxprof_function *function,
	   const struct ctxprof_function_summary *total,
	   struct ctxprof_error *err)
{
	if (report->answer->as_json)
		json_shape(report, function, total);
	else
		CTXPROF_TRY(print_shape(report, function, total, err));
	report->shown++;
	return CTXPROF_OK;
}

static enum ctxprof_status rank_contexts(struct report *report, size_t function,
					 struct ctxprof_error *err)
{
	const struct ctxprof_profile *profile = &report->answer->profile;
	struct ctxprof_ranking *hottest = &report->hottest;

	hottest->offered = hottest->floor = hottest->list.count = 0;
	if (!(report->kind & CTXPROF_KIND_CONTEXTUAL))
		return CTXPROF_OK;
	for (size_t i = 0; i < profile->nodes.count; i++) {
		const struct ctxprof_node *node = &profile->nodes.items[i];

		if (ctxprof_node_is_context(node) && node->target == function &&
		    ctxprof_node_sum(profile, node))
			ctxprof_ranking_offer(
				hottest, ctxprof_node_sum(profile, node),
				*ctxprof_node_cells(profile, node), i);
	}
	return ctxprof_ranking_finish(hottest, err);
}

static enum ctxprof_status load(struct report *report, uint64_t guid,
				struct ctxprof_error *err)
{
	struct ctxprof_profile *profile = &report->answer->profile;
	unsigned flags = CTXPROF_LOAD_HASHES;

	if (!(report->kind & CTXPROF_KIND_CONTEXTUAL))
		flags = CTXPROF_LOAD_CHILDREN |
			(report->have_annex ? 0 : CTXPROF_LOAD_ANNEX);
	ctxprof_summary_release(&report->summary);
	ctxprof_profile_clear(profile);
	CTXPROF_TRY(ctxprof_view_load_function(report->answer->scope.view, guid,
					       flags, profile, err));
	if (!report->have_annex) {
		report->annex = profile->annex;
		report->have_annex = true;
		profile->annex = NULL;
	}
	CTXPROF_TRY(ctxprof_profile_unify(profile, err));
	CTXPROF_TRY(ctxprof_summary_init(&report->summary, profile, err));
	ctxprof_summary_diverge(&report->summary, profile);
	return CTXPROF_OK;
}

static enum ctxprof_status show_function(struct report *report, uint64_t guid,
					 struct ctxprof_error *err)
{
	struct ctxprof_answer *answer = report->answer;
	const struct settings *settings = answer->call->settings;
	const struct ctxprof_profile *profile = &answer->profile;
	const struct ctxprof_total *totals;
	enum ctxprof_status status;
	size_t count;

	CTXPROF_TRY(load(report, guid, err));
	status = ctxprof_scope_lookup(
		&answer->scope, guid,
		settings->hash.given ? &settings->hash.value : NULL, &totals,
		&count, err);
	/* A memory profile may know a function that has no counters. */
	if (status == CTXPROF_NOT_FOUND &&
	    ctxprof_memprof_knows(report->annex, guid))
		return show_shape(report,
				  &(struct ctxprof_function){ .guid = guid },
				  &(struct ctxprof_function_summary){
					  .node = CTXPROF_NONE },
				  err);
	CTXPROF_TRY(status);

	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct ctxprof_function *shape =
			&profile->functions.items[i];
		bool wanted = false;

		for (size_t j = 0; j < count; j++)
			wanted |= ctxprof_function_alike(shape,
							 &totals[j].function);
		if (!wanted || !report->summary.functions[i].counters)
			continue;
		CTXPROF_TRY(rank_contexts(report, i, err));
		CTXPROF_TRY(show_shape(report, shape,
				       &report->summary.functions[i], err));
	}
	return CTXPROF_OK;
}

/* One function that is missing fails the answer; among many it is a remark. */
static enum ctxprof_status show_all(struct report *report,
				    const ctxprof_guids *guids,
				    struct ctxprof_error *err)
{
	struct ctxprof_answer *answer = report->answer;
	enum ctxprof_status missing = CTXPROF_OK;

	if (answer->as_json) {
		ctxprof_json_object(&answer->json, NULL);
		ctxprof_json_array(&answer->json, "functions");
	}
	ctxprof_array_each(guid, guids) {
		const enum ctxprof_status status =
			show_function(report, *guid, err);

		if (!status)
			continue;
		if (guids->count == 1 || !answer->local ||
		    (status != CTXPROF_NOT_FOUND && status != CTXPROF_MISMATCH))
			return status;
		ctxprof_say("%s", err->message);
		missing = ctxprof_fail_quietly(err, status);
	}
	if (answer->as_json) {
		ctxprof_json_end_array(&answer->json);
		ctxprof_json_end_object(&answer->json);
	}
	answer->complete = true;
	return missing ? ctxprof_fail_quietly(err, missing) : CTXPROF_OK;
}

static enum ctxprof_status function(struct ctxprof_answer *answer,
				    struct ctxprof_error *err)
{
	struct report report = {
		.answer = answer,
		.hottest.limit = ctxprof_answer_limit(answer, 10),
	};
	ctxprof_guids guids = { 0 };
	enum ctxprof_status status =
		ctxprof_answer_functions(answer, &guids, err);

	report.kind = answer->scope.kind;
	if (!status)
		status = show_all(&report, &guids, err);
	ctxprof_summary_release(&report.summary);
	ctxprof_annex_free(report.annex);
	free(report.hottest.list.items);
	free(guids.items);
	return status;
}

const struct ctxprof_question ctxprof_ask_function = {
	.verb = {
		.name = "function",
		.operands = "[NAME|GUID...]",
		.max_operands = CTXPROF_MANY,
		.summary = "show a function's totals and hottest contexts",
		.details = "With --guid or --name the verb may be left out.\n",
		.groups = { { ctxprof_function_options, 0 }, { options, 0 },
			    { ctxprof_limit_options, 0 }, CTXPROF_ASK_GROUPS },
		.settings_size = sizeof(struct settings),
		.run = ctxprof_question_run,
	},
	.answer = function,
};
