#include "store/db/sums.h"

#include "store/db/blocks.h"

#include <stdlib.h>

/* Some windows of one series, added up in memory. */
struct db_combined {
	struct db_sum sum; /* gets stats, entries and the last revision */
	struct db_vector vector;
	struct metadata *metadata;
};

enum ctxprof_status db_sum_add(struct db_records *records, uint32_t series,
			       struct db_sum *sum, struct db_vector *vector,
			       struct ctxprof_error *err)
{
	TRY(db_counts_add(records, series, sum, vector, err));
	return db_count_gained(records, vector, (struct db_counts){ 0 },
			       &sum->contexts, err);
}

static enum ctxprof_status move_to_total(struct db_sum_pair *pair,
					 struct db_sum *window,
					 struct db_vector *vector,
					 struct ctxprof_error *err)
{
	struct db_records *records = pair->records;
	struct db_sum *total = &pair->total;

	TRY(db_vector_add_sum(vector, records, pair->series, window, err));
	TRY(db_counts_remove(records, db_sum_id(pair->series, window->window),
			     err));
	total->bytes -= window->bytes;
	total->open = 0;
	total->form = DB_FORM_PACKED;
	window->bytes = 0;
	window->form = DB_FORM_COMPRESSED;
	TRY(db_counts_add(records, pair->series, window, vector, err));
	return db_counts_add(records, pair->series, total, vector, err);
}

static bool is_open(const struct db_sum_pair *pair)
{
	return pair->window.form == DB_FORM_PACKED;
}

/* Only adding the two would show whether they reach the ceiling. */
static bool must_close(const struct db_sum *total)
{
	return total->wide && total->form && total->open;
}

static enum ctxprof_status close_window(struct db_sum_pair *pair,
					struct ctxprof_error *err)
{
	struct db_sum other = { .window = hour_of((pair->total.open - 1) *
						  HOUR) };
	struct db_sum *window = is_open(pair) ? &pair->window : &other;
	struct db_vector vector = { 0 };
	enum ctxprof_status status;

	if (window == &other)
		TRY(db_sum_get(pair->records, pair->series, window, err));

	/* A roll-up has replaced it, and the total is to be rebuilt. */
	if (window->form != DB_FORM_PACKED) {
		pair->total.open = 0;
		return CTXPROF_OK;
	}
	status = move_to_total(pair, window, &vector, err);
	db_vector_release(&vector);
	return status ?: db_sum_put(pair->records, pair->series, window, err);
}

enum ctxprof_status db_pair_begin_window(struct db_sum_pair *pair,
					 struct ctxprof_error *err)
{
	const struct window window = pair->window.window;
	struct db_sum *total = &pair->total;
	const bool newest =
		total->open ? db_open_mark(window) >= total->open
			    : !total->form || total->stats.last < window.start;

	if (newest && total->open)
		TRY(close_window(pair, err));
	if (newest)
		total->open = db_open_mark(window);
	pair->window.form = newest ? DB_FORM_PACKED : DB_FORM_COMPRESSED;
	return CTXPROF_OK;
}

enum ctxprof_status db_pair_add(struct db_sum_pair *pair,
				struct db_vector *vector,
				struct ctxprof_error *err)
{
	struct db_sum *total = &pair->total, *window = &pair->window;
	struct db_records *records = pair->records;
	const uint64_t before = window->bytes;
	struct db_counts rest = db_own_counts(pair->series, total);

	TRY(db_sum_add(records, pair->series, window, vector, err));
	if (is_open(pair)) {
		total->bytes += window->bytes - before;
		total->wide |= window->wide;
		total->stats.saturated |= window->stats.saturated;
	} else {
		total->form = DB_FORM_PACKED;
		TRY(db_counts_add(records, pair->series, total, vector, err));
		rest = db_open_counts(pair->series, total);
	}
	TRY(db_count_gained(records, vector, rest, &total->contexts, err));

	return must_close(total) ? close_window(pair, err) : CTXPROF_OK;
}

enum ctxprof_status db_sum_remove(struct db_records *records,
				  struct db_sum_id id,
				  struct ctxprof_error *err)
{
	static const enum db_table tables[] = { DB_TABLE_SUMS, DB_TABLE_COUNTS,
						DB_TABLE_METADATA };

