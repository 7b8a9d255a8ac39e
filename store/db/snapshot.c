#include "store/db/clock.h"
#include "store/db/names.h"
#include "store/db/reader.h"
#include "store/db/seen_ids.h"
#include "store/db/upgrade.h"

#include <stdlib.h>

static enum ctxprof_status read_info(struct db_snapshot *snapshot,
				     struct ctxprof_error *err)
{
	struct db_records *records = &snapshot->records;
	struct db_info *info = &snapshot->info;
	uint64_t counts[DB_TABLES];

	TRY(db_env_begin(snapshot->db, MDB_RDONLY, records, err));
	TRY(db_meta_get(records, &snapshot->meta, err));
	for (enum db_table table = 0; table < DB_TABLES; table++)
		TRY(db_records_count(records, table, &counts[table], err));
	*info = (struct db_info){
		.id = snapshot->meta.id,
		.revision = snapshot->meta.revision,
		.serial = snapshot->meta.next_id,
		.series = counts[DB_TABLE_SERIES],
		.remembered_ids = snapshot->meta.ids,
		.rejects = counts[DB_TABLE_REJECTS],
		.names = counts[DB_TABLE_NAMES] > 0,
	};
	TRY(db_expiry_get(&snapshot->records, &snapshot->info.expiry, err));
	snapshot->names.list = db_name_list(records);
	snapshot->has_hashes = counts[DB_TABLE_MODULES] > 0;
	return CTXPROF_OK;
}

enum ctxprof_status db_snapshot_open(struct db_snapshot **out, struct db *db,
				     struct ctxprof_error *err)
{
	struct db_snapshot *snapshot = calloc(1, sizeof(*snapshot));

	if (!snapshot)
		return fail_nomem(err);
	snapshot->db = db;
	snapshot->owns_db = db->outdated;
	if (db->outdated && db_open_migrated(&snapshot->db, db, err)) {
		free(snapshot);
		return error_status(err);
	}
	if (read_info(snapshot, err)) {
		db_snapshot_close(snapshot);
		return error_status(err);
	}
	snapshot->info.file_bytes = db_env_file_size(db);
	snapshot->info.outdated = db->outdated;
	*out = snapshot;
	return CTXPROF_OK;
}

void db_snapshot_close(struct db_snapshot *snapshot)
{
	if (!snapshot)
		return;
	db_env_abort(snapshot->db, &snapshot->records);
	if (snapshot->owns_db)
		db_close(snapshot->db);
	array_each(series, &snapshot->series)
		free(*series);
	free((void *)snapshot->series.items);
	free(snapshot);
}

const struct db_info *db_snapshot_info(const struct db_snapshot *snapshot)
{
	return &snapshot->info;
}

void db_snapshot_times(const struct db_snapshot *snapshot, uint64_t *present,
		       uint64_t *past)
{
	struct db_clock clock = snapshot->meta.clock;

	db_clock_advance(&clock);
	*present = db_clock_present(&clock);
	*past = db_clock_past(&clock);
}

static int compare_series(const void *left, const void *right)
{
	const struct db_stored_series *const *a = left, *const *b = right;

	return series_compare(&(*a)->series, &(*b)->series);
}

enum ctxprof_status db_snapshot_series(struct db_snapshot *snapshot,
				       const struct series *wanted,
				       struct db_series_list *list,
				       struct ctxprof_error *err)
{
	struct db_scan scan =
		db_scan(&snapshot->records, db_key(DB_TABLE_SERIES));
	const size_t first = snapshot->series.count;
	struct db_stored_series next, *kept;

	*list = (struct db_series_list){ 0 };
	while (db_series_next(&scan, &next, err)) {
		if (wanted && !series_matches(&next.series, wanted))
			continue;
		next.total = (struct db_sum){ 0 };
		TRY(db_sum_get(scan.records, next.id, &next.total, err));
		kept = malloc(sizeof(*kept));
		if (!kept || !array_push(&snapshot->series, kept)) {
			free(kept);
			return fail_nomem(err);
		}
		*kept = next;
	}
	TRY(scan.status);
	list->items = (const struct db_stored_series **)calloc(
		snapshot->series.count - first + 1, sizeof(*list->items));
	if (!list->items)
		return fail_nomem(err);
	for (size_t i = first; i < snapshot->series.count; i++)
		list->items[list->count++] = snapshot->series.items[i];
	qsort((void *)list->items, list->count, sizeof(*list->items),
	      compare_series);
	return CTXPROF_OK;
}

enum ctxprof_status db_snapshot_has_room(struct db_snapshot *snapshot,
					 const struct series *series,
					 struct ctxprof_error *err)
{
	struct bytes known;
	struct db_key key;

	if (snapshot->info.series < MAX_SERIES)
		return CTXPROF_OK;
	key = db_series_key(series);
	TRY(db_record_get(&snapshot->records, &key, &known, err));
	if (known.data)
		return CTXPROF_OK;
	return fail(err, CTXPROF_LIMIT,
		    "its series is new, and the store holds the limit "
		    "of %d; use fewer labels, or delete some series",
		    MAX_SERIES);
}

enum ctxprof_status db_snapshot_windows(struct db_snapshot *snapshot,
					const struct db_stored_series *series,
					struct db_period period,
					db_sums *windows,
					struct ctxprof_error *err)
{
	return db_windows_get(&snapshot->records, series->id, period, windows,
			      err);
}

enum ctxprof_status db_snapshot_has_window(struct db_snapshot *snapshot,
					   const struct series *series,
					   uint64_t time, bool *found,
					   struct ctxprof_error *err)
{
	enum ctxprof_status status;
	db_sums windows = { 0 };
	uint32_t id;

	TRY(db_series_find(&snapshot->records, series, &id, err));
	status = db_windows_get(&snapshot->records, id,
				db_window_period(hour_of(time)), &windows, err);
	*found = windows.count;
	free(windows.items);
	return status;
}

enum ctxprof_status db_snapshot_name(struct db_snapshot *snapshot,
				     uint64_t guid, struct span *name,
				     struct ctxprof_error *err)
{
	struct db_row row = db_name_row(guid);
	bool found;

	TRY(db_list_find(&snapshot->names, &row, &found, err));
	*name = db_row_name(&row);
	return CTXPROF_OK;
}

enum ctxprof_status db_snapshot_each_name(
	struct db_snapshot *snapshot,
	bool (*visit)(void *context, uint64_t guid, struct span name),
	void *context, struct ctxprof_error *err)
{
	struct db_list_scan scan;

	db_list_scan(&scan, snapshot->names.list);
	while (db_list_next(&scan, err) &&
	       visit(context, db_row_guid(&scan.row), db_row_name(&scan.row)))
		continue;
	return scan.status;
}

enum ctxprof_status db_snapshot_each_reject(
	struct db_snapshot *snapshot,
	bool (*visit)(void *context, const struct db_reject *reject),
	void *context, struct ctxprof_error *err)
{
	struct db_scan scan =
		db_scan(&snapshot->records, db_key(DB_TABLE_REJECTS));
	struct db_reject reject;
	struct series series;

	while (db_reject_next(&scan, &reject, &series, err) &&
	       visit(context, &reject))
		continue;
	return scan.status;
}
