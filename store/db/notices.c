#include "store/db/notices.h"

#include "store/db/reader.h"
#include "store/db/seen_ids.h"
#include "store/db/sources.h"

#include <xxhash.h>

/* The first byte of a notice's key. */
enum notice_stage {
	STAGE_REJECTS = 1,
	STAGE_TABLES,
	STAGE_NAMES,
};

struct notice_sender {
	struct db_snapshot *snapshot;
	uint32_t serial;
	db_notice_filter *wants;
	db_rollup_visitor *visit;
	void *context;
	struct profile unit;
};

struct progress_update {
	struct db_key key;
	const struct db_progress *progress;
	const db_debts *debts;
};

static struct db_key progress_key(const char *receiver)
{
	return db_key_and64(db_meta_key(DB_META_PROGRESS),
			    XXH3_64bits(receiver, strlen(receiver)));
}

static struct db_key debts_key(struct db_key progress)
{
	return db_key_and32(progress, 0);
}

static enum ctxprof_status get_debts(struct db_records *records,
				     struct db_key key, db_debts *debts,
				     struct ctxprof_error *err)
{
	struct buffer blob = { 0 };
	enum ctxprof_status status = db_blob_get(records, &key, &blob, err);
	struct db_debt debt;

	for (size_t at = 0; !status && blob.size - at >= sizeof(debt);
	     at += sizeof(debt)) {
		memcpy(&debt, blob.data + at, sizeof(debt));
		if (!array_push(debts, debt))
			status = fail_nomem(err);
	}
	buffer_release(&blob);
	return status;
}

enum ctxprof_status db_progress_get(struct db *db, const char *receiver,
				    struct db_progress *progress,
				    db_debts *debts, struct ctxprof_error *err)
{
	const struct db_key key = progress_key(receiver);
	struct db_snapshot *snapshot;
	enum ctxprof_status status;

	TRY(db_snapshot_open(&snapshot, db, err));
	status = db_record_copy(&snapshot->records, &key, progress,
				sizeof(*progress), err)
			 ?: get_debts(&snapshot->records, debts_key(key), debts,
				      err);
	db_snapshot_close(snapshot);
	return status;
}

static enum ctxprof_status put_progress(struct db_txn *txn, void *context,
					struct ctxprof_error *err)
{
	const struct progress_update *update = context;
	const struct db_key key = debts_key(update->key);
	const struct bytes debts = {
		(const uint8_t *)update->debts->items,
		update->debts->count * sizeof(struct db_debt),
	};

	txn->meta.next_id++;
	TRY(db_blob_put(&txn->records, &key, debts, err));
	return db_record_put(&txn->records, &update->key, update->progress,
			     sizeof(*update->progress), err);
}

enum ctxprof_status db_progress_put(struct db *db, const char *receiver,
				    const struct db_progress *progress,
				    const db_debts *debts,
				    struct ctxprof_error *err)
{
	struct progress_update update = { progress_key(receiver), progress,
					  debts };

	return db_write(db, put_progress, &update, err);
}

static void begin_notice(struct profile *unit, const struct db_info *sender,
			 enum db_notice_type type, const struct series *series)
{
	profile_clear(unit);
	if (series)
		unit->series = *series;
	unit->series.kind = KIND_CONTEXTUAL;
	unit->series.origin = sender->id;
	unit->window = hour_of(0);
	buffer_put64(&unit->notice, type);
}

bool db_link_make(struct profile *unit, const struct db_info *sender,
		  const struct id *id, const struct id *previous)
{
	begin_notice(unit, sender, DB_NOTICE_LINK, NULL);
	buffer_put(&unit->notice, id, sizeof(*id));
	buffer_put(&unit->notice, previous, sizeof(*previous));
	return !unit->notice.failed;
}

