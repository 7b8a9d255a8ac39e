/* list: the series of a store, and their windows. */
#include "query/answer.h"

#include "store/base/clock.h"

#include <stdlib.h>

struct settings {
	struct ctxprof_ask ask;
	bool windows;
};

static const struct ctxprof_option options[] = {
	{ "windows", NULL, "list each series' windows too", ctxprof_option_flag,
	  .offset = offsetof(struct settings, windows) },
	{ 0 },
};

/* A series' sum over the windows that were selected. */
static struct ctxprof_sum add_windows(const ctxprof_sums *windows)
{
	struct ctxprof_sum sum = { 0 };

	ctxprof_array_each(window, windows) {
		ctxprof_stats_add(&sum.stats, &window->stats);
		sum.entries = ctxprof_count_add(sum.entries, window->entries);
		sum.bytes += window->bytes;
		if (window->contexts > sum.contexts)
			sum.contexts = window->contexts;
	}
	return sum;
}

static void json_sum(struct ctxprof_json *json, const struct ctxprof_sum *sum)
{
	ctxprof_json_coverage(json, &sum->stats);
	ctxprof_json_count(json, "contexts", sum->contexts);
	ctxprof_json_count(json, "entries", sum->entries);
	ctxprof_json_count(json, "bytes", sum->bytes);
	ctxprof_json_count(json, "folded", sum->stats.folded);
	ctxprof_json_count(json, "spilled", sum->stats.spilled);
	ctxprof_json_bool(json, "saturated", sum->stats.saturated);
}

static void json_series(struct ctxprof_json *json,
			const struct ctxprof_series *series,
			const struct ctxprof_sum *sum,
			const ctxprof_sums *windows)
{
	char kind[CTXPROF_KIND_TEXT], origin[CTXPROF_ID_TEXT];

	ctxprof_json_object(json, NULL);
	ctxprof_json_series(json, series);
	ctxprof_json_text(json, "kind",
			  ctxprof_kind_format(kind, series->kind));
	ctxprof_json_text(json, "origin",
			  ctxprof_id_is_set(&series->origin)
				  ? ctxprof_id_format(origin, &series->origin)
				  : NULL);
	json_sum(json, sum);
	if (windows->count) {
		ctxprof_json_array(json, "windows");
		ctxprof_array_each(window, windows) {
			ctxprof_json_object(json, NULL);
			ctxprof_json_time(json, "start", window->window.start);
			ctxprof_json_count(json, "seconds",
					   window->window.length /
						   CTXPROF_SECOND);
			json_sum(json, window);
			ctxprof_json_end_object(json);
		}
		ctxprof_json_end_array(json);
	}
	ctxprof_json_end_object(json);
}

/* To the minute, and without the date if `before` has the same. */
static const char *short_time(char text[CTXPROF_TIME_TEXT], uint64_t time,
			      uint64_t before)
{
	ctxprof_format_time(text, time);
	text[sizeof("2027-01-02T15:04") - 1] = '\0';
	return before && before / CTXPROF_DAY == time / CTXPROF_DAY
		       ? strchr(text, 'T') + 1
		       : text;
}

static void add_row(struct ctxprof_grid *grid, const struct ctxprof_sum *sum,
		    bool contextual)
{
	const struct ctxprof_stats *stats = &sum->stats;
	char size[CTXPROF_COUNT_TEXT], span[2 * CTXPROF_TIME_TEXT + 16];
	char first[CTXPROF_TIME_TEXT], last[CTXPROF_TIME_TEXT];

	ctxprof_grid_count(grid, stats->profiles);
	ctxprof_grid_count(grid, sum->contexts);
	ctxprof_grid_text(grid, ctxprof_format_bytes(size, sum->bytes));
	if (contextual)
		ctxprof_grid_percent(
			grid, ctxprof_percent(stats->spilled, sum->entries));
	else
		ctxprof_grid_text(grid, "");
	snprintf(span, sizeof(span), "%s to %s%s",
		 short_time(first, stats->first, 0),
		 short_time(last, stats->last, stats->first),
		 stats->saturated ? " (saturated)" : "");
	ctxprof_grid_end_row(grid, span, NULL);
}

/* A heading that selects the series, then its sum and its windows. */
static enum ctxprof_status print_series(struct ctxprof_screen *screen,
					const struct ctxprof_series *series,
					const struct ctxprof_sum *sum,
					const ctxprof_sums *windows,
					struct ctxprof_error *err)
{
	struct ctxprof_grid grid = { .headings = { "  PROFILES", "CONTEXTS",
						   "SIZE", "SPILLED",
						   "TIME (UTC)" } };
	const bool contextual = series->kind & CTXPROF_KIND_CONTEXTUAL;
	const bool rolled_up = ctxprof_id_is_set(&series->origin);
	char kind[CTXPROF_KIND_TEXT], origin[CTXPROF_ID_TEXT], title[2048];

