#include "store/db/seen_ids.h"

#include "store/db/writer.h"

static struct db_key key_in(enum db_table table, const struct id *id)
{
	return db_key_and(db_key(table), id, sizeof(*id));
}

/* Timed ids stand apart, so that the old ones are found without a full scan. */
static struct db_key id_key(const struct id *id)
{
	return key_in(id_time(id) ? DB_TABLE_TIMED_IDS : DB_TABLE_OTHER_IDS,
		      id);
}

enum ctxprof_status db_has_seen_id(struct db_records *records,
				   const struct id *id, bool *found,
				   struct ctxprof_error *err)
{
	const struct db_key key = id_key(id);
	uint32_t second;

	return db_record_read(records, &key, &second, sizeof(second), found,
			      err);
}

enum ctxprof_status db_txn_remember(struct db_txn *txn, const struct id *id,
				    struct ctxprof_error *err)
{
	const struct db_key key = id_key(id);
	const uint32_t second = (uint32_t)(txn->meta.revision / SECOND);
	const struct db_key reject = key_in(DB_TABLE_REJECTS, id);

	TRY(db_records_remove(&txn->records, &reject, err));
	return db_record_put(&txn->records, &key, &second, sizeof(second), err);
}

static enum ctxprof_status forget(struct db_scan scan, uint64_t cutoff,
				  uint64_t *horizon, uint64_t *count,
				  struct ctxprof_error *err)
{
	while (db_scan_next(&scan, err)) {
		struct id id;
		uint32_t merged;
		uint64_t made;

		memcpy(&id, scan.key.bytes, sizeof(id));
		memcpy(&merged, scan.value.data, sizeof(merged));
		made = id_time(&id);
		if (made >= cutoff)
			break;
		if (merged >= cutoff / SECOND)
			continue;
		TRY(db_records_remove(scan.records, &scan.key, err));
		if (made > *horizon)
			*horizon = made;
		++*count;
	}
	return scan.status;
}

enum ctxprof_status db_forget_seen(struct db_records *records, uint64_t cutoff,
				   uint64_t *horizon, uint64_t *count,
				   struct ctxprof_error *err)
{
	TRY(forget(db_scan(records, db_key(DB_TABLE_TIMED_IDS)), cutoff,
		   horizon, count, err));
	return forget(db_scan(records, db_key(DB_TABLE_OTHER_IDS)), cutoff,
		      horizon, count, err);
}

enum ctxprof_status db_txn_reject(struct db_txn *txn,
				  const struct db_reject *reject,
				  struct ctxprof_error *err)
{
	const struct db_key key = key_in(DB_TABLE_REJECTS, &reject->id);
	const struct db_reject_record head = { reject->time, reject->status };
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
