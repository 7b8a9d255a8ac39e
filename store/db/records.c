#include "store/db/records.h"

#include "store/base/array.h"
#include "store/base/text.h"

#include <errno.h>
#include <xxhash.h>

enum {
	CHECKSUM_SIZE = sizeof(uint64_t),
	BLOB_PART = 4 * 4096 - 16 - CHECKSUM_SIZE,
};

const char *const ctxprof_table_names[CTXPROF_TABLES] = {
	[CTXPROF_TABLE_META] = "meta",
	[CTXPROF_TABLE_SERIES] = "series",
	[CTXPROF_TABLE_DICTIONARIES] = "dictionaries",
	[CTXPROF_TABLE_PAGES] = "pages",
	[CTXPROF_TABLE_SUMS] = "sums",
	[CTXPROF_TABLE_COUNTS] = "counts",
	[CTXPROF_TABLE_ANNEXES] = "annexes",
	[CTXPROF_TABLE_NAMES] = "names",
	[CTXPROF_TABLE_MODULES] = "modules",
	[CTXPROF_TABLE_HASHES] = "hashes",
	[CTXPROF_TABLE_TIMED_IDS] = "timed-ids",
	[CTXPROF_TABLE_OTHER_IDS] = "other-ids",
	[CTXPROF_TABLE_REJECTS] = "rejects",
};

void ctxprof_error_set_lmdb(struct ctxprof_error *err, const char *path,
			    int code)
{
	enum ctxprof_status status = CTXPROF_DAMAGED;

	if (code > 0) {
		errno = code;
		ctxprof_error_set_errno(err, "%s", path);
		return;
	}
	if (code == MDB_MAP_FULL || code == MDB_TXN_FULL)
		status = CTXPROF_FULL;
	else if (code == MDB_READERS_FULL || code == MDB_MAP_RESIZED)
		status = CTXPROF_BUSY;
	else if (code == MDB_PANIC)
		status = CTXPROF_IO;
	ctxprof_error_set(err, status, "%s: %s", path, mdb_strerror(code));
}

void ctxprof_error_set_damaged(struct ctxprof_error *err, const char *path,
			       const struct ctxprof_key *key, const char *how)
{
	char hex[2 * sizeof(key->bytes) + 1];

	ctxprof_error_set(err, CTXPROF_DAMAGED,
			  "%s is damaged: record %s of table %s %s", path,
			  ctxprof_format_hex(hex, key->bytes, key->size),
			  ctxprof_table_names[key->table], how);
}

static enum ctxprof_status fail(struct ctxprof_records *records, int code,
				struct ctxprof_error *err)
{
	records->map_full |= code == MDB_MAP_FULL;
	return ctxprof_fail_lmdb(err, records->path, code);
}

static MDB_val value_of_key(const struct ctxprof_key *key)
{
	return (MDB_val){ key->size, (void *)key->bytes };
}

static struct ctxprof_key key_of_value(enum ctxprof_db_table table, MDB_val key)
{
	const size_t room = sizeof(((struct ctxprof_key *)NULL)->bytes);

	return ctxprof_key_and(
		ctxprof_key(table), key.mv_data,
		(uint32_t)(key.mv_size < room ? key.mv_size : room));
}

static int compare(MDB_val a, const struct ctxprof_key *b)
{
	return memcmp(a.mv_data, b->bytes,
		      a.mv_size < b->size ? a.mv_size : b->size)
		       ?: CTXPROF_COMPARE(a.mv_size, b->size);
}

static bool starts_with(MDB_val key, const uint8_t *prefix, size_t size)
{
	return key.mv_size >= size && !memcmp(key.mv_data, prefix, size);
}

static uint64_t checksum(enum ctxprof_db_table table, MDB_val key,
			 const void *data, size_t size)
{
	return XXH3_64bits_withSeed(key.mv_data, key.mv_size, table) +
	       XXH3_64bits(data, size);
}

/* A record as LMDB gives it. Past the last one, `key.mv_data` is NULL. */
struct raw {
	MDB_val key, value;
};

static enum ctxprof_status check(struct ctxprof_records *records,
				 enum ctxprof_db_table table, struct raw raw,
				 struct ctxprof_error *err)
{
	const uint8_t *data = raw.value.mv_data;
	const size_t size = raw.value.mv_size - CHECKSUM_SIZE;
	struct ctxprof_key key;

