/* Finding the sums that a selection covers. */
#include "store/db/reader.h"

#include <math.h>
#include <stdlib.h>

static enum ctxprof_status find_part(struct ctxprof_view *view,
				     const struct ctxprof_stored_series *stored,
				     struct ctxprof_part **out,
				     struct ctxprof_error *err)
{
	struct ctxprof_records *records = &view->snapshot->records;
	struct ctxprof_part part = { 0 };
	struct ctxprof_key key;

	/* Series come in order, so it is usually the last or a new one. */
	for (size_t i = view->parts.count; i--;) {
		*out = &view->parts.items[i];
		if ((*out)->header.id == stored->dictionary)
			return CTXPROF_OK;
	}
	key = ctxprof_dictionary_key(&stored->series);
	CTXPROF_TRY(ctxprof_record_read(records, &key, &part.header,
					sizeof(part.header), NULL, err));
	for (enum ctxprof_db_array array = 0; array < CTXPROF_ARRAYS; array++)
		part.pages[array] = (struct ctxprof_pager){
			.records = records,
			.prefix = ctxprof_pages_key(part.header.id, array),
			.dictionary = part.header,
		};
	if (!ctxprof_array_push(&view->parts, part))
		return ctxprof_fail_nomem(err);
	*out = &view->parts.items[view->parts.count - 1];
	return CTXPROF_OK;
}

static enum ctxprof_status
add_source(struct ctxprof_view *view,
	   const struct ctxprof_stored_series *stored,
	   const struct ctxprof_sum *sum, struct ctxprof_error *err)
{
	const struct ctxprof_sum_id id =
		ctxprof_sum_id(stored->id, sum->window);
	const struct ctxprof_source source = {
		.id = id,
		.end = sum->window.start + sum->window.length,
		.share = 1,
		.chunks = { .records = &view->snapshot->records,
			    .prefix =
				    ctxprof_sum_key(CTXPROF_TABLE_COUNTS, id) },
	};
	struct ctxprof_part *part;

	CTXPROF_TRY(find_part(view, stored, &part, err));
	if (!ctxprof_array_push(&part->sources, source))
		return ctxprof_fail_nomem(err);
	ctxprof_stats_add(&view->stats, &sum->stats);
	return CTXPROF_OK;
}

/* The total stands in for the windows whenever all of them are wanted whole. */
static enum ctxprof_status
add_series(struct ctxprof_view *view,
	   const struct ctxprof_stored_series *stored,
	   const struct ctxprof_selection *selection, struct ctxprof_error *err)
{
	const struct ctxprof_period period = selection->period;
	enum ctxprof_status status;
	ctxprof_sums windows = { 0 };
	uint64_t profiles = 0;

	if (!period.since && !period.until && !selection->half_life)
		return add_source(view, stored, &stored->total, err);
	status = ctxprof_snapshot_windows(view->snapshot, stored, period,
					  &windows, err);
	ctxprof_array_each(window, &windows)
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

static void decay(struct ctxprof_view *view, uint64_t half_life)
{
	uint64_t newest = 0;

	ctxprof_array_each(part, &view->parts)
		ctxprof_array_each(source, &part->sources)
			if (source->end > newest)
				newest = source->end;
	ctxprof_array_each(part, &view->parts)
		ctxprof_array_each(source, &part->sources)
			source->share = exp2(-(double)(newest - source->end) /
					     (double)half_life);
}

static void keep_common(struct ctxprof_series *common,
			const struct ctxprof_series *series)
{
	if (strcmp(common->service, series->service))
		*common->service = '\0';
	if (strcmp(common->build, series->build))
		*common->build = '\0';
	if (strcmp(common->labels, series->labels))
		*common->labels = '\0';
	if (memcmp(&common->origin, &series->origin, sizeof(series->origin)))
		common->origin = (struct ctxprof_id){ 0 };
	if (!ctxprof_kind_add(common->kind, series->kind, &common->kind))
		common->kind |= series->kind;
}

enum ctxprof_status ctxprof_view_open(struct ctxprof_view **out,
				      struct ctxprof_snapshot *snapshot,
				      const struct ctxprof_selection *selection,
				      struct ctxprof_error *err)
{
	struct ctxprof_view *view = calloc(1, sizeof(*view));

	if (!view)
		return ctxprof_fail_nomem(err);
	view->snapshot = snapshot;
	for (size_t i = 0; i < selection->count; i++) {
		if (i)
			keep_common(&view->common,
				    &selection->series[i]->series);
		else
			view->common = selection->series[i]->series;
		if (add_series(view, selection->series[i], selection, err)) {
			ctxprof_view_close(view);
			return ctxprof_failure(err);
		}
	}
	if (selection->half_life)
		decay(view, selection->half_life);
	*out = view;
	return CTXPROF_OK;
}

void ctxprof_view_close(struct ctxprof_view *view)
{
	if (!view)
		return;
	ctxprof_array_each(part, &view->parts) {
		for (int array = 0; array < CTXPROF_ARRAYS; array++)
			ctxprof_pager_release(&part->pages[array]);
		ctxprof_array_each(source, &part->sources)
			ctxprof_pager_release(&source->chunks);
		free(part->sources.items);
		free(part->addend.items);
	}
	free(view->parts.items);
	free(view->totals.items);
	free(view->cells.items);
	free(view);
}

const struct ctxprof_stats *ctxprof_view_stats(const struct ctxprof_view *view)
{
	return &view->stats;
}