	for (size_t i = 0; i < ARRAY_LENGTH(tables); i++) {
		const struct db_key key = db_sum_key(tables[i], id);

		TRY(db_records_remove(records, &key, err));
	}
	return CTXPROF_OK;
}

enum ctxprof_status db_sum_add_metadata(struct db_records *records,
					struct db_sum_id id,
					const struct metadata *metadata,
					struct ctxprof_error *err)
{
	const struct db_key key = db_sum_key(DB_TABLE_METADATA, id);
	struct buffer blob = { 0 };
	struct metadata *both = NULL;
	enum ctxprof_status status;

	if (!metadata)
		return CTXPROF_OK;
	status = db_sum_metadata(records, id, &both, err);
	if (status)
		goto done;
	status = metadata_merge(&both, metadata, 1, err);
	if (status)
		goto done;
	metadata_encode(both, &blob);
	status = blob.failed
			 ? fail_nomem(err)
			 : db_blob_put(records, &key, buffer_bytes(&blob), err);
done:
	metadata_free(both);
	buffer_release(&blob);
	return status;
}

/* All but its counts. */
static enum ctxprof_status combine_record(struct db_combined *combined,
					  struct db_records *records,
					  struct db_sum_id id,
					  const struct db_sum *sum,
					  struct ctxprof_error *err)
{
	stats_add(&combined->sum.stats, &sum->stats);
	combined->sum.entries = count_add(combined->sum.entries, sum->entries);
	if (sum->revision > combined->sum.revision)
		combined->sum.revision = sum->revision;
	return db_sum_metadata(records, id, &combined->metadata, err);
}

static enum ctxprof_status combine(struct db_combined *combined,
				   struct db_records *records, uint32_t series,
				   const struct db_sum *sum,
				   struct ctxprof_error *err)
{
	combined->sum.dictionary = sum->dictionary;
	TRY(db_vector_add_sum(&combined->vector, records, series, sum, err));
	return combine_record(combined, records, db_sum_id(series, sum->window),
			      sum, err);
}

static void release(struct db_combined *combined)
{
	db_vector_release(&combined->vector);
	metadata_free(combined->metadata);
}

static enum ctxprof_status save(struct db_records *records, uint32_t series,
				struct db_combined *combined,
				struct ctxprof_error *err)
{
	if (combined->sum.form)
		TRY(db_counts_add(records, series, &combined->sum,
				  &combined->vector, err));
	TRY(db_sum_add_metadata(records,
				db_sum_id(series, combined->sum.window),
				combined->metadata, err));
	return db_sum_put(records, series, &combined->sum, err);
}

enum ctxprof_status db_sum_copy(struct db_records *records, uint32_t from,
				const struct db_sum *sum, uint32_t to,
				struct ctxprof_error *err)
{
	struct db_combined copy = { .sum = { .window = sum->window,
					     .contexts = sum->contexts,
					     .epoch = sum->epoch,
					     .serial = sum->serial,
					     .form = DB_FORM_COMPRESSED } };
	const enum ctxprof_status status =
		combine(&copy, records, from, sum, err)
			?: save(records, to, &copy, err);

	release(&copy);
	return status;
}

/* Stored counts do not say which are contexts, but their dictionary does. */
static enum ctxprof_status count_contexts(struct db_records *records,
					  struct db_combined *combined,
					  const struct db_vector *more,
					  struct ctxprof_error *err)
{
	struct db_item_scan scan;
	union db_item item;

	db_item_scan(&scan, records, combined->sum.dictionary, DB_ARRAY_NODES);
	while (db_item_next(&scan, DB_ARRAY_NODES, &item, err))
		combined->sum.contexts +=
			node_is_context(&item.node) &&
			(db_vector_has(&combined->vector, item.node.cell) ||
			 db_vector_has(more, item.node.cell));
	return scan.blocks.status;
}

/* A day is open if one of its hours was. */
static enum ctxprof_status make_day(struct db_records *records, uint32_t series,
				    const db_sums *hours,
				    struct db_combined *day,
				    struct ctxprof_error *err)
{
	day->sum.form = DB_FORM_COMPRESSED;
	array_each(hour, hours) {
		if (hour->form == DB_FORM_PACKED)
			day->sum.form = DB_FORM_PACKED;
		TRY(combine(day, records, series, hour, err));
		TRY(db_sum_remove(records, db_sum_id(series, hour->window),
				  err));
	}
	TRY(count_contexts(records, day, &day->vector, err));
	return save(records, series, day, err);
}

