#include "store/db/records.h"

#include "base/array.h"
#include "base/quota.h"
#include "base/text.h"

#include <errno.h>
#include <sys/param.h>
#include <xxhash.h>

enum {
	CHECKSUM_SIZE = sizeof(uint64_t),
	BLOB_PART = 4 * 4096 - 16 - CHECKSUM_SIZE,
};

const char *const db_table_names[DB_TABLES] = {
	[DB_TABLE_META] = "meta",
	[DB_TABLE_SERIES] = "series",
	[DB_TABLE_DICTIONARIES] = "dictionaries",
	[DB_TABLE_PAGES] = "pages",
	[DB_TABLE_SUMS] = "sums",
	[DB_TABLE_COUNTS] = "counts",
	[DB_TABLE_METADATA] = "annexes",
	[DB_TABLE_NAMES] = "names",
	[DB_TABLE_MODULES] = "modules",
	[DB_TABLE_HASHES] = "hashes",
	[DB_TABLE_TIMED_IDS] = "timed-ids",
	[DB_TABLE_OTHER_IDS] = "other-ids",
	[DB_TABLE_REJECTS] = "rejects",
};

void db_error_set_lmdb(struct ctxprof_error *err, const char *path, int code)
{
	enum ctxprof_status status = CTXPROF_DAMAGED;

	if (code > 0) {
		errno = code;
		error_set_errno(err, "%s", path);
		return;
	}
	if (code == MDB_MAP_FULL || code == MDB_TXN_FULL)
		status = CTXPROF_FULL;
	else if (code == MDB_READERS_FULL || code == MDB_MAP_RESIZED)
		status = CTXPROF_BUSY;
	else if (code == MDB_PANIC)
		status = CTXPROF_IO;
	error_set(err, status, "%s: %s", path, mdb_strerror(code));
}

void db_error_set_damaged(struct ctxprof_error *err, const char *path,
			  const struct db_key *key, const char *how)
{
	char hex[2 * sizeof(key->bytes) + 1];

	error_set(err, CTXPROF_DAMAGED,
		  "%s is damaged: record %s of table %s %s", path,
		  format_hex(hex, key->bytes, key->size),
		  db_table_names[key->table], how);
}

static enum ctxprof_status records_failed(struct db_records *records, int code,
					  struct ctxprof_error *err)
{
	records->map_full |= code == MDB_MAP_FULL;
	return db_fail_lmdb(err, records->path, code);
}

static MDB_val value_of_key(const struct db_key *key)
{
	return (MDB_val){ key->size, (void *)key->bytes };
}

static struct db_key key_of_value(enum db_table table, MDB_val key)
{
	return db_key_and(db_key(table), key.mv_data,
			  (uint32_t)(MIN(key.mv_size, DB_MAX_KEY)));
}

static int compare(MDB_val a, const struct db_key *b)
{
	return memcmp(a.mv_data, b->bytes,
		      a.mv_size < b->size ? a.mv_size : b->size)
		       ?: COMPARE(a.mv_size, b->size);
}

static bool starts_with(MDB_val key, const uint8_t *prefix, size_t size)
{
	return key.mv_size >= size && !memcmp(key.mv_data, prefix, size);
}

static uint64_t checksum(enum db_table table, MDB_val key, const void *data,
			 size_t size)
{
	return XXH3_64bits_withSeed(key.mv_data, key.mv_size, table) +
	       XXH3_64bits(data, size);
}

/* A record as LMDB gives it. Past the last one, `key.mv_data` is NULL. */
struct raw {
	MDB_val key, value;
};

static enum ctxprof_status check(struct db_records *records,
				 enum db_table table, struct raw raw,
				 struct ctxprof_error *err)
{
	const uint8_t *data = raw.value.mv_data;
	const size_t size = raw.value.mv_size - CHECKSUM_SIZE;
	struct db_key key;

	if (!quota_charge(raw.value.mv_size))
		return fail_nomem(err);
	if (!raw.key.mv_data ||
	    (raw.value.mv_size >= CHECKSUM_SIZE &&
	     checksum(table, raw.key, data, size) == load64(data + size)))
		return CTXPROF_OK;
	key = key_of_value(table, raw.key);
	return db_fail_damaged(err, records, &key, "fails its checksum");
}

