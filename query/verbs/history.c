/* history: what one function did in each window of each build. */
#include "query/answer.h"
#include "query/csir.h"
#include "query/inlined.h"

#include "base/clock.h"

#include <stdlib.h>

/* One window of one series. Those with the same time and build make a row. */
struct history_window {
	struct window window;
	const struct db_stored_series *series;
};

struct history_row {
	struct window window;
	const char *build;
	uint64_t profiles, entries, root_entries;
	struct query_weight work;
};

struct history_report {
	struct query_answer *answer;
	uint64_t guid;
	enum query_measure measure;
	struct key_map
		hosts; /* the function, and those that it is inlined in */
	ARRAY(struct history_window) windows;
	ARRAY(const struct db_stored_series *) series; /* of the row at hand */
	ARRAY(struct history_row) rows;
	uint64_t row_count;
};

static int compare_rows(const struct history_window *a,
			const struct history_window *b)
{
	return COMPARE(a->window.start, b->window.start) ?: COMPARE(a->window.length, b->window.length)
		?: strcmp(a->series->series.build, b->series->series.build);
}

static int compare_windows(const void *left, const void *right)
{
	const struct history_window *a = left, *b = right;

	return compare_rows(a, b) ?: COMPARE(a->series->id, b->series->id);
}

/* Other programs have no history of this function, not one of zeros. */
static enum ctxprof_status has_function(struct history_report *history,
					const struct db_stored_series *series,
					bool *has, struct ctxprof_error *err)
{
	struct scope *scope = &history->answer->scope;
	struct scope one = { .snapshot = scope->snapshot,
			     .series = { &series, 1 } };
	const struct db_selection selection = { &series, 1,
						.module = scope->module };
	const struct db_total *totals;
	enum ctxprof_status status;
	size_t count = 0;

	TRY(db_view_open(&one.view, scope->snapshot, &selection, err));
	status = db_view_lookup(one.view, history->guid, &totals, &count, err);
	*has = count;
	if (!status && !count)
		status = scope_defines(&one, history->guid, has, err);
	db_view_close(one.view);
	free(one.modules.items);
	return status;
}

static enum ctxprof_status list_windows(struct history_report *history,
					struct ctxprof_error *err)
{
	const struct query_answer *answer = history->answer;
	const struct db_series_list *list = &answer->scope.series;
	enum ctxprof_status status = CTXPROF_OK;
	db_sums sums = { 0 };

	for (size_t i = 0; !status && i < list->count; i++) {
		bool has;

		sums.count = 0;
		status = has_function(history, list->items[i], &has, err);
		if (!status && has)
			status = db_snapshot_windows(
				answer->snapshot, list->items[i],
				answer->ask->selector.period, &sums, err);
		array_each(sum, &sums)
			if (!array_push(&history->windows,
					(struct history_window){
						sum->window, list->items[i] }))
				status = fail_nomem(err);
	}
	free(sums.items);
	if (history->windows.count)
		qsort(history->windows.items, history->windows.count,
		      sizeof(struct history_window), compare_windows);
	return status;
}

/* The roots are those above the function. They came only as paths, uncounted.
 */
static enum ctxprof_status count_roots(struct db_view *view,
				       const struct profile *profile,
				       struct history_row *row,
				       struct ctxprof_error *err)
{
	uint64_t last = 0;

