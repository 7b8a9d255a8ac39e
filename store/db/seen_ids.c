#include "store/db/seen_ids.h"

#include "store/db/reader.h"

#include <stdlib.h>
#include <sys/param.h>

/* The oldest baselines go when all together take more than this. */
#define BASELINE_BYTES (UINT64_C(64) << 20)

/* So many ids wait at most, in 50 MiB. */
#define WAITING_IDS (1 << 20)

#define ID_COLUMNS 4

static struct db_key key_in(enum db_table table, const struct id *id)
{
	return db_key_and(db_key(table), id, sizeof(*id));
}

/* Timed ids stand apart, so that the old ones are found without a full scan. */
static enum db_table table_of(const struct id *id)
{
	return id_time(id) ? DB_TABLE_TIMED_IDS : DB_TABLE_OTHER_IDS;
}

/* A row is an id and its record. */
static struct db_list id_list(struct db_records *records, enum db_table table)
{
	return (struct db_list){ records, db_key(table), .keys = ID_COLUMNS,
				 .columns = sizeof(struct db_waiting_id) /
					    sizeof(uint32_t) };
}

static struct db_row row_of(const struct id *id)
{
	struct db_row row = { 0 };

	for (size_t i = 0; i < ID_COLUMNS; i++)
		row.columns[i] = __builtin_bswap32(load32(id->bytes + 4 * i));
	return row;
}

static struct db_waiting_id entry_of(const struct db_row *row)
{
	struct db_waiting_id entry;

	for (size_t i = 0; i < ID_COLUMNS; i++)
		store32(entry.id.bytes + 4 * i,
			__builtin_bswap32(row->columns[i]));
	memcpy(&entry.record, row->columns + ID_COLUMNS, sizeof(entry.record));
	return entry;
}

static struct db_key forgotten_key(uint64_t made)
{
	return db_key_and32(db_meta_key(DB_META_FORGOTTEN),
			    (uint32_t)(made / HOUR));
}

static struct db_key baseline_key(uint32_t number)
{
	return db_key_and32(db_meta_key(DB_META_BASELINES), number);
}

static enum ctxprof_status get_id(struct db_records *records,
				  const struct id *id,
				  struct db_id_record *record,
				  struct ctxprof_error *err)
{
	const struct db_list list = id_list(records, table_of(id));
	struct db_row row = row_of(id);
	bool found;

	TRY(db_list_get(&list, &row, &found, err));
	*record = entry_of(&row).record;
	return CTXPROF_OK;
}

static uint64_t hash_id(const struct id *id)
{
	return hash_mix(load64(id->bytes), load64(id->bytes + 8));
}

static uint64_t hash_waiting(const void *items, size_t position)
{
	return hash_id(&((const struct db_waiting_id *)items)[position].id);
}

static struct db_waiting_id *find_waiting(const struct db_txn *txn,
					  const struct id *id)
{
	if (txn->ids.count)
		index_probe(slot, &txn->id_index, hash_id(id))
			if (id_same(&txn->ids.items[*slot].id, id))
				return &txn->ids.items[*slot];
	return NULL;
}

enum ctxprof_status db_txn_id(struct db_txn *txn, const struct id *id,
			      struct db_id_record *record,
			      struct ctxprof_error *err)
{
	const struct db_waiting_id *waiting = find_waiting(txn, id);

	if (!waiting)
		return get_id(&txn->records, id, record, err);
	*record = waiting->record;
	return CTXPROF_OK;
}

enum ctxprof_status db_id_set(struct db_txn *txn, const struct id *id,
			      const struct db_id_record *record,
			      struct ctxprof_error *err)
{
	struct db_waiting_id *waiting = find_waiting(txn, id);

	if (waiting)
		waiting->record = *record;
	else if (!array_push(&txn->ids,
			     (struct db_waiting_id){ *id, *record }) ||
		 !index_update(&txn->id_index, txn->ids.items, txn->ids.count,
			       hash_waiting))
		return fail_nomem(err);
	return txn->ids.count < WAITING_IDS ? CTXPROF_OK
					    : db_txn_save_ids(txn, err);
}

static enum ctxprof_status save_id(struct db_txn *txn,
				   struct db_list_edit *edit,
				   const struct db_waiting_id *waiting,
				   struct ctxprof_error *err)
{
	struct db_row row = row_of(&waiting->id);
	bool found;

	TRY(db_edit_take(edit, &row, &found, err));
	txn->meta.ids -= found;
	if (!waiting->record.merged)
		return CTXPROF_OK;
	txn->meta.ids++;
	memcpy(row.columns + ID_COLUMNS, &waiting->record,
	       sizeof(waiting->record));
	return db_edit_put(edit, &row, err);
}

