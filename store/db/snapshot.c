#include "store/db/ledger.h"
#include "store/db/reader.h"

#include <stdlib.h>

static enum ctxprof_status read_info(struct ctxprof_snapshot *snapshot,
				     struct ctxprof_error *err)
{
	struct ctxprof_records *records = &snapshot->records;
	struct ctxprof_db_info *info = &snapshot->info;
	uint64_t counts[CTXPROF_TABLES];
	struct ctxprof_db_meta meta;

	CTXPROF_TRY(ctxprof_env_begin(snapshot->db, MDB_RDONLY, records, err));
	CTXPROF_TRY(ctxprof_meta_get(records, &meta, err));
	for (enum ctxprof_db_table table = 0; table < CTXPROF_TABLES; table++)
		CTXPROF_TRY(ctxprof_records_count(records, table,
						  &counts[table], err));
	*info = (struct ctxprof_db_info){
		.id = meta.id,
		.revision = meta.revision,
		.file_bytes = ctxprof_env_file_size(snapshot->db),
		.series = counts[CTXPROF_TABLE_SERIES],
		.remembered_ids = counts[CTXPROF_TABLE_TIMED_IDS] +
				  counts[CTXPROF_TABLE_OTHER_IDS],
		.rejects = counts[CTXPROF_TABLE_REJECTS],
		.names = counts[CTXPROF_TABLE_NAMES],
	};
	snapshot->horizon = meta.horizon;
	CTXPROF_TRY(ctxprof_expiry_get(&snapshot->records,
				       &snapshot->info.expiry, err));
	snapshot->has_hashes = counts[CTXPROF_TABLE_HASHES] > 0;
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_snapshot_open(struct ctxprof_snapshot **out,
					  struct ctxprof_db *db,
					  struct ctxprof_error *err)
{
	struct ctxprof_snapshot *snapshot = calloc(1, sizeof(*snapshot));

	if (!snapshot)
		return ctxprof_fail_nomem(err);
	snapshot->db = db;
	if (read_info(snapshot, err)) {
		ctxprof_snapshot_close(snapshot);
		return ctxprof_failure(err);
	}
	*out = snapshot;
	return CTXPROF_OK;
}

void ctxprof_snapshot_close(struct ctxprof_snapshot *snapshot)
{
	if (!snapshot)
		return;
	ctxprof_env_abort(snapshot->db, &snapshot->records);
	ctxprof_array_each(series, &snapshot->series)
		free(*series);
	free((void *)snapshot->series.items);
	free(snapshot);
}

const struct ctxprof_db_info *
ctxprof_snapshot_info(const struct ctxprof_snapshot *snapshot)
{
	return &snapshot->info;
}

/* A store's id starts with this many bytes of time. The rest is random. */
#define ID_TIME_SIZE 6

struct ctxprof_id ctxprof_db_origin(const struct ctxprof_db_info *info,
				    struct ctxprof_window window)
{
	struct ctxprof_id origin = info->id;

	if (window.start + window.length <= info->expiry)
		ctxprof_store64(origin.bytes,
				ctxprof_load64(origin.bytes) ^
					info->expiry / CTXPROF_MILLISECOND);
	return origin;
}

bool ctxprof_db_is_origin(const struct ctxprof_db_info *info,
			  const struct ctxprof_id *origin)
{
	return !memcmp(origin->bytes + ID_TIME_SIZE,
		       info->id.bytes + ID_TIME_SIZE,
		       sizeof(origin->bytes) - ID_TIME_SIZE);
}

static int compare_series(const void *left, const void *right)
{
	const struct ctxprof_stored_series *const *a = left, *const *b = right;

	return ctxprof_series_compare(&(*a)->series, &(*b)->series);
}

enum ctxprof_status ctxprof_snapshot_series(struct ctxprof_snapshot *snapshot,
					    const struct ctxprof_series *wanted,
					    struct ctxprof_series_list *list,
					    struct ctxprof_error *err)
{
	struct ctxprof_scan scan = ctxprof_scan(
		&snapshot->records, ctxprof_key(CTXPROF_TABLE_SERIES));
	const size_t first = snapshot->series.count;
	struct ctxprof_stored_series next, *kept;

	*list = (struct ctxprof_series_list){ 0 };
	while (ctxprof_series_next(&scan, &next, err)) {
		if (wanted && !ctxprof_series_matches(&next.series, wanted))
			continue;
		next.total = (struct ctxprof_sum){ 0 };
		CTXPROF_TRY(ctxprof_sum_get(scan.records, next.id, &next.total,
					    err));
		kept = malloc(sizeof(*kept));
		if (!kept || !ctxprof_array_push(&snapshot->series, kept)) {
			free(kept);
			return ctxprof_fail_nomem(err);
		}
		*kept = next;
	}
	CTXPROF_TRY(scan.status);
	list->items = (const struct ctxprof_stored_series **)calloc(
		snapshot->series.count - first + 1, sizeof(*list->items));
	if (!list->items)
		return ctxprof_fail_nomem(err);
	for (size_t i = first; i < snapshot->series.count; i++)
		list->items[list->count++] = snapshot->series.items[i];
	qsort((void *)list->items, list->count, sizeof(*list->items),
	      compare_series);
	return CTXPROF_OK;
}

enum ctxprof_status
ctxprof_snapshot_has_room(struct ctxprof_snapshot *snapshot,
			  const struct ctxprof_series *series,
			  struct ctxprof_error *err)
{
	struct ctxprof_bytes known;
	struct ctxprof_key key;

