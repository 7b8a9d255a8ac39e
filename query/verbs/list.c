/* list: the series of a store, and their windows. */
#include "query/answer.h"

#include "base/clock.h"
#include "query/builds.h"

#include <stdlib.h>

struct list_settings {
	struct query_ask ask;
	bool windows;
};

static const struct cli_option options[] = {
	{ "windows", NULL, "list each series' windows too", cli_option_flag,
	  .offset = offsetof(struct list_settings, windows) },
	{ 0 },
};

/* A series' sum over the windows that were selected. */
static struct db_sum add_windows(const db_sums *windows)
{
	struct db_sum sum = { 0 };

	array_each(window, windows) {
		stats_add(&sum.stats, &window->stats);
		sum.entries = count_add(sum.entries, window->entries);
		sum.bytes += window->bytes;
		if (window->contexts > sum.contexts)
			sum.contexts = window->contexts;
	}
	return sum;
}

static void json_sum(struct json_writer *json, const struct db_sum *sum)
{
	query_json_coverage(json, &sum->stats);
	json_put_count(json, "contexts", sum->contexts);
	json_put_count(json, "entries", sum->entries);
	json_put_count(json, "bytes", sum->bytes);
	json_put_count(json, "folded", sum->stats.folded);
	json_put_count(json, "spilled", sum->stats.spilled);
	json_put_bool(json, "saturated", sum->stats.saturated);
}

static void json_series(struct json_writer *json,
			const struct db_stored_series *stored,
			const struct db_sum *sum, const db_sums *windows)
{
	const struct series *series = &stored->series;
	char kind[KIND_TEXT], origin[ID_TEXT];

	json_begin_object(json, NULL);
	json_put_count(json, "id", stored->id);
	query_json_series(json, series);
	json_put_text(json, "kind", kind_format(kind, series->kind));
	json_put_text(json, "origin",
		      id_is_set(&series->origin)
			      ? id_format(origin, &series->origin)
			      : NULL);
	json_sum(json, sum);
	if (windows->count) {
		json_begin_array(json, "windows");
		array_each(window, windows) {
			json_begin_object(json, NULL);
			json_put_time(json, "start", window->window.start);
			json_put_count(json, "seconds",
				       window->window.length / SECOND);
			json_sum(json, window);
			json_end_object(json);
		}
		json_end_array(json);
	}
	json_end_object(json);
}

/* To the minute, and without the date if `before` has the same. */
static const char *short_time(char text[TIME_TEXT], uint64_t time,
			      uint64_t before)
{
	format_time(text, time);
	text[sizeof("2027-01-02T15:04") - 1] = '\0';
	return before && before / DAY == time / DAY ? strchr(text, 'T') + 1
						    : text;
}

static void add_row(struct grid *grid, const struct db_sum *sum,
		    bool contextual)
{
	const struct stats *stats = &sum->stats;
	char size[CLI_COUNT_TEXT], span[2 * TIME_TEXT + 16];
	char first[TIME_TEXT], last[TIME_TEXT];

	grid_count(grid, stats->profiles);
	grid_count(grid, sum->contexts);
	grid_text(grid, cli_format_bytes(size, sum->bytes));
	if (contextual)
		grid_percent(grid, query_percent(stats->spilled, sum->entries));
	else
		grid_text(grid, "");
	snprintf(span, sizeof(span), "%s to %s%s",
		 short_time(first, stats->first, 0),
		 short_time(last, stats->last, stats->first),
		 stats->saturated ? " (saturated)" : "");
	grid_end_row(grid, span, NULL);
}

/* A heading that selects the series, then its sum and its windows. */
static enum ctxprof_status print_series(struct screen *screen,
					const struct series *series,
					const struct db_sum *sum,
					const db_sums *windows,
					struct ctxprof_error *err)
{
	struct grid grid = { .headings = { "  PROFILES", "CONTEXTS", "SIZE",
					   "SPILLED", "TIME (UTC)" } };
	const bool contextual = series->kind & KIND_CONTEXTUAL;
	const bool rolled_up = id_is_set(&series->origin);
	char kind[KIND_TEXT], origin[ID_TEXT], title[2048];

	snprintf(title, sizeof(title), "%s  build %s  %s%s%s%s%s",
		 *series->service ? series->service : "(no service)",
		 *series->build ? series->build : NO_BUILD,
		 kind_format(kind, series->kind), *series->labels ? "  " : "",
		 series->labels, rolled_up ? "  from store " : "",
		 rolled_up ? id_format(origin, &series->origin) : "");
	screen_title(screen, span_of(title));
	if (!contextual)
		grid.headings[1] = "FUNCTIONS";
	array_each(window, windows)
		add_row(&grid, window, contextual);
	if (!windows->count)
		add_row(&grid, sum, contextual);
	return grid_print(&grid, screen, err);
}

