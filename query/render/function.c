#include "query/render/function.h"

#include "query/render/inlined.h"
#include "query/render/ordinary.h"

#include <inttypes.h>

static const char *const marks[] = {
	[MARK_WARM] = "warm",
	[MARK_HOT] = "hot",
};

/* Whether its counters, its marks and its inlined copies all say so. */
static bool never_ran(const struct function_report *report,
		      const struct function *function,
		      const struct query_function_summary *total)
{
	return !total->sum && !function->mark && !report->inlined.hosts.count &&
	       !report->uncounted &&
	       !render_memprof_knows(report->metadata, function->guid);
}

static void json_contexts(struct function_report *report, uint64_t sum)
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

static void json_shape(struct function_report *report,
		       const struct function *function,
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

static void print_identity(struct function_report *report,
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
print_contexts(struct function_report *report,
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
static void print_absence(struct function_report *report)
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
print_shape(struct function_report *report, const struct function *function,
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

enum ctxprof_status render_function(struct function_report *report,
				    const struct function *function,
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