	if (snapshot->info.series < CTXPROF_MAX_SERIES)
		return CTXPROF_OK;
	key = ctxprof_series_key(series);
	CTXPROF_TRY(ctxprof_record_get(&snapshot->records, &key, &known, err));
	if (known.data)
		return CTXPROF_OK;
	return ctxprof_fail(err, CTXPROF_LIMIT,
			    "its series is new, and the store holds the limit "
			    "of %d; use fewer labels, or delete some series",
			    CTXPROF_MAX_SERIES);
}

enum ctxprof_status
ctxprof_snapshot_windows(struct ctxprof_snapshot *snapshot,
			 const struct ctxprof_stored_series *series,
			 struct ctxprof_period period, ctxprof_sums *windows,
			 struct ctxprof_error *err)
{
	return ctxprof_windows_get(&snapshot->records, series->id, period,
				   windows, err);
}

static struct ctxprof_span name_of_record(struct ctxprof_bytes record)
{
	return (struct ctxprof_span){ (const char *)record.data,
				      record.size ? record.size - 1 : 0 };
}

enum ctxprof_status ctxprof_snapshot_name(struct ctxprof_snapshot *snapshot,
					  uint64_t guid,
					  struct ctxprof_span *name,
					  struct ctxprof_error *err)
{
	const struct ctxprof_key key = ctxprof_name_key(guid);
	struct ctxprof_bytes record;

	CTXPROF_TRY(ctxprof_record_get(&snapshot->records, &key, &record, err));
	*name = name_of_record(record);
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_snapshot_each_name(
	struct ctxprof_snapshot *snapshot,
	bool (*visit)(void *context, uint64_t guid, struct ctxprof_span name),
	void *context, struct ctxprof_error *err)
{
	struct ctxprof_scan scan = ctxprof_scan(
		&snapshot->records, ctxprof_key(CTXPROF_TABLE_NAMES));

	while (ctxprof_scan_next(&scan, err) &&
	       visit(context, ctxprof_key_get64(&scan.key, 0),
		     name_of_record(scan.value)))
		continue;
	return scan.status;
}

enum ctxprof_status ctxprof_snapshot_hash(struct ctxprof_snapshot *snapshot,
					  struct ctxprof_function *function,
					  struct ctxprof_error *err)
{
	struct ctxprof_key key;

	if (function->hashed || !snapshot->has_hashes)
		return CTXPROF_OK;
	key = ctxprof_hash_key(function->shape, function->guid,
			       function->counters);
	return ctxprof_record_read(&snapshot->records, &key, &function->hash,
				   sizeof(function->hash), &function->hashed,
				   err);
}

enum ctxprof_status ctxprof_snapshot_table(struct ctxprof_snapshot *snapshot,
					   uint64_t module,
					   struct ctxprof_table **table,
					   struct ctxprof_error *err)
{
	const struct ctxprof_key key =
		ctxprof_key_and64(ctxprof_key(CTXPROF_TABLE_MODULES), module);
	struct ctxprof_buffer blob = { 0 };
	enum ctxprof_status status =
		ctxprof_blob_get(&snapshot->records, &key, &blob, err);

	*table = NULL;
	if (!status && blob.size) {
		*table = ctxprof_table_new(module, blob.size);
		if (*table)
			memcpy((*table)->data, blob.data, blob.size);
		else
			status = ctxprof_fail_nomem(err);
	}
	ctxprof_buffer_release(&blob);
	return status;
}

enum ctxprof_status ctxprof_snapshot_each_reject(
	struct ctxprof_snapshot *snapshot,
	bool (*visit)(void *context, const struct ctxprof_reject *reject),
	void *context, struct ctxprof_error *err)
{
	struct ctxprof_scan scan = ctxprof_scan(
		&snapshot->records, ctxprof_key(CTXPROF_TABLE_REJECTS));
	struct ctxprof_reject reject;
	struct ctxprof_series series;

	while (ctxprof_reject_next(&scan, &reject, &series, err) &&
	       visit(context, &reject))
		continue;
	return scan.status;
}

enum ctxprof_status ctxprof_snapshot_has_id(struct ctxprof_snapshot *snapshot,
					    const struct ctxprof_id *id,
					    bool *merged,
					    struct ctxprof_error *err)
{
	const uint64_t made = ctxprof_id_time(id);
	char text[2][CTXPROF_TIME_TEXT];

	CTXPROF_TRY(ctxprof_ledger_has_id(&snapshot->records, id, merged, err));
	if (*merged || !made || made > snapshot->horizon)
		return CTXPROF_OK;
	return ctxprof_fail(err, CTXPROF_STALE,
			    "its id dates from %s, and the store has forgotten "
			    "ids up to %s, so it may have been merged already; "
			    "'ctxprof-ingest add --force' merges it anyway",
			    ctxprof_format_time(text[0], made),
			    ctxprof_format_time(text[1], snapshot->horizon));
}