	snprintf(title, sizeof(title), "%s  build %s  %s%s%s%s%s",
		 *series->service ? series->service : "(no service)",
		 *series->build ? series->build : CTXPROF_NO_BUILD,
		 ctxprof_kind_format(kind, series->kind),
		 *series->labels ? "  " : "", series->labels,
		 rolled_up ? "  from store " : "",
		 rolled_up ? ctxprof_id_format(origin, &series->origin) : "");
	ctxprof_screen_title(screen, ctxprof_span_of(title));
	if (!contextual)
		grid.headings[1] = "FUNCTIONS";
	ctxprof_array_each(window, windows)
		add_row(&grid, window, contextual);
	if (!windows->count)
		add_row(&grid, sum, contextual);
	return ctxprof_grid_print(&grid, screen, err);
}

static enum ctxprof_status
show_series(struct ctxprof_answer *answer,
	    const struct ctxprof_stored_series *stored, ctxprof_sums *windows,
	    struct ctxprof_error *err)
{
	const struct settings *settings = answer->call->settings;
	const struct ctxprof_period period = settings->ask.selector.period;
	const bool timed = period.since || period.until;
	struct ctxprof_sum sum;

	windows->count = 0;
	if (timed || settings->windows)
		CTXPROF_TRY(ctxprof_snapshot_windows(answer->snapshot, stored,
						     period, windows, err));
	sum = timed ? add_windows(windows) : stored->total;
	if (!settings->windows)
		windows->count = 0;
	if (!answer->as_json)
		return print_series(&answer->screen, &stored->series, &sum,
				    windows, err);
	json_series(&answer->json, &stored->series, &sum, windows);
	return CTXPROF_OK;
}

static void json_store(struct ctxprof_json *json,
		       const struct ctxprof_db_info *info)
{
	char id[CTXPROF_ID_TEXT];

	ctxprof_json_object(json, "store");
	ctxprof_json_text(json, "id", ctxprof_id_format(id, &info->id));
	ctxprof_json_count(json, "revision", info->revision);
	ctxprof_json_count(json, "bytes", info->file_bytes);
	ctxprof_json_count(json, "rejects", info->rejects);
	ctxprof_json_end_object(json);
}

static void print_store(FILE *out, const struct ctxprof_db_info *info,
			size_t shown)
{
	char size[CTXPROF_COUNT_TEXT], count[CTXPROF_COUNT_TEXT];

	fprintf(out, "%zu", shown);
	if (shown != info->series)
		fprintf(out, " of %s",
			ctxprof_format_count(count, info->series));
	fprintf(out, " series; the store takes %s and has %s reject%s\n",
		ctxprof_format_bytes(size, info->file_bytes),
		ctxprof_format_count(count, info->rejects),
		ctxprof_plural(info->rejects));
}

static enum ctxprof_status list(struct ctxprof_answer *answer,
				struct ctxprof_error *err)
{
	struct ctxprof_series_list *series = &answer->scope.series;
	struct ctxprof_json *json = &answer->json;
	enum ctxprof_status status = CTXPROF_OK;
	const struct ctxprof_db_info *info;
	ctxprof_sums windows = { 0 };

	CTXPROF_TRY(ctxprof_answer_snapshot(answer, err));
	CTXPROF_TRY(ctxprof_select(answer->snapshot, &answer->ask->selector,
				   series, err));
	info = ctxprof_snapshot_info(answer->snapshot);
	if (answer->as_json) {
		ctxprof_json_object(json, NULL);
		json_store(json, info);
		ctxprof_json_array(json, "series");
	}
	for (size_t i = 0; !status && i < series->count; i++) {
		status = show_series(answer, series->items[i], &windows, err);
		if (!answer->as_json)
			fputc('\n', answer->screen.out);
	}
	free(windows.items);
	if (answer->as_json) {
		ctxprof_json_end_array(json);
		ctxprof_json_end_object(json);
	} else {
		print_store(answer->screen.out, info, series->count);
	}
	return status;
}

const struct ctxprof_question ctxprof_ask_list = {
	.verb = {
		.name = "list",
		.summary = "list the series, with their profiles, time and size",
		.groups = { { options, 0 }, CTXPROF_ASK_GROUPS },
		.settings_size = sizeof(struct settings),
		.run = ctxprof_question_run,
	},
	.answer = list,
};