static int compare_waiting(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct id));
}

enum ctxprof_status db_txn_save_ids(struct db_txn *txn,
				    struct ctxprof_error *err)
{
	if (!txn->ids.count)
		return CTXPROF_OK;
	qsort(txn->ids.items, txn->ids.count, sizeof(*txn->ids.items),
	      compare_waiting);
	for (enum db_table table = DB_TABLE_TIMED_IDS;
	     table <= DB_TABLE_OTHER_IDS; table++) {
		struct db_list_edit edit = { .list = id_list(&txn->records,
							     table) };
		enum ctxprof_status status = CTXPROF_OK;

		array_each(waiting, &txn->ids)
			if (!status && table_of(&waiting->id) == table)
				status = save_id(txn, &edit, waiting, err);
		TRY(db_edit_end(&edit, status, err));
	}
	txn->ids.count = 0;
	index_release(&txn->id_index);
	return CTXPROF_OK;
}

enum ctxprof_status db_id_put(struct db_txn *txn, const struct id *id,
			      struct db_id_record record,
			      struct ctxprof_error *err)
{
	const struct db_key reject = key_in(DB_TABLE_REJECTS, id);

	record.merged = (uint32_t)(txn->meta.clock.time / SECOND) ?: 1;
	TRY(db_records_remove(&txn->records, &reject, err));
	return db_id_set(txn, id, &record, err);
}

enum ctxprof_status db_snapshot_id(struct db_snapshot *snapshot,
				   const struct id *id,
				   struct db_id_record *record,
				   struct ctxprof_error *err)
{
	return get_id(&snapshot->records, id, record, err);
}

enum ctxprof_status db_snapshot_check_age(struct db_snapshot *snapshot,
					  const struct id *id, uint64_t written,
					  struct ctxprof_error *err)
{
	const uint64_t made = id_time(id);
	const struct db_key key = forgotten_key(made);
	struct db_forgotten newest;
	char text[TIME_TEXT];

	/* Hosts whose clocks were never set make such ids every day. */
	if (made < EARLIEST_TIME)
		return CTXPROF_OK;
	TRY(db_record_copy(&snapshot->records, &key, &newest, sizeof(newest),
			   err));
	newest.made = MAX(newest.made, snapshot->meta.horizon);
	if (made > newest.made ||
	    written > MAX(newest.made, newest.merged) + HOUR)
		return CTXPROF_OK;
	return fail(err, CTXPROF_STALE,
		    "it dates from %s, and the store has forgotten the ids of "
		    "that time, so it may have been merged already; "
		    "'ctxprof-ingest add --force' merges it anyway",
		    format_time(text, made));
}

enum ctxprof_status db_snapshot_baseline(struct db_snapshot *snapshot,
					 uint32_t number, struct buffer *out,
					 struct ctxprof_error *err)
{
	const struct db_key key = baseline_key(number);

	return db_blob_get(&snapshot->records, &key, out, err);
}

static enum ctxprof_status remove_baselines(struct db_txn *txn,
					    struct db_key prefix, uint64_t room,
					    struct ctxprof_error *err)
{
	struct db_scan scan = db_scan(&txn->records, prefix);

	/* A blob's first part has the number 0. */
	while (db_scan_next(&scan, err) &&
	       (txn->meta.baseline_bytes > room || db_key_last32(&scan.key))) {
		txn->meta.baseline_bytes -= scan.value.size;
		TRY(db_records_remove(scan.records, &scan.key, err));
	}
	return scan.status;
}

enum ctxprof_status db_txn_put_baseline(struct db_txn *txn, struct bytes bytes,
					uint32_t *number,
					struct ctxprof_error *err)
{
	struct db_key key;

	if (*number)
		TRY(remove_baselines(txn, baseline_key(*number), 0, err));
	*number = txn->meta.next_id++;
	if (!bytes.size)
		return CTXPROF_OK;
	TRY(remove_baselines(txn, db_meta_key(DB_META_BASELINES),
			     BASELINE_BYTES, err));
	key = baseline_key(*number);
	txn->meta.baseline_bytes += bytes.size;
	return db_blob_put(&txn->records, &key, bytes, err);
}

enum ctxprof_status db_txn_remember(struct db_txn *txn, const struct id *id,
				    uint64_t place, struct db_id_record record,
				    struct ctxprof_error *err)
{
	const struct keyed *found;

	if (!txn->places_sorted &&
	    !sort_keyed(txn->places.items, txn->places.count))
		return fail_nomem(err);
	txn->places_sorted = true;
	found = keys_find(&txn->places, place);
	if (found) {
		record.series = (uint32_t)(found->value >> 32);
		record.epoch = (uint32_t)found->value;
	}
	return db_id_put(txn, id, record, err);
}