static struct bytes content(struct raw raw)
{
	return (struct bytes){ raw.value.mv_data,
			       raw.value.mv_size - CHECKSUM_SIZE };
}

/* One cursor a table serves every call, so nearby keys skip the descent. */
static int open_cursor(struct db_records *records, enum db_table table)
{
	return records->cursors[table]
		       ? 0
		       : mdb_cursor_open(records->txn, records->tables[table],
					 &records->cursors[table]);
}

static enum ctxprof_status move(struct db_records *records, enum db_table table,
				MDB_cursor_op how, struct raw *raw,
				struct ctxprof_error *err)
{
	const int code = open_cursor(records, table)
				 ?: mdb_cursor_get(records->cursors[table],
						   &raw->key, &raw->value, how);

	if (code == MDB_NOTFOUND)
		*raw = (struct raw){ 0 };
	else if (code)
		return records_failed(records, code, err);
	return CTXPROF_OK;
}

static enum ctxprof_status move_to(struct db_records *records,
				   const struct db_key *key, struct raw *raw,
				   struct ctxprof_error *err)
{
	raw->key = value_of_key(key);
	return move(records, key->table, key->size ? MDB_SET_RANGE : MDB_FIRST,
		    raw, err);
}

/* Gives the first record at or after `key`, and proves that it is. */
static enum ctxprof_status seek(struct db_records *records,
				const struct db_key *key, struct raw *raw,
				struct ctxprof_error *err)
{
	struct raw before = { 0 };
	int order;

	TRY(move_to(records, key, raw, err));
	TRY(check(records, key->table, *raw, err));
	order = raw->key.mv_data ? compare(raw->key, key) : 1;
	if (!order || !key->size)
		return CTXPROF_OK;
	TRY(move(records, key->table, raw->key.mv_data ? MDB_PREV : MDB_LAST,
		 &before, err));
	TRY(check(records, key->table, before, err));
	if (order < 0 || (before.key.mv_data && compare(before.key, key) >= 0))
		return db_fail_damaged(err, records, key, "is out of order");
	return CTXPROF_OK;
}

enum ctxprof_status db_record_get(struct db_records *records,
				  const struct db_key *key, struct bytes *value,
				  struct ctxprof_error *err)
{
	struct raw raw = { 0 };

	*value = (struct bytes){ 0 };
	TRY(seek(records, key, &raw, err));
	if (raw.key.mv_data && !compare(raw.key, key))
		*value = content(raw);
	return CTXPROF_OK;
}

enum ctxprof_status db_record_read(struct db_records *records,
				   const struct db_key *key, void *to,
				   size_t size, bool *found,
				   struct ctxprof_error *err)
{
	struct bytes value;

	TRY(db_record_get(records, key, &value, err));
	if (found)
		*found = value.data;
	if (!value.data)
		return found ? CTXPROF_OK
			     : db_fail_damaged(err, records, key, "is missing");
	if (value.size != size)
		return db_fail_damaged(err, records, key, "has the wrong size");
	memcpy(to, value.data, size);
	return CTXPROF_OK;
}

enum ctxprof_status db_record_insert(struct db_records *records,
				     const struct db_key *key, const void *data,
				     size_t size, struct bytes *known,
				     struct ctxprof_error *err)
{
	struct raw raw = { value_of_key(key), { size + CHECKSUM_SIZE, NULL } };
	const unsigned flags = MDB_RESERVE | (known ? MDB_NOOVERWRITE : 0);
	const int code = open_cursor(records, key->table)
				 ?: mdb_cursor_put(records->cursors[key->table],
						   &raw.key, &raw.value, flags);

	if (known && code == MDB_KEYEXIST) {
		*known = content(raw);
		return check(records, key->table, raw, err);
	}
	if (code)
		return records_failed(records, code, err);
	if (known)
		*known = (struct bytes){ 0 };
	memcpy(raw.value.mv_data, data, size);
	store64((uint8_t *)raw.value.mv_data + size,
		checksum(key->table, value_of_key(key), data, size));
	return CTXPROF_OK;
}

enum ctxprof_status db_record_put(struct db_records *records,
				  const struct db_key *key, const void *data,
				  size_t size, struct ctxprof_error *err)
{
	return db_record_insert(records, key, data, size, NULL, err);
}

