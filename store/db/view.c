/* Finding the sums that a selection covers. */
#include "store/db/reader.h"

#include <math.h>
#include <stdlib.h>

static enum ctxprof_status find_part(struct db_view *view,
				     const struct db_stored_series *stored,
				     struct db_part **out,
				     struct ctxprof_error *err)
{
	struct db_records *records = &view->snapshot->records;
	struct db_part part = { .records = records };
	struct db_key key;

	/* Series come in order, so it is usually the last or a new one. */
	for (size_t i = view->parts.count; i--;) {
		*out = &view->parts.items[i];
		if ((*out)->header.id == stored->dictionary)
			return CTXPROF_OK;
	}
	key = db_dictionary_key(&stored->series);
	TRY(db_record_read(records, &key, &part.header, sizeof(part.header),
			   NULL, err));
	if (!array_push(&view->parts, part))
		return fail_nomem(err);
	*out = &view->parts.items[view->parts.count - 1];
	return CTXPROF_OK;
}

static enum ctxprof_status add_source(struct db_view *view,
				      const struct db_stored_series *stored,
				      const struct db_sum *sum,
				      struct ctxprof_error *err)
{
	struct db_source source = {
		.counts = db_own_counts(stored->id, sum),
		.end = sum->window.start + sum->window.length,
		.share = 1,
	};
	struct db_part *part;

	TRY(find_part(view, stored, &part, err));
	if (sum->form && !array_push(&part->sources, source))
		return fail_nomem(err);
	source.counts = db_open_counts(stored->id, sum);
	source.in_total = sum->form;
	if (sum->open && !array_push(&part->sources, source))
		return fail_nomem(err);
	stats_add(&view->stats, &sum->stats);
	return CTXPROF_OK;
}

/* The total stands in for the windows whenever all of them are wanted whole. */
static enum ctxprof_status add_series(struct db_view *view,
				      const struct db_stored_series *stored,
				      const struct db_selection *selection,
				      struct ctxprof_error *err)
{
	const struct db_period period = selection->period;
	enum ctxprof_status status;
	db_sums windows = { 0 };
	uint64_t profiles = 0;

	if (!period.since && !period.until && !selection->half_life)
		return add_source(view, stored, &stored->total, err);
	status = db_snapshot_windows(view->snapshot, stored, period, &windows,
				     err);
	array_each(window, &windows)
		profiles += window->stats.profiles;
	if (!status && windows.count && !selection->half_life &&
	    profiles == stored->total.stats.profiles) {
		windows.items[0] = stored->total;
		windows.count = 1;
	}
	for (size_t i = 0; !status && i < windows.count; i++)
		status = add_source(view, stored, &windows.items[i], err);
	free(windows.items);
	return status;
}

/* When the newest window ends, of those that end by `limit`; 0 if none does. */
static uint64_t newest_end(const struct db_view *view, uint64_t limit)
{
	uint64_t newest = 0;

	array_each(part, &view->parts)
		array_each(source, &part->sources)
			if (source->end > newest && source->end <= limit)
				newest = source->end;
	return newest;
}

/* A window that a wrong clock has put in the future ages no other. */
static void decay(struct db_view *view, uint64_t half_life)
{
	const uint64_t newest =
		newest_end(view, clock_now() + CLOCK_TOLERANCE + HOUR)
			?: newest_end(view, UINT64_MAX);

	array_each(part, &view->parts)
		array_each(source, &part->sources)
			if (source->end < newest)
				source->share =
					exp2(-(double)(newest - source->end) /
					     (double)half_life);
}

static void keep_common(struct series *common, const struct series *series)
{
	if (strcmp(common->service, series->service))
		*common->service = '\0';
	if (strcmp(common->build, series->build))
		*common->build = '\0';
	if (strcmp(common->labels, series->labels))
		*common->labels = '\0';
	if (memcmp(&common->origin, &series->origin, sizeof(series->origin)))
		common->origin = (struct id){ 0 };
	if (!kind_add(common->kind, series->kind, &common->kind))
		common->kind |= series->kind;
}

enum ctxprof_status db_view_open(struct db_view **out,
				 struct db_snapshot *snapshot,
				 const struct db_selection *selection,
				 struct ctxprof_error *err)
{
	struct db_view *view = calloc(1, sizeof(*view));

	if (!view)
		return fail_nomem(err);
	view->snapshot = snapshot;
	view->module = selection->module;
	for (size_t i = 0; i < selection->count; i++) {
		if (i)
			keep_common(&view->common,
				    &selection->series[i]->series);
		else
			view->common = selection->series[i]->series;
		if (add_series(view, selection->series[i], selection, err)) {
			db_view_close(view);
			return error_status(err);
		}
	}
	if (selection->half_life)
		decay(view, selection->half_life);
	*out = view;
	return CTXPROF_OK;
}

void db_view_close(struct db_view *view)
{
	if (!view)
		return;
	array_each(part, &view->parts)
		db_part_release(part);
	free(view->parts.items);
	free(view->totals.items);
	free(view->cells.items);
	free(view);
}

const struct stats *db_view_stats(const struct db_view *view)
{
	return &view->stats;
}

static enum ctxprof_status add_modules(const struct db_view *view,
				       struct db_part *part,
				       keyed_array *modules,
				       struct ctxprof_error *err)
{
	const size_t first = modules->count;

	for (uint32_t i = 0; i < part->header.lengths[DB_ARRAY_FUNCTIONS];
	     i++) {
		struct db_function function;
		size_t known = modules->count;
		uint64_t entries;
		bool stored;

		TRY(db_part_item(part, DB_ARRAY_FUNCTIONS, i, &function, err));
		while (known > first &&
		       modules->items[known - 1].key != function.shape)
			known--;
		if (known > first || !function.counters ||
		    (view->module && function.shape != view->module))
			continue;
		TRY(db_part_read(part, function.cell, 1, &entries, &stored,
				 err));
		if (stored &&
		    !array_push(modules, (struct keyed){ function.shape,
							 part->header.id }))
			return fail_nomem(err);
	}
	return CTXPROF_OK;
}

enum ctxprof_status db_view_modules(struct db_view *view, keyed_array *modules,
				    struct ctxprof_error *err)
{
	array_each(part, &view->parts)
		if (part->header.kind & KIND_CONTEXTUAL)
			TRY(add_modules(view, part, modules, err));
	return CTXPROF_OK;
}