static bool next_id(struct db_list_scan *scan, struct db_waiting_id *entry,
		    struct ctxprof_error *err)
{
	if (!db_list_next(scan, err))
		return false;
	*entry = entry_of(&scan->row);
	return true;
}

enum ctxprof_status db_each_id(struct db_records *records, uint64_t since,
			       db_id_visitor *visit, void *context,
			       struct ctxprof_error *err)
{
	for (enum db_table table = DB_TABLE_TIMED_IDS;
	     table <= DB_TABLE_OTHER_IDS; table++) {
		struct db_waiting_id entry;
		struct db_list_scan scan;

		db_list_scan(&scan, id_list(records, table));

		/* An id starts with 48 bits of milliseconds. */
		if (table == DB_TABLE_TIMED_IDS)
			scan.row.columns[0] =
				(uint32_t)(since / MILLISECOND >> 16);
		while (next_id(&scan, &entry, err))
			TRY(visit(context, &entry.id, &entry.record, err));
		TRY(scan.status);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status note_forgotten(struct db_records *records,
					  uint64_t made, uint64_t merged,
					  struct ctxprof_error *err)
{
	const struct db_key key = forgotten_key(made);
	struct db_forgotten newest;

	TRY(db_record_copy(records, &key, &newest, sizeof(newest), err));
	newest.made = MAX(newest.made, made);
	newest.merged = MAX(newest.merged, merged);
	return db_record_put(records, &key, &newest, sizeof(newest), err);
}

static enum ctxprof_status forget(struct db_txn *txn, enum db_table table,
				  uint64_t cutoff, uint64_t *count,
				  struct ctxprof_error *err)
{
	struct db_waiting_id old;
	struct db_list_scan scan;

	db_list_scan(&scan, id_list(&txn->records, table));
	while (next_id(&scan, &old, err) && id_time(&old.id) < cutoff) {
		/* A file that can grow may come back at any age. */
		if (old.record.merged >= cutoff / SECOND || old.record.baseline)
			continue;
		TRY(db_id_set(txn, &old.id, &(struct db_id_record){ 0 }, err));
		if (id_time(&old.id) >= EARLIEST_TIME)
			TRY(note_forgotten(&txn->records, id_time(&old.id),
					   old.record.merged * SECOND, err));
		++*count;
	}
	return scan.status;
}

enum ctxprof_status db_forget_ids(struct db_txn *txn, uint64_t cutoff,
				  uint64_t *count, struct ctxprof_error *err)
{
	TRY(forget(txn, DB_TABLE_TIMED_IDS, cutoff, count, err));
	return forget(txn, DB_TABLE_OTHER_IDS, cutoff, count, err);
}

enum ctxprof_status db_txn_reject(struct db_txn *txn,
				  const struct db_reject *reject,
				  struct ctxprof_error *err)
{
	const struct db_key key = key_in(DB_TABLE_REJECTS, &reject->id);
	const struct db_reject_record head = { reject->time, reject->status,
					       txn->meta.next_id };
	struct buffer record = { 0 };
	uint8_t series[DB_SERIES_TEXT];
	enum ctxprof_status status;

	buffer_put(&record, &head, sizeof(head));
	buffer_put(&record, series, db_series_encode(series, reject->series));
	buffer_put(&record, reject->name, strlen(reject->name) + 1);
	buffer_put(&record, reject->reason, strlen(reject->reason) + 1);
	status = record.failed ? fail_nomem(err)
			       : db_record_put(&txn->records, &key, record.data,
					       record.size, err);
	buffer_release(&record);
	return status;
}

bool db_reject_next(struct db_scan *scan, struct db_reject *reject,
		    struct series *series, struct ctxprof_error *err)
{
	struct cursor from = { 0 };
	struct db_reject_record head;

	if (!db_scan_next(scan, err))
		return false;
	from.bytes = scan->value;
	if (!cursor_take(&from, sizeof(head)) ||
	    !db_series_decode(&from, series) ||
	    !(reject->name = db_take_string(&from)) ||
	    !(reject->reason = db_take_string(&from))) {
		scan->status = db_fail_damaged(err, scan->records, &scan->key,
					       "is cut short");
		return false;
	}
	memcpy(&head, scan->value.data, sizeof(head));
	memcpy(&reject->id, scan->key.bytes, sizeof(reject->id));
	reject->time = head.time;
	reject->status = (enum ctxprof_status)head.status;
	reject->series = series;
	return true;
}
