#include "query/builds.h"

#include "store/db/sources.h"

#include <stdlib.h>
#include <sys/param.h>

static int compare_programs(const struct db_stored_series *a,
			    const struct db_stored_series *b)
{
	return strcmp(a->series.service, b->series.service)
		       ?: strcmp(a->series.build, b->series.build);
}

static int compare_series(const void *left, const void *right)
{
	const struct db_stored_series *a =
		*(const struct db_stored_series *const *)left;
	const struct db_stored_series *b =
		*(const struct db_stored_series *const *)right;

	return compare_programs(a, b)
		       ?: COMPARE(a->total.stats.first, b->total.stats.first);
}

static bool is_program(const struct series *series, uint64_t module)
{
	char text[MODULE_TEXT];

	return !module || !strncmp(series->build, module_format(text, module),
				   MODULE_TEXT - 1);
}

/* The libraries of the program at hand are those from `first` on. */
static bool note_library(struct query_builds *builds, size_t first,
			 struct query_build seen)
{
	for (size_t i = first; i < builds->list.count; i++) {
		struct query_build *known = &builds->list.items[i];

		if (known->library == seen.library) {
			known->first_seen =
				MIN(known->first_seen, seen.first_seen);
			return true;
		}
	}
	return is_program(seen.series, seen.library) ||
	       array_push(&builds->list, seen);
}

/* Windows are searched only until every module of the series has turned up. */
static enum ctxprof_status add_libraries(struct query_builds *builds,
					 size_t first,
					 struct db_snapshot *snapshot,
					 const struct db_stored_series *stored,
					 struct ctxprof_error *err)
{
	keyed_array wanted = { 0 }, found = { 0 };
	db_sums windows = { 0 };
	enum ctxprof_status status = scope_series_modules(
		snapshot, stored, (struct db_period){ 0 }, &wanted, err);

	if (!status && wanted.count > 1)
		status = db_snapshot_windows(snapshot, stored,
					     (struct db_period){ 0 }, &windows,
					     err);
	for (size_t i = 0;
	     !status && i < windows.count && found.count < wanted.count; i++) {
		const struct window window = windows.items[i].window;
		const struct db_period period = { .since = window.start,
						  .until = window.start +
							   window.length };
		size_t known = found.count;

		status = scope_series_modules(snapshot, stored, period, &found,
					      err);
		for (; !status && known < found.count; known++)
			if (!note_library(
				    builds, first,
				    (struct query_build){
					    &stored->series,
					    found.items[known].key,
					    windows.items[i].stats.first }))
				status = fail_nomem(err);
		if (!status && !keys_sort_unique(&found))
			status = fail_nomem(err);
	}
	free(wanted.items);
	free(found.items);
	free(windows.items);
	return status;
}

/* `series` are sorted, and the program's start at `first`. */
static enum ctxprof_status add_program(struct query_builds *builds,
				       struct db_snapshot *snapshot,
				       const struct db_series_list *series,
				       size_t first, struct ctxprof_error *err)
{
	const struct db_stored_series *oldest = series->items[first];
	const size_t libraries = builds->list.count + 1;

	if (!array_push(&builds->list,
			(struct query_build){ &oldest->series, 0,
					      oldest->total.stats.first }))
		return fail_nomem(err);
	for (size_t i = first;
	     i < series->count && !compare_programs(oldest, series->items[i]);
	     i++)
		if (series->items[i]->series.kind & KIND_CONTEXTUAL &&
		    db_snapshot_has_modules(snapshot))
			TRY(add_libraries(builds, libraries, snapshot,
					  series->items[i], err));
	return CTXPROF_OK;
}

enum ctxprof_status query_list_builds(struct query_builds *builds,
				      struct db_snapshot *snapshot,
				      const struct db_series_list *series,
				      struct query_page page,
				      struct ctxprof_error *err)
{
	const struct db_series_list sorted = {
		(const struct db_stored_series **)calloc(series->count + 1,
							 sizeof(void *)),
		series->count
	};
	struct query_ranking oldest = { .page = page };
	enum ctxprof_status status;

	if (!sorted.items)
		return fail_nomem(err);
	for (size_t i = 0; i < series->count; i++)
		sorted.items[i] = series->items[i];
	qsort((void *)sorted.items, sorted.count, sizeof(void *),
	      compare_series);
	for (size_t i = 0; i < sorted.count; i++)
		if (!i ||
		    compare_programs(sorted.items[i - 1], sorted.items[i]))
			query_ranking_offer(&oldest,
					    ~sorted.items[i]->total.stats.first,
					    0, i);
	builds->programs = oldest.offered;
	status = query_ranking_finish(&oldest, err);
	for (size_t i = 0; !status && i < oldest.list.count; i++)
		status = add_program(builds, snapshot, &sorted,
				     oldest.list.items[i].position, err);
	free(oldest.list.items);
	free((void *)sorted.items);
	return status;
}