	each_child(top, profile, NO_INDEX) {
		const struct node *root = &profile->nodes.items[top];
		const struct db_total *totals;
		size_t count;

		if (root->kind != NODE_ROOT || node_guid(profile, root) == last)
			continue;
		last = node_guid(profile, root);
		TRY(db_view_lookup(view, last, &totals, &count, err));
		for (size_t i = 0; i < count; i++)
			counts_add(&row->root_entries, totals[i].counters, 1);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status count_row(struct history_report *history,
				     struct db_view *view,
				     struct history_row *row,
				     struct ctxprof_error *err)
{
	struct query_answer *answer = history->answer;
	struct profile *profile = &answer->profile;
	struct query_inlined inlined = { 0 };
	enum ctxprof_status status = CTXPROF_OK;
	bool *outermost;

	row->profiles = db_view_stats(view)->profiles;
	if (history->hosts.entries.count > 1) {
		status = query_load_set(view, &history->hosts, 0, profile, err)
			?: query_count_inlined(&answer->maps, profile, history->guid, &inlined, err)
			?: count_roots(view, profile, row, err);
		free(inlined.hosts.items);
		TRY(status);
		row->entries = inlined.entries;
		row->work.own[QUERY_COST] = row->work.all[QUERY_COST] =
			inlined.cost;
	}
	profile_clear(profile);
	TRY(db_view_load_function(view, history->guid,
				  DB_LOAD_SUBTREES | DB_LOAD_HASHES, profile,
				  err));
	if (!row->root_entries)
		TRY(count_roots(view, profile, row, err));
	query_keep_csir(profile, false);
	TRY(query_weigh(&answer->maps, profile, &answer->weights, err));
	outermost = query_outermost(profile);
	if (!outermost)
		return fail_nomem(err);
	for (size_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];

		if (!node_is_context(node) ||
		    node_guid(profile, node) != history->guid)
			continue;
		counts_add(&row->entries, node_cells(profile, node), 1);
		query_weight_add(&row->work, &answer->weights[i], outermost[i]);
	}
	free(outermost);
	return CTXPROF_OK;
}

static enum ctxprof_status add_row(struct history_report *history,
				   struct window window,
				   struct ctxprof_error *err)
{
	const struct query_answer *answer = history->answer;
	const struct db_selection selection = {
		.series = history->series.items,
		.count = history->series.count,
		.period = { .since = window.start,
			    .until = window.start + window.length },
		.module = answer->scope.module,
	};
	struct history_row row = {
		.window = window,
		.build = history->series.items[0]->series.build
	};
	struct db_view *view;
	enum ctxprof_status status;