static enum ctxprof_status show_series(struct query_answer *answer,
				       const struct db_stored_series *stored,
				       db_sums *windows,
				       struct ctxprof_error *err)
{
	const struct list_settings *settings = answer->call->settings;
	const struct db_period period = settings->ask.selector.period;
	const bool timed = period.since || period.until;
	struct db_sum sum;

	windows->count = 0;
	if (timed || settings->windows)
		TRY(db_snapshot_windows(answer->snapshot, stored, period,
					windows, err));
	sum = timed ? add_windows(windows) : stored->total;
	if (!settings->windows)
		windows->count = 0;
	if (!answer->as_json)
		return print_series(&answer->screen, &stored->series, &sum,
				    windows, err);
	json_series(&answer->json, stored, &sum, windows);
	return CTXPROF_OK;
}

static void json_store(struct json_writer *json, const struct db_info *info)
{
	char id[ID_TEXT];

	json_begin_object(json, "store");
	json_put_text(json, "id", id_format(id, &info->id));
	json_put_count(json, "revision", info->revision);
	json_put_count(json, "bytes", info->file_bytes);
	json_put_count(json, "rejects", info->rejects);
	json_end_object(json);
}

static void print_store(FILE *out, const struct db_info *info, size_t shown)
{
	char size[CLI_COUNT_TEXT], count[CLI_COUNT_TEXT];

	fprintf(out, "%zu", shown);
	if (shown != info->series)
		fprintf(out, " of %s", cli_format_count(count, info->series));
	fprintf(out, " series; the store takes %s and has %s reject%s\n",
		cli_format_bytes(size, info->file_bytes),
		cli_format_count(count, info->rejects),
		cli_plural(info->rejects));
}

static void json_builds(struct json_writer *json,
			const struct query_builds *builds)
{
	char id[MODULE_TEXT];

	json_put_count(json, "build_count", builds->programs);
	json_begin_array(json, "builds");
	array_each(build, &builds->list) {
		json_begin_object(json, NULL);
		json_put_text(json, "service", build->series->service);
		json_put_text(json, "build",
			      build->library ? module_format(id, build->library)
					     : build->series->build);
		json_put_text(json, "library_of",
			      build->library ? build->series->build : NULL);
		json_put_time(json, "first_seen", build->first_seen);
		json_end_object(json);
	}
	json_end_array(json);
}

static enum ctxprof_status print_builds(struct screen *screen,
					const struct query_builds *builds,
					struct ctxprof_error *err)
{
	struct grid grid = { .headings = { "<FIRST SEEN", "<SERVICE",
					   "BUILD" } };

	array_each(build, &builds->list) {
		char time[TIME_TEXT], id[MODULE_TEXT], text[MODULE_TEXT + 32];

		snprintf(text, sizeof(text), "  %s (shared library)",
			 module_format(id, build->library));
		grid_text(&grid, short_time(time, build->first_seen, 0));
		grid_text(&grid, build->series->service);
		grid_end_row(&grid,
			     build->library	     ? text
			     : *build->series->build ? build->series->build
						     : NO_BUILD,
			     NULL);
	}
	TRY(grid_print(&grid, screen, err));
	fputs(builds->list.count ? "\n" : "", screen->out);
	return CTXPROF_OK;
}

static enum ctxprof_status list(struct query_answer *answer,
				struct ctxprof_error *err)
{
	const struct query_page page = query_answer_page(answer, 0, 0);
	struct db_series_list *series = &answer->scope.series;
	struct json_writer *json = &answer->json;
	enum ctxprof_status status = CTXPROF_OK;
	const struct db_info *info;
	struct query_builds builds = { 0 };
	db_sums windows = { 0 };

	TRY(query_answer_snapshot(answer, err));
	TRY(scope_select(answer->snapshot, &answer->ask->selector, series,
			 err));
	info = db_snapshot_info(answer->snapshot);
	if (answer->as_json) {
		json_begin_object(json, NULL);
		json_store(json, info);
		json_put_count(json, "series_count", series->count);
		json_begin_array(json, "series");
	}
	for (size_t i = 0; !status && i < series->count; i++) {
		if (!query_page_has(page, i))
			continue;
		status = show_series(answer, series->items[i], &windows, err);
		if (!answer->as_json)
			fputc('\n', answer->screen.out);
	}
	free(windows.items);
	status = status
			 ?: query_list_builds(&builds, answer->snapshot, series,
					      page, err);
	if (answer->as_json) {
		json_end_array(json);
		json_builds(json, &builds);
		json_end_object(json);
	} else {
		query_answer_rest(answer, page, series->count);
		status = status ?: print_builds(&answer->screen, &builds, err);
		print_store(answer->screen.out, info, series->count);
	}
	free(builds.list.items);
	return status;
}

const struct query_question query_ask_list = {
	.verb = {
		.name = "list",
		.summary = "list the series, and when each build was first seen",
		.groups = { { options, 0 }, { query_limit_options, 0 },
			    QUERY_ASK_GROUPS },
		.settings_size = sizeof(struct list_settings),
		.run = query_question_run,
	},
	.answer = list,
};