	if (!raw.key.mv_data || (raw.value.mv_size >= CHECKSUM_SIZE &&
				 checksum(table, raw.key, data, size) ==
					 ctxprof_load64(data + size)))
		return CTXPROF_OK;
	key = key_of_value(table, raw.key);
	return ctxprof_fail_damaged(err, records, &key, "fails its checksum");
}

static struct ctxprof_bytes content(struct raw raw)
{
	return (struct ctxprof_bytes){ raw.value.mv_data,
				       raw.value.mv_size - CHECKSUM_SIZE };
}

/* One cursor a table serves every call, so nearby keys skip the descent. */
static int open_cursor(struct ctxprof_records *records,
		       enum ctxprof_db_table table)
{
	return records->cursors[table]
		       ? 0
		       : mdb_cursor_open(records->txn, records->tables[table],
					 &records->cursors[table]);
}

static enum ctxprof_status move(struct ctxprof_records *records,
				enum ctxprof_db_table table, MDB_cursor_op how,
				struct raw *raw, struct ctxprof_error *err)
{
	const int code = open_cursor(records, table)
				 ?: mdb_cursor_get(records->cursors[table],
						   &raw->key, &raw->value, how);

	if (code == MDB_NOTFOUND)
		*raw = (struct raw){ 0 };
	else if (code)
		return fail(records, code, err);
	return CTXPROF_OK;
}

static enum ctxprof_status move_to(struct ctxprof_records *records,
				   const struct ctxprof_key *key,
				   struct raw *raw, struct ctxprof_error *err)
{
	raw->key = value_of_key(key);
	return move(records, key->table, key->size ? MDB_SET_RANGE : MDB_FIRST,
		    raw, err);
}

/* Gives the first record at or after `key`, and proves that it is. */
static enum ctxprof_status seek(struct ctxprof_records *records,
				const struct ctxprof_key *key, struct raw *raw,
				struct ctxprof_error *err)
{
	struct raw before = { 0 };
	int order;

	CTXPROF_TRY(move_to(records, key, raw, err));
	CTXPROF_TRY(check(records, key->table, *raw, err));
	order = raw->key.mv_data ? compare(raw->key, key) : 1;
	if (!order || !key->size)
		return CTXPROF_OK;
	CTXPROF_TRY(move(records, key->table,
			 raw->key.mv_data ? MDB_PREV : MDB_LAST, &before, err));
	CTXPROF_TRY(check(records, key->table, before, err));
	if (order < 0 || (before.key.mv_data && compare(before.key, key) >= 0))
		return ctxprof_fail_damaged(err, records, key,
					    "is out of order");
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_record_get(struct ctxprof_records *records,
				       const struct ctxprof_key *key,
				       struct ctxprof_bytes *value,
				       struct ctxprof_error *err)
{
	struct raw raw = { 0 };

	*value = (struct ctxprof_bytes){ 0 };
	CTXPROF_TRY(seek(records, key, &raw, err));
	if (raw.key.mv_data && !compare(raw.key, key))
		*value = content(raw);
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_record_read(struct ctxprof_records *records,
					const struct ctxprof_key *key, void *to,
					size_t size, bool *found,
					struct ctxprof_error *err)
{
	struct ctxprof_bytes value;

