#include "store/db/sums.h"

#include <stdlib.h>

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

enum ctxprof_status db_combine(struct db_combined *combined,
			       struct db_records *records, uint32_t series,
			       const struct db_sum *sums, size_t count,
			       struct ctxprof_error *err)
{
	for (size_t i = 0; i < count; i++) {
		const struct db_sum_id id = db_counts_id(series, &sums[i]);

		TRY(db_vector_add_sum(&combined->vector, records, id, 1, err));
		TRY(combine_record(combined, records, id, &sums[i], err));
	}
	return CTXPROF_OK;
}

void db_combined_release(struct db_combined *combined)
{
	db_vector_release(&combined->vector);
	metadata_free(combined->metadata);
}

static enum ctxprof_status save(struct db_records *records, uint32_t series,
				struct db_combined *combined,
				struct ctxprof_error *err)
{
	TRY(db_vector_save(&combined->vector, records, series, &combined->sum,
			   err));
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
					     .epoch = sum->epoch,
					     .serial = sum->serial } };
	const enum ctxprof_status status =
		db_combine(&copy, records, from, sum, 1, err)
			?: save(records, to, &copy, err);

	db_combined_release(&copy);
	return status;
}

static enum ctxprof_status replace(struct db_records *records, uint32_t series,
				   const db_sums *windows,
				   struct db_combined *combined,
				   struct ctxprof_error *err)
{
	const struct db_sum_id id = db_sum_id(series, combined->sum.window);

	TRY(db_combine(combined, records, series, windows->items,
		       windows->count, err));
	TRY(db_sum_remove(records, id, err));
	if (!windows->count)
		return CTXPROF_OK;
	if (id.hour != DB_ALL_TIME) {
		array_each(old, windows)
			TRY(db_sum_remove(records,
					  db_sum_id(series, old->window), err));
	} else if (windows->count == 1) {
		db_vector_release(&combined->vector);
		combined->sum.sole = db_sole(windows->items->window);
		combined->sum.contexts = windows->items->contexts;
		combined->sum.bytes = windows->items->bytes;
	}
	return save(records, series, combined, err);
}

enum ctxprof_status db_sum_rebuild(struct db_records *records, uint32_t series,
				   const struct db_sum *empty,
				   struct ctxprof_error *err)
{
	struct db_combined combined = { .sum = *empty };
	db_sums windows = { 0 };
	enum ctxprof_status status;

	status = db_windows_get(records, series,
				db_window_period(empty->window), &windows, err);
	if (!status)
		status = replace(records, series, &windows, &combined, err);
	db_combined_release(&combined);
	free(windows.items);
	return status;
}

enum ctxprof_status db_total_detach(struct db_records *records, uint32_t series,
				    struct db_sum *total,
				    struct ctxprof_error *err)
{
	const struct db_sum_id window = db_counts_id(series, total);
	struct db_vector counts = { 0 };
	enum ctxprof_status status;

	ASSERT(total->sole);
	total->contexts = total->bytes = total->sole = 0;
	status =
		db_vector_add_sum(&counts, records, window, 1, err)
			?: db_vector_save(&counts, records, series, total, err);
	db_vector_release(&counts);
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
	db_combined_release(&combined);
	free(windows.items);
	return status;
}

enum ctxprof_status db_window_grow(struct db_records *records, uint32_t series,
				   struct db_sum *window,
				   const struct db_vector *growth,
				   const struct metadata *metadata,
				   struct ctxprof_error *err)
{
	struct db_sum total = { 0 };

	ASSERT(window->window.length && !window->split);
	TRY(db_vector_save(growth, records, series, window, err));
	TRY(restate(records, series, window, metadata, err));
	TRY(db_sum_get(records, series, &total, err));
	if (total.sole) {
		total.contexts = window->contexts;
		total.bytes = window->bytes;
	} else {
		TRY(db_vector_save(growth, records, series, &total, err));
	}
	return restate_total(records, series, &total, err);
}