static enum ctxprof_status make_total(struct db_records *records,
				      uint32_t series, const db_sums *windows,
				      struct db_combined *total,
				      struct db_vector *open,
				      struct ctxprof_error *err)
{
	struct db_sum_pair pair = { .records = records, .series = series };

	array_each(window, windows) {
		if (window->form != DB_FORM_PACKED) {
			total->sum.form = DB_FORM_PACKED;
			TRY(combine(total, records, series, window, err));
			continue;
		}
		ASSERT(!total->sum.open);
		total->sum.open = db_open_mark(window->window);
		total->sum.dictionary = window->dictionary;
		total->sum.bytes = window->bytes;
		total->sum.wide = window->wide;
		TRY(db_vector_add_sum(open, records, series, window, err));
		TRY(combine_record(total, records,
				   db_sum_id(series, window->window), window,
				   err));
	}
	TRY(count_contexts(records, total, open, err));
	TRY(save(records, series, total, err));
	pair.total = total->sum;
	if (!must_close(&pair.total))
		return CTXPROF_OK;
	TRY(close_window(&pair, err));
	return db_sum_put(records, series, &pair.total, err);
}

enum ctxprof_status db_sum_rebuild(struct db_records *records, uint32_t series,
				   const struct db_sum *empty,
				   struct ctxprof_error *err)
{
	const bool is_total = !empty->window.length;
	struct db_combined combined = { .sum = *empty };
	struct db_vector open = { 0 };
	db_sums windows = { 0 };
	enum ctxprof_status status;

	status = db_windows_get(records, series,
				db_window_period(empty->window), &windows, err);
	if (!status && is_total)
		status = db_sum_remove(records,
				       db_sum_id(series, empty->window), err);
	if (!status && windows.count)
		status = is_total ? make_total(records, series, &windows,
					       &combined, &open, err)
				  : make_day(records, series, &windows,
					     &combined, err);
	release(&combined);
	db_vector_release(&open);
	free(windows.items);
	return status;
}

static enum ctxprof_status restate(struct db_records *records, uint32_t series,
				   const struct db_sum *sum,
				   const struct metadata *metadata,
				   struct ctxprof_error *err)
{
	const struct db_sum_id id = db_sum_id(series, sum->window);
	const struct db_key key = db_sum_key(DB_TABLE_METADATA, id);

	TRY(db_records_remove(records, &key, err));
	TRY(db_sum_add_metadata(records, id, metadata, err));
	return db_sum_put(records, series, sum, err);
}

/* Only counts can be taken apart, so the rest is added up afresh. */
static enum ctxprof_status restate_total(struct db_records *records,
					 uint32_t series,
					 const struct db_sum *total,
					 struct ctxprof_error *err)
{
	struct db_combined combined = { .sum = *total };
	enum ctxprof_status status;
	db_sums windows = { 0 };

	combined.sum.stats =
		(struct stats){ .saturated = total->stats.saturated };
	combined.sum.entries = 0;
	status = db_windows_get(records, series, (struct db_period){ 0 },
				&windows, err);
	array_each(window, &windows)
		status = status
				 ?: combine_record(
					    &combined, records,
					    db_sum_id(series, window->window),
					    window, err);
	status = status
			 ?: restate(records, series, &combined.sum,
				    combined.metadata, err);
	release(&combined);
	free(windows.items);
	return status;
}

enum ctxprof_status db_window_grow(struct db_records *records, uint32_t series,
				   struct db_sum *window,
				   struct db_vector *growth,
				   const struct metadata *metadata,
				   struct ctxprof_error *err)
{
	struct db_sum_pair pair = { records, series, .window = *window };

	ASSERT(window->window.length && !window->split);
	TRY(db_sum_get(records, series, &pair.total, err));
	TRY(db_pair_add(&pair, growth, err));
	*window = pair.window;
	TRY(restate(records, series, window, metadata, err));
	return restate_total(records, series, &pair.total, err);
}