/* `part` tells apart the notices of the record that `scan` is at. */
static bool is_wanted(const struct notice_sender *sender,
		      enum notice_stage stage, const struct db_scan *scan,
		      uint8_t part)
{
	struct db_notice_key key = { { (uint8_t)stage } };

	_Static_assert(1 + DB_MAX_KEY + 1 <= sizeof(key),
		       "a record's key fits");
	memcpy(key.bytes + 1, scan->key.bytes, scan->key.size);
	key.bytes[sizeof(key) - 1] = part;
	return sender->wants(sender->context, &key);
}

static enum ctxprof_status send_notice(struct notice_sender *sender,
				       struct ctxprof_error *err)
{
	if (sender->unit.notice.failed)
		return fail_nomem(err);
	return sender->visit(sender->context, &sender->unit, DB_NEXT_APART,
			     err);
}

static enum ctxprof_status send_rejects(struct notice_sender *sender,
					struct ctxprof_error *err)
{
	struct db_snapshot *snapshot = sender->snapshot;
	struct db_scan scan =
		db_scan(&snapshot->records, db_key(DB_TABLE_REJECTS));
	struct buffer *notice = &sender->unit.notice;
	struct db_reject_record record;
	struct db_reject reject;
	struct series series;

	while (db_reject_next(&scan, &reject, &series, err)) {
		db_value_copy(scan.value, &record, sizeof(record));
		if (record.serial < sender->serial ||
		    !is_wanted(sender, STAGE_REJECTS, &scan, 0))
			continue;
		begin_notice(&sender->unit, &snapshot->info, DB_NOTICE_REJECT,
			     &series);
		buffer_put(notice, &reject.id, sizeof(reject.id));
		buffer_put64(notice, reject.time);
		buffer_put64(notice, reject.status);
		buffer_put(notice, reject.name, strlen(reject.name) + 1);
		buffer_put(notice, reject.reason, strlen(reject.reason) + 1);
		TRY(send_notice(sender, err));
	}
	return scan.status;
}

/* Takes over the reference to `table`, which may be NULL. */
static enum ctxprof_status send_table(struct notice_sender *sender,
				      struct function_table *table,
				      struct ctxprof_error *err)
{
	bool added;

	if (!table)
		return CTXPROF_OK;
	begin_notice(&sender->unit, &sender->snapshot->info, DB_NOTICE_NAMES,
		     NULL);
	added = profile_add_table(&sender->unit, table);
	table_unref(table);
	return added ? send_notice(sender, err) : fail_nomem(err);
}

static enum ctxprof_status send_tables(struct notice_sender *sender,
				       struct ctxprof_error *err)
{
	struct db_snapshot *snapshot = sender->snapshot;
	struct db_scan scan =
		db_scan(&snapshot->records, db_meta_key(DB_META_TABLE_USES));

	while (db_scan_next(&scan, err)) {
		const uint64_t module =
			db_key_get64(&scan.key, scan.prefix_size);
		struct function_table *table;
		struct db_table_use use;

		db_value_copy(scan.value, &use, sizeof(use));
		if (use.serial < sender->serial)
			continue;
		if (is_wanted(sender, STAGE_TABLES, &scan, 0))
			TRY(db_snapshot_table(snapshot, module, &table, err)
				    ?: send_table(sender, table, err));
		if (is_wanted(sender, STAGE_TABLES, &scan, 1))
			TRY(db_snapshot_source_map(snapshot, module, &table,
						   err)
				    ?: send_table(sender, table, err));
	}
	return scan.status;
}

/* Each part of a list holds whole GUIDs, and makes one notice. */
static enum ctxprof_status send_names(struct notice_sender *sender,
				      struct ctxprof_error *err)
{
	struct db_snapshot *snapshot = sender->snapshot;
	struct db_scan scan =
		db_scan(&snapshot->records, db_meta_key(DB_META_NAME_LISTS));