	TRY(db_view_open(&view, answer->snapshot, &selection, err));
	status = count_row(history, view, &row, err);
	db_view_close(view);
	return status
		       ?: array_push(&history->rows, row) ? CTXPROF_OK
							  : fail_nomem(err);
}

/* The page counts from the newest row, so `rows` ends in reverse. */
static enum ctxprof_status count_rows(struct history_report *history,
				      struct query_page page,
				      struct ctxprof_error *err)
{
	for (size_t i = history->windows.count; i--;) {
		const struct history_window *window =
			&history->windows.items[i];

		if (!array_push(&history->series, window->series))
			return fail_nomem(err);
		if (i && !compare_rows(window, window - 1))
			continue;
		if (query_page_has(page, history->row_count++))
			TRY(add_row(history, window->window, err));
		history->series.count = 0;
	}
	return CTXPROF_OK;
}

static void json_per_root(struct json_writer *json, const char *key,
			  const struct history_row *row, uint64_t count)
{
	if (row->root_entries)
		json_put_real(json, key,
			      (double)count / (double)row->root_entries);
	else
		json_put_null(json, key);
}

static void json_history(const struct history_report *history)
{
	struct query_answer *answer = history->answer;
	struct json_writer *json = &answer->json;

	json_begin_object(json, NULL);
	query_json_function(json, &answer->namer, history->guid);
	query_json_measure(json, history->measure);
	json_put_count(json, "window_count", history->row_count);
	json_begin_array(json, "windows");
	for (size_t i = history->rows.count; i--;) {
		const struct history_row *row = &history->rows.items[i];

		json_begin_object(json, NULL);
		json_put_time(json, "start", row->window.start);
		json_put_count(json, "seconds", row->window.length / SECOND);
		json_put_text(json, "build", row->build);
		json_put_count(json, "profiles", row->profiles);
		query_json_entries(json, answer->scope.kind, row->entries);
		json_put_count(json, "sum", row->work.own[QUERY_SUM]);
		query_json_cost(json, history->measure,
				row->work.own[QUERY_COST]);
		json_put_count(json, "weight", row->work.all[history->measure]);
		json_put_count(json, "root_entries", row->root_entries);
		json_per_root(json, "entries_per_root", row, row->entries);
		json_per_root(json, "weight_per_root", row,
			      row->work.all[history->measure]);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static enum ctxprof_status print_history(const struct history_report *history,
					 struct query_page page,
					 struct ctxprof_error *err)
{
	struct query_answer *answer = history->answer;
	const bool contextual = answer->scope.kind & KIND_CONTEXTUAL;
	struct grid grid = {
		.headings = { "<WINDOW (UTC)", "ENTRIES",
			      history->measure == QUERY_COST ? "COST" : "SUM",
			      "WEIGHT", "ENTRIES/ROOT", "WEIGHT/ROOT", "BUILD" }
	};

	screen_title(&answer->screen,
		     span_of(query_namer_get(&answer->namer, history->guid,
					     QUERY_NAME_DISPLAY)));
	for (size_t i = history->rows.count; i--;) {
		const struct history_row *row = &history->rows.items[i];
		char time[TIME_TEXT], build[13];

		format_time(time, row->window.start);
		time[strlen(row->window.length < DAY ? "2027-01-02T15:04"
						     : "2027-01-02")] = '\0';
		snprintf(build, sizeof(build), "%s", row->build);
		grid_text(&grid, time);
		query_grid_entries(&grid, answer->scope.kind, row->entries);
		grid_count(&grid, row->work.own[history->measure]);
		if (contextual)
			grid_count(&grid, row->work.all[history->measure]);
		else
			grid_text(&grid, "");
		query_grid_ratio(&grid, row->entries, row->root_entries);
		query_grid_ratio(&grid, row->work.all[history->measure],
				 row->root_entries);
		grid_end_row(&grid, *row->build ? row->build : NO_BUILD, build);
	}
	TRY(grid_print(&grid, &answer->screen, err));
	query_answer_rest(answer, page, history->row_count);
	return CTXPROF_OK;
}

static enum ctxprof_status show(struct history_report *history,
				struct ctxprof_error *err)
{
	struct query_answer *answer = history->answer;
	const struct query_page page = query_answer_page(answer, 48, 0);
	struct key_map wanted = { 0 };

	TRY(query_answer_function(answer, &history->guid, err));
	history->measure = query_best_measure(&answer->maps);
	if (query_maps_expect(
		    &answer->maps,
		    key_map_put(&wanted, history->guid, 0) &&
			    key_map_put(&history->hosts, history->guid, 0)))
		query_find_hosts(&answer->maps, &wanted, &history->hosts);
	key_map_release(&wanted);
	TRY(list_windows(history, err));
	TRY(count_rows(history, page, err));
	if (!answer->as_json)
		return print_history(history, page, err);
	json_history(history);
	return CTXPROF_OK;
}

static enum ctxprof_status answer_history(struct query_answer *answer,
					  struct ctxprof_error *err)
{
	struct history_report history = { .answer = answer };
	const enum ctxprof_status status = show(&history, err);

	key_map_release(&history.hosts);
	free(history.windows.items);
	free((void *)history.series.items);
	free(history.rows.items);
	return status;
}

const struct query_question query_ask_history = {
	.verb = {
		.name = "history",
		.operands = "[NAME|GUID]",
		.max_operands = 1,
		.summary = "show a function's entries and cost over time and builds",
		.groups = { { query_function_options, 0 },
			    { query_limit_options, 0 }, QUERY_ASK_GROUPS },
		.settings_size = sizeof(struct query_ask),
		.run = query_question_run,
	},
	.answer = answer_history,
};