	CTXPROF_TRY(ctxprof_record_get(records, key, &value, err));
	if (found)
		*found = value.data;
	if (!value.data)
		return found ? CTXPROF_OK
			     : ctxprof_fail_damaged(err, records, key,
						    "is missing");
	if (value.size != size)
		return ctxprof_fail_damaged(err, records, key,
					    "has the wrong size");
	memcpy(to, value.data, size);
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_record_insert(struct ctxprof_records *records,
					  const struct ctxprof_key *key,
					  const void *data, size_t size,
					  struct ctxprof_bytes *known,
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
		return fail(records, code, err);
	if (known)
		*known = (struct ctxprof_bytes){ 0 };
	memcpy(raw.value.mv_data, data, size);
	ctxprof_store64((uint8_t *)raw.value.mv_data + size,
			checksum(key->table, value_of_key(key), data, size));
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_record_put(struct ctxprof_records *records,
				       const struct ctxprof_key *key,
				       const void *data, size_t size,
				       struct ctxprof_error *err)
{
	return ctxprof_record_insert(records, key, data, size, NULL, err);
}

enum ctxprof_status ctxprof_records_remove(struct ctxprof_records *records,
					   const struct ctxprof_key *prefix,
					   struct ctxprof_error *err)
{
	for (;;) {
		struct raw raw;
		int code;

		CTXPROF_TRY(move_to(records, prefix, &raw, err));
		if (!raw.key.mv_data ||
		    !starts_with(raw.key, prefix->bytes, prefix->size))
			return CTXPROF_OK;
		code = mdb_cursor_del(records->cursors[prefix->table], 0);
		if (code)
			return fail(records, code, err);
		/* After a removal, LMDB's next step may stay in place. */
		mdb_cursor_close(records->cursors[prefix->table]);
		records->cursors[prefix->table] = NULL;
	}
}

enum ctxprof_status ctxprof_records_count(struct ctxprof_records *records,
					  enum ctxprof_db_table table,
					  uint64_t *count,
					  struct ctxprof_error *err)
{
	MDB_stat stat;
	const int code = mdb_stat(records->txn, records->tables[table], &stat);

	if (code)
		return fail(records, code, err);
	*count = stat.ms_entries;
	return CTXPROF_OK;
}

static enum ctxprof_status step(struct ctxprof_scan *scan, struct raw *raw,
				struct ctxprof_error *err)
{
	struct ctxprof_records *records = scan->records;
	const enum ctxprof_db_table table = scan->key.table;

	if (!scan->value.data)
		return seek(records, &scan->key, raw, err);
	CTXPROF_TRY(move_to(records, &scan->key, raw, err));
	if (raw->key.mv_data && !compare(raw->key, &scan->key))
		CTXPROF_TRY(move(records, table, MDB_NEXT, raw, err));
	CTXPROF_TRY(check(records, table, *raw, err));
	if (raw->key.mv_data && compare(raw->key, &scan->key) <= 0)
		return ctxprof_fail_damaged(err, records, &scan->key,
					    "is out of order");
	return CTXPROF_OK;
}

bool ctxprof_scan_next(struct ctxprof_scan *scan, struct ctxprof_error *err)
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

enum ctxprof_status ctxprof_blob_put(struct ctxprof_records *records,
				     const struct ctxprof_key *key,
				     struct ctxprof_bytes blob,
				     struct ctxprof_error *err)
{
	CTXPROF_TRY(ctxprof_records_remove(records, key, err));
	for (size_t done = 0; done < blob.size; done += BLOB_PART) {
		const struct ctxprof_key part =
			ctxprof_key_and32(*key, (uint32_t)(done / BLOB_PART));
		const size_t left = blob.size - done;

		CTXPROF_TRY(ctxprof_record_put(
			records, &part, blob.data + done,
			left < BLOB_PART ? left : BLOB_PART, err));
	}
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_blob_get(struct ctxprof_records *records,
				     const struct ctxprof_key *key,
				     struct ctxprof_buffer *blob,
				     struct ctxprof_error *err)
{
	struct ctxprof_scan scan = ctxprof_scan(records, *key);

	while (ctxprof_scan_next(&scan, err))
		ctxprof_put(blob, scan.value.data, scan.value.size);
	return blob->failed ? ctxprof_fail_nomem(err) : scan.status;
}

static enum ctxprof_status audit(struct ctxprof_records *records,
				 enum ctxprof_db_table table, struct raw raw,
				 struct ctxprof_error *err)
{
	struct ctxprof_key key;
	MDB_val found;

	CTXPROF_TRY(check(records, table, raw, err));
	if (!mdb_get(records->txn, records->tables[table], &raw.key, &found))
		return CTXPROF_OK;
	key = key_of_value(table, raw.key);
	return ctxprof_fail_damaged(err, records, &key, "cannot be found");
}

enum ctxprof_status
ctxprof_records_audit(struct ctxprof_records *records,
		      enum ctxprof_db_table table,
		      void (*report)(void *context, const char *fault),
		      void *context, uint64_t *count, struct ctxprof_error *err)
{
	struct raw raw;

	CTXPROF_TRY(move(records, table, MDB_FIRST, &raw, err));
	for (; raw.key.mv_data; ++*count) {
		if (audit(records, table, raw, err))
			report(context, err->message);
		CTXPROF_TRY(move(records, table, MDB_NEXT, &raw, err));
	}
	return CTXPROF_OK;
}

void ctxprof_records_close_cursors(struct ctxprof_records *records)
{
	for (int table = 0; table < CTXPROF_TABLES; table++) {
		mdb_cursor_close(records->cursors[table]);
		records->cursors[table] = NULL;
	}
}
