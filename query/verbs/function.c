/* function, or --guid and --name: totals, and then the hottest contexts. */
#include "query/render/ordinary.h"
#include "query/summary.h"

#include <inttypes.h>
#include <stdlib.h>

struct function_settings {
	struct query_ask ask;
	struct query_maybe hash;
};

static const struct cli_option options[] = {
	{ "hash", "HASH", "only the shape with this structural hash",
	  query_option_maybe,
	  .offset = offsetof(struct function_settings, hash) },
	{ 0 },
};

struct report {
	struct query_answer *answer;
	uint32_t kind;
	size_t shown;

	/* The function at hand: its slice is the answer's profile. */
	struct query_summary summary;
	struct query_ranking hottest;

	/* Where memory profiles are; loaded with the first function. */
	struct metadata *metadata;
	bool have_metadata;
};

static const char *const marks[] = {
	[MARK_WARM] = "warm",
	[MARK_HOT] = "hot",
};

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

		json_begin_object(json, NULL);
		query_json_path(json, &answer->namer, profile,
				(uint32_t)rank->position);
		json_put_count(json, "entries", counters[0]);
		json_put_count(json, "sum", rank->key);
		json_put_real(json, "share", query_percent(rank->key, sum));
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
			   total->counters ? total->counters[0] : 0);
	json_put_count(json, "sum", total->sum);
	json_put_counts(json, "counters", total->counters, function->counters);
	json_put_real(json, "divergence", total->divergence);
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
	uint64_t hash;

	if (report->shown)
		fputc('\n', out);
	screen_title(&answer->screen, span_of(display));
	if (symbol.text && strcmp(symbol.text, display)) {
		fprintf(out, LABEL, "symbol");
		cli_print_text(out, symbol);
		fputc('\n', out);
	}
	fprintf(out, LABEL "0x%016" PRIx64 " (%" PRIu64 ")\n", "guid",
		function->guid, function->guid);
	if (function->counters && function_hash(function, report->kind, &hash))
		fprintf(out, LABEL "0x%016" PRIx64 "\n", "hash", hash);
	if (function->mark)
		fprintf(out, LABEL "%s\n", "marked", marks[function->mark]);
}

static enum ctxprof_status
print_contexts(struct report *report,
	       const struct query_function_summary *total,
	       struct ctxprof_error *err)
{
	struct query_answer *answer = report->answer;
	struct grid grid = { .headings = { "    SHARE", "ENTRIES", "SUM",
					   "CONTEXT" } };
	char count[CLI_COUNT_TEXT];

	fprintf(answer->screen.out, LABEL "%s\n" LABEL "%.2f%%\n\n", "contexts",
		cli_format_count(count, report->hottest.offered), "divergence",
		total->divergence);
	array_each(rank, &report->hottest.list) {
		grid_percent(&grid, query_percent(rank->key, total->sum));
		grid_count(&grid, rank->second);
		grid_count(&grid, rank->key);
		query_grid_end_path(&grid, &answer->namer, &answer->profile,
				    (uint32_t)rank->position);
	}
	TRY(grid_print(&grid, &answer->screen, err));
	query_answer_rest(answer, report->hottest.page,
			  report->hottest.offered);
	return CTXPROF_OK;
}

static enum ctxprof_status
print_shape(struct report *report, const struct function *function,
	    const struct query_function_summary *total,
	    struct ctxprof_error *err)
{
	struct query_answer *answer = report->answer;
	FILE *out = answer->screen.out;
	char count[CLI_COUNT_TEXT];

	print_identity(report, function);
	if (total->counters) {
		if (kind_has_entries(report->kind))
			fprintf(out, LABEL "%s\n", "entries",
				cli_format_count(count, *total->counters));
		fprintf(out, LABEL "%s\n", "sum",
			cli_format_count(count, total->sum));
		print_counters(&answer->screen, total->counters,
			       function->counters);
	}
	if (report->kind & KIND_CONTEXTUAL)
		return print_contexts(report, total, err);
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
	return CTXPROF_OK;
}

static enum ctxprof_status rank_contexts(struct report *report, size_t function,
					 struct ctxprof_error *err)
{
	const struct profile *profile = &report->answer->profile;
	struct query_ranking *hottest = &report->hottest;

	hottest->offered = hottest->floor = hottest->list.count = 0;
	if (!(report->kind & KIND_CONTEXTUAL))
		return CTXPROF_OK;
	for (size_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];

		if (node_is_context(node) && node->target == function &&
		    query_node_sum(profile, node))
			query_ranking_offer(hottest,
					    query_node_sum(profile, node),
					    *node_cells(profile, node), i);
	}
	return query_ranking_finish(hottest, err);
}

static enum ctxprof_status load(struct report *report, uint64_t guid,
				struct ctxprof_error *err)
{
	struct profile *profile = &report->answer->profile;
	unsigned flags = DB_LOAD_HASHES;

	if (!(report->kind & KIND_CONTEXTUAL))
		flags = DB_LOAD_CHILDREN |
			(report->have_metadata ? 0 : DB_LOAD_METADATA);
	query_summary_release(&report->summary);
	profile_clear(profile);
	TRY(db_view_load_function(report->answer->scope.view, guid, flags,
				  profile, err));
	if (!report->have_metadata) {
		report->metadata = profile->metadata;
		report->have_metadata = true;
		profile->metadata = NULL;
	}
	TRY(profile_unify(profile, err));
	TRY(query_summary_init(&report->summary, profile, err));
	query_summary_diverge(&report->summary, profile);
	return CTXPROF_OK;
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
	/* A memory profile may know a function that has no counters. */
	if (status == CTXPROF_NOT_FOUND &&
	    render_memprof_knows(report->metadata, guid))
		return show_shape(
			report, &(struct function){ .guid = guid },
			&(struct query_function_summary){ .node = NO_INDEX },
			err);
	TRY(status);

	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct function *shape = &profile->functions.items[i];
		bool wanted = false;

		for (size_t j = 0; j < count; j++)
			wanted |= function_alike(shape, &totals[j].function);
		if (!wanted || !report->summary.functions[i].counters)
			continue;
		TRY(rank_contexts(report, i, err));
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
	struct report report = {
		.answer = answer,
		.hottest.page = query_answer_page(answer, 10, 0),
	};
	query_guids guids = { 0 };
	enum ctxprof_status status =
		query_answer_functions(answer, &guids, err);

	report.kind = answer->scope.kind;
	if (!status)
		status = show_all(&report, &guids, err);
	query_summary_release(&report.summary);
	metadata_free(report.metadata);
	free(report.hottest.list.items);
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