enum ctxprof_status db_records_remove(struct db_records *records,
				      const struct db_key *prefix,
				      struct ctxprof_error *err)
{
	for (;;) {
		struct raw raw;
		int code;

		TRY(move_to(records, prefix, &raw, err));
		if (!raw.key.mv_data ||
		    !starts_with(raw.key, prefix->bytes, prefix->size))
			return CTXPROF_OK;
		code = mdb_cursor_del(records->cursors[prefix->table], 0);
		if (code)
			return records_failed(records, code, err);
		/* After a removal, LMDB's next step may stay in place. */
		mdb_cursor_close(records->cursors[prefix->table]);
		records->cursors[prefix->table] = NULL;
	}
}

enum ctxprof_status db_records_count(struct db_records *records,
				     enum db_table table, uint64_t *count,
				     struct ctxprof_error *err)
{
	MDB_stat stat;
	const int code = mdb_stat(records->txn, records->tables[table], &stat);

	if (code)
		return records_failed(records, code, err);
	*count = stat.ms_entries;
	return CTXPROF_OK;
}

static enum ctxprof_status step(struct db_scan *scan, struct raw *raw,
				struct ctxprof_error *err)
{
	struct db_records *records = scan->records;
	const enum db_table table = scan->key.table;

	if (!scan->value.data)
		return seek(records, &scan->key, raw, err);
	TRY(move_to(records, &scan->key, raw, err));
	if (raw->key.mv_data && !compare(raw->key, &scan->key))
		TRY(move(records, table, MDB_NEXT, raw, err));
	TRY(check(records, table, *raw, err));
	if (raw->key.mv_data && compare(raw->key, &scan->key) <= 0)
		return db_fail_damaged(err, records, &scan->key,
				       "is out of order");
	return CTXPROF_OK;
}

bool db_scan_next(struct db_scan *scan, struct ctxprof_error *err)
{
	struct raw raw;

	scan->status = step(scan, &raw, err);
	if (scan->status || !raw.key.mv_data ||
	    !starts_with(raw.key, scan->key.bytes, scan->prefix_size))
		return false;
	scan->key = key_of_value(scan->key.table, raw.key);
	scan->value = content(raw);
	return true;
}

enum ctxprof_status db_blob_put(struct db_records *records,
				const struct db_key *key, struct bytes blob,
				struct ctxprof_error *err)
{
	TRY(db_records_remove(records, key, err));
	for (size_t done = 0; done < blob.size; done += BLOB_PART) {
		const struct db_key part =
			db_key_and32(*key, (uint32_t)(done / BLOB_PART));
		const size_t left = blob.size - done;

		TRY(db_record_put(records, &part, blob.data + done,
				  left < BLOB_PART ? left : BLOB_PART, err));
	}
	return CTXPROF_OK;
}

enum ctxprof_status db_blob_get(struct db_records *records,
				const struct db_key *key, struct buffer *blob,
				struct ctxprof_error *err)
{
	struct db_scan scan = db_scan(records, *key);

	while (db_scan_next(&scan, err))
		buffer_put(blob, scan.value.data, scan.value.size);
	return blob->failed ? fail_nomem(err) : scan.status;
}

static enum ctxprof_status audit(struct db_records *records,
				 enum db_table table, struct raw raw,
				 struct ctxprof_error *err)
{
	struct db_key key;
	MDB_val found;

	TRY(check(records, table, raw, err));
	if (!mdb_get(records->txn, records->tables[table], &raw.key, &found))
		return CTXPROF_OK;
	key = key_of_value(table, raw.key);
	return db_fail_damaged(err, records, &key, "cannot be found");
}

enum ctxprof_status
db_records_audit(struct db_records *records, enum db_table table,
		 void (*report)(void *context, const char *fault),
		 void *context, uint64_t *count, struct ctxprof_error *err)
{
	struct raw raw;

	TRY(move(records, table, MDB_FIRST, &raw, err));
	for (; raw.key.mv_data; ++*count) {
		if (audit(records, table, raw, err))
			report(context, err->message);
		TRY(move(records, table, MDB_NEXT, &raw, err));
	}
	return CTXPROF_OK;
}

void db_records_close_cursors(struct db_records *records)
{
	for (int table = 0; table < DB_TABLES; table++) {
		mdb_cursor_close(records->cursors[table]);
		records->cursors[table] = NULL;
	}
}