	while (db_scan_next(&scan, err)) {
		const uint64_t serial_and_part =
			db_key_get64(&scan.key, scan.prefix_size + 8);
		struct cursor guids = { .bytes = scan.value };

		if (serial_and_part >> 32 < sender->serial ||
		    !is_wanted(sender, STAGE_NAMES, &scan, 0))
			continue;
		begin_notice(&sender->unit, &snapshot->info, DB_NOTICE_NAMES,
			     NULL);
		while (cursor_left(&guids) >= sizeof(uint64_t)) {
			const uint64_t guid = cursor_take64(&guids);
			struct span name;

			TRY(db_snapshot_name(snapshot, guid, &name, err));
			if (name.text &&
			    !names_set(&sender->unit.names, guid, name))
				return fail_nomem(err);
		}
		TRY(send_notice(sender, err));
	}
	return scan.status;
}

enum ctxprof_status db_snapshot_notices(struct db_snapshot *snapshot,
					uint32_t serial,
					db_notice_filter *wants,
					db_rollup_visitor *visit, void *context,
					struct ctxprof_error *err)
{
	struct notice_sender sender = { .snapshot = snapshot,
					.serial = serial,
					.wants = wants,
					.visit = visit,
					.context = context };
	const enum ctxprof_status status = send_rejects(&sender, err)
		?: send_tables(&sender, err) ?: send_names(&sender, err);

	profile_release(&sender.unit);
	return status;
}

static struct id take_id(struct cursor *from)
{
	const uint8_t *bytes = cursor_take(from, sizeof(struct id));
	struct id id = { 0 };

	if (bytes)
		memcpy(&id, bytes, sizeof(id));
	return id;
}

static bool take_reject(struct cursor *from, struct db_reject *reject)
{
	uint64_t status;

	reject->id = take_id(from);
	reject->time = cursor_take64(from);
	status = cursor_take64(from);
	reject->name = db_take_string(from);
	reject->reason = db_take_string(from);
	if (status < CTXPROF_CORRUPT || status > CTXPROF_CONFLICT)
		return false;
	reject->status = (enum ctxprof_status)status;
	return reject->time <= INT64_MAX;
}

enum ctxprof_status db_notice_decode(struct db_notice *notice,
				     const struct profile *unit,
				     struct ctxprof_error *err)
{
	struct cursor from = { .bytes = buffer_bytes(&unit->notice) };
	bool valid = true;

	*notice = (struct db_notice){ .type = cursor_take64(&from) };
	if (notice->type == DB_NOTICE_LINK) {
		notice->link = take_id(&from);
		notice->previous = take_id(&from);
	} else if (notice->type == DB_NOTICE_REJECT) {
		valid = take_reject(&from, &notice->reject);
	} else {
		valid = notice->type == DB_NOTICE_NAMES;
	}
	if (!valid || from.overrun || !profile_is_rollup(unit) ||
	    unit->nodes.count)
		return fail(err, CTXPROF_CORRUPT,
			    "expected a link, a reject or names in the notice "
			    "of a roll-up without counts");
	return CTXPROF_OK;
}

enum ctxprof_status db_notice_check(struct db_snapshot *snapshot,
				    const struct profile *unit,
				    struct ctxprof_error *err)
{
	struct db_id_record record;
	struct db_notice notice;

	TRY(db_notice_decode(&notice, unit, err));
	if (!id_is_set(&notice.previous))
		return CTXPROF_OK;
	TRY(db_snapshot_id(snapshot, &notice.previous, &record, err));
	if (!record.merged)
		return fail(err, CTXPROF_NOT_FOUND,
			    "it follows a roll-up that this store does not "
			    "have");
	return CTXPROF_OK;
}

enum ctxprof_status db_txn_take_notice(struct db_txn *txn,
				       const struct profile *unit,
				       struct ctxprof_error *err)
{
	struct series series = unit->series;
	struct db_notice notice;

	TRY(db_notice_decode(&notice, unit, err));
	if (notice.type == DB_NOTICE_NAMES)
		return db_txn_learn(txn, unit, err);
	if (notice.type == DB_NOTICE_LINK)
		return db_id_put(txn, &notice.link, (struct db_id_record){ 0 },
				 err);
	series.kind = 0;
	series.origin = (struct id){ 0 };
	notice.reject.series = &series;
	return db_txn_reject(txn, &notice.reject, err);
}
