#include "store/db/ledger.h"

#include "store/db/writer.h"

static struct ctxprof_key key_in(enum ctxprof_db_table table,
				 const struct ctxprof_id *id)
{
	return ctxprof_key_and(ctxprof_key(table), id, sizeof(*id));
}

/* Timed ids stand apart, so that the old ones are found without a full scan. */
static struct ctxprof_key id_key(const struct ctxprof_id *id)
{
	return key_in(ctxprof_id_time(id) ? CTXPROF_TABLE_TIMED_IDS
					  : CTXPROF_TABLE_OTHER_IDS,
		      id);
}

enum ctxprof_status ctxprof_ledger_has_id(struct ctxprof_records *records,
					  const struct ctxprof_id *id,
					  bool *found,
					  struct ctxprof_error *err)
{
	const struct ctxprof_key key = id_key(id);
	uint32_t second;

	return ctxprof_record_read(records, &key, &second, sizeof(second),
				   found, err);
}

enum ctxprof_status ctxprof_txn_remember(struct ctxprof_txn *txn,
					 const struct ctxprof_id *id,
					 struct ctxprof_error *err)
{
	const struct ctxprof_key key = id_key(id);
	const uint32_t second = (uint32_t)(txn->meta.revision / CTXPROF_SECOND);
	const struct ctxprof_key reject = key_in(CTXPROF_TABLE_REJECTS, id);

	CTXPROF_TRY(ctxprof_records_remove(&txn->records, &reject, err));
	return ctxprof_record_put(&txn->records, &key, &second, sizeof(second),
				  err);
}

static enum ctxprof_status forget(struct ctxprof_scan scan, uint64_t cutoff,
				  uint64_t *horizon, uint64_t *count,
				  struct ctxprof_error *err)
{
	while (ctxprof_scan_next(&scan, err)) {
		struct ctxprof_id id;
		uint32_t merged;
		uint64_t made;

		memcpy(&id, scan.key.bytes, sizeof(id));
		memcpy(&merged, scan.value.data, sizeof(merged));
		made = ctxprof_id_time(&id);
		if (made >= cutoff)
			break;
		if (merged >= cutoff / CTXPROF_SECOND)
			continue;
		CTXPROF_TRY(
			ctxprof_records_remove(scan.records, &scan.key, err));
		if (made > *horizon)
			*horizon = made;
		++*count;
	}
	return scan.status;
}

enum ctxprof_status ctxprof_ledger_forget(struct ctxprof_records *records,
					  uint64_t cutoff, uint64_t *horizon,
					  uint64_t *count,
					  struct ctxprof_error *err)
{
	CTXPROF_TRY(forget(
		ctxprof_scan(records, ctxprof_key(CTXPROF_TABLE_TIMED_IDS)),
		cutoff, horizon, count, err));
	return forget(
		ctxprof_scan(records, ctxprof_key(CTXPROF_TABLE_OTHER_IDS)),
		cutoff, horizon, count, err);
}

enum ctxprof_status ctxprof_txn_reject(struct ctxprof_txn *txn,
				       const struct ctxprof_reject *reject,
				       struct ctxprof_error *err)
{
	const struct ctxprof_key key =
		key_in(CTXPROF_TABLE_REJECTS, &reject->id);
	const struct ctxprof_db_reject head = { reject->time, reject->status };
	struct ctxprof_buffer record = { 0 };
	uint8_t series[CTXPROF_SERIES_TEXT];
	enum ctxprof_status status;

	ctxprof_put(&record, &head, sizeof(head));
	ctxprof_put(&record, series,
		    ctxprof_series_encode(series, reject->series));
	ctxprof_put(&record, reject->name, strlen(reject->name) + 1);
	ctxprof_put(&record, reject->reason, strlen(reject->reason) + 1);
	status = record.failed
			 ? ctxprof_fail_nomem(err)
			 : ctxprof_record_put(&txn->records, &key, record.data,
					      record.size, err);
	ctxprof_buffer_release(&record);
	return status;
}

bool ctxprof_reject_next(struct ctxprof_scan *scan,
			 struct ctxprof_reject *reject,
			 struct ctxprof_series *series,
			 struct ctxprof_error *err)
{
	struct ctxprof_cursor from = { 0 };
	struct ctxprof_db_reject head;

	if (!ctxprof_scan_next(scan, err))
		return false;
	from.bytes = scan->value;
	if (!ctxprof_take(&from, sizeof(head)) ||
	    !ctxprof_series_decode(&from, series) ||
	    !(reject->name = ctxprof_take_string(&from)) ||
	    !(reject->reason = ctxprof_take_string(&from))) {
		scan->status = ctxprof_fail_damaged(err, scan->records,
						    &scan->key, "is cut short");
		return false;
	}
	memcpy(&head, scan->value.data, sizeof(head));
	memcpy(&reject->id, scan->key.bytes, sizeof(reject->id));
	reject->time = head.time;
	reject->status = (enum ctxprof_status)head.status;
	reject->series = series;
	return true;
}
