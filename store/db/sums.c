#include "store/db/sums.h"

#include <stdlib.h>

enum ctxprof_status ctxprof_sum_remove(struct ctxprof_records *records,
				       struct ctxprof_sum_id id,
				       struct ctxprof_error *err)
{
	static const enum ctxprof_db_table tables[] = { CTXPROF_TABLE_SUMS,
							CTXPROF_TABLE_COUNTS,
							CTXPROF_TABLE_ANNEXES };

	for (size_t i = 0; i < CTXPROF_LENGTH(tables); i++) {
		const struct ctxprof_key key = ctxprof_sum_key(tables[i], id);

		CTXPROF_TRY(ctxprof_records_remove(records, &key, err));
	}
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_sum_add_annex(struct ctxprof_records *records,
					  struct ctxprof_sum_id id,
					  const struct ctxprof_annex *annex,
					  struct ctxprof_error *err)
{
	const struct ctxprof_key key =
		ctxprof_sum_key(CTXPROF_TABLE_ANNEXES, id);
	struct ctxprof_buffer blob = { 0 };
	struct ctxprof_annex *both = NULL;
	enum ctxprof_status status;

	if (!annex)
		return CTXPROF_OK;
	status = ctxprof_sum_annex(records, id, &both, err);
	if (status)
		goto done;
	status = ctxprof_annex_merge(&both, annex, 1, err);
	if (status)
		goto done;
	ctxprof_annex_encode(both, &blob);
	status = blob.failed
			 ? ctxprof_fail_nomem(err)
			 : ctxprof_blob_put(records, &key,
					    ctxprof_buffer_bytes(&blob), err);
done:
	ctxprof_annex_free(both);
	ctxprof_buffer_release(&blob);
	return status;
}

enum ctxprof_status ctxprof_combine(struct ctxprof_combined *combined,
				    struct ctxprof_records *records,
				    uint32_t series,
				    const struct ctxprof_sum *sums,
				    size_t count, struct ctxprof_error *err)
{
	for (size_t i = 0; i < count; i++) {
		const struct ctxprof_sum_id id =
			ctxprof_sum_id(series, sums[i].window);

		CTXPROF_TRY(ctxprof_vector_add_sum(&combined->vector, records,
						   id, 1, err));
		CTXPROF_TRY(
			ctxprof_sum_annex(records, id, &combined->annex, err));
		ctxprof_stats_add(&combined->sum.stats, &sums[i].stats);
		combined->sum.entries = ctxprof_count_add(combined->sum.entries,
							  sums[i].entries);
	}
	return CTXPROF_OK;
}

void ctxprof_combined_release(struct ctxprof_combined *combined)
{
	ctxprof_vector_release(&combined->vector);
	ctxprof_annex_free(combined->annex);
}

static enum ctxprof_status replace(struct ctxprof_records *records,
				   uint32_t series, const ctxprof_sums *windows,
				   struct ctxprof_combined *combined,
				   struct ctxprof_error *err)
{
	const struct ctxprof_sum_id id =
		ctxprof_sum_id(series, combined->sum.window);

	CTXPROF_TRY(ctxprof_combine(combined, records, series, windows->items,
				    windows->count, err));
	CTXPROF_TRY(ctxprof_sum_remove(records, id, err));
	if (!windows->count)
		return CTXPROF_OK;
	if (id.hour != CTXPROF_ALL_TIME) {
		ctxprof_array_each(old, windows)
			CTXPROF_TRY(ctxprof_sum_remove(
				records, ctxprof_sum_id(series, old->window),
				err));
	}
	CTXPROF_TRY(ctxprof_vector_save(&combined->vector, records, series,
					&combined->sum, err));
	CTXPROF_TRY(ctxprof_sum_add_annex(records, id, combined->annex, err));
	return ctxprof_sum_put(records, series, &combined->sum, err);
}

enum ctxprof_status ctxprof_sum_rebuild(struct ctxprof_records *records,
					uint32_t series,
					struct ctxprof_window window,
					uint64_t revision,
					struct ctxprof_error *err)
{
	struct ctxprof_combined combined = { .sum = { .window = window,
						      .revision = revision } };
	ctxprof_sums windows = { 0 };
	enum ctxprof_status status;

	status = ctxprof_windows_get(
		records, series, ctxprof_window_period(window), &windows, err);
	if (!status)
		status = replace(records, series, &windows, &combined, err);
	ctxprof_combined_release(&combined);
	free(windows.items);
	return status;
}
