#include "store/db/portions.h"

#include "base/assert.h"
#include "store/db/sums.h"

#include <stdlib.h>

static struct db_key series_key(uint32_t series)
{
	return db_key_and32(db_meta_key(DB_META_PORTIONS), series);
}

enum ctxprof_status db_portions_list(struct db_records *records,
				     uint32_t series, keyed_array *portions,
				     struct ctxprof_error *err)
{
	struct db_scan scan = db_scan(records, series_key(series));

	portions->count = 0;
	while (db_scan_next(&scan, err)) {
		uint32_t id;

		db_value_copy(scan.value, &id, sizeof(id));
		if (!array_push(portions,
				(struct keyed){ db_key_last32(&scan.key), id }))
			return fail_nomem(err);
	}
	return scan.status;
}

enum ctxprof_status db_portion_intern(struct db_txn *txn, uint32_t series,
				      uint32_t epoch, uint32_t *id,
				      struct ctxprof_error *err)
{
	const struct db_key key = db_key_and32(series_key(series), epoch);
	bool found;

	TRY(db_record_read(&txn->records, &key, id, sizeof(*id), &found, err));
	if (found)
		return CTXPROF_OK;
	*id = txn->meta.next_id++;
	return db_record_put(&txn->records, &key, id, sizeof(*id), err);
}

enum ctxprof_status db_window_split(struct db_txn *txn, uint32_t series,
				    struct db_sum *sum,
				    struct ctxprof_error *err)
{
	uint32_t portion;

	ASSERT(sum->window.length && sum->stats.profiles);
	if (sum->split)
		return CTXPROF_OK;
	TRY(db_portion_intern(txn, series, sum->epoch, &portion, err));
	TRY(db_sum_copy(&txn->records, series, sum, portion, err));
	sum->split = true;
	return db_sum_put(&txn->records, series, sum, err);
}

/* An epoch that has no portion left loses its series id. */
static enum ctxprof_status remove_portion(struct db_records *records,
					  uint32_t series, struct keyed portion,
					  struct window window,
					  struct ctxprof_error *err)
{
	const uint32_t id = (uint32_t)portion.value;
	const struct db_key key =
		db_key_and32(series_key(series), (uint32_t)portion.key);
	bool left;

	TRY(db_sum_remove(records, db_sum_id(id, window), err));
	TRY(db_has_windows(records, id, &left, err));
	return left ? CTXPROF_OK : db_records_remove(records, &key, err);
}

enum ctxprof_status db_window_remove(struct db_txn *txn, uint32_t series,
				     const struct db_sum *sum,
				     struct ctxprof_error *err)
{
	struct db_records *records = &txn->records;
	enum ctxprof_status status = CTXPROF_OK;
	keyed_array portions = { 0 };

	if (!db_txn_outdate(txn, series))
		return fail_nomem(err);
	if (sum->split)
		status = db_portions_list(records, series, &portions, err);
	for (size_t i = 0; !status && i < portions.count; i++)
		status = remove_portion(records, series, portions.items[i],
					sum->window, err);
	free(portions.items);
	return status
		       ?: db_sum_remove(records, db_sum_id(series, sum->window),
					err);
}

enum ctxprof_status db_hours_roll(struct db_txn *txn,
				  const struct db_stored_series *series,
				  struct db_sum *hours, size_t count,
				  struct ctxprof_error *err)
{
	struct db_sum day = { .window = day_of(hours->window.start),
			      .epoch = hours->epoch,
			      .serial = txn->meta.next_id };
	struct db_records *records = &txn->records;
	enum ctxprof_status status = CTXPROF_OK;
	keyed_array portions = { 0 };

	/* A day that takes in the open window takes its hours out of the total.
	 */
	for (size_t i = 0; i < count; i++)
		if (hours[i].form == DB_FORM_PACKED &&
		    !db_txn_outdate(txn, series->id))
			return fail_nomem(err);
	for (size_t i = 0; i < count; i++)
		day.split |= hours[i].split || hours[i].epoch != day.epoch;
	for (size_t i = 0; day.split && i < count; i++)
		TRY(db_window_split(txn, series->id, &hours[i], err));
	TRY(db_sum_rebuild(records, series->id, &day, err));
	if (day.split)
		status = db_portions_list(records, series->id, &portions, err);
	day.split = false;
	for (size_t i = 0; !status && i < portions.count; i++) {
		day.epoch = (uint32_t)portions.items[i].key;
		status = db_sum_rebuild(
			records, (uint32_t)portions.items[i].value, &day, err);
	}
	free(portions.items);
	return status;
}
