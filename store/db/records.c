#include "store/db/records.h"

#include "base/quota.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

enum {
	CHECKSUM_SIZE = sizeof(uint64_t),
	BLOB_PART = DB_PAGE_VALUE,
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
	[DB_TABLE_PIECES] = "pieces",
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

/* LMDB reports a write that was cut short as EIO, whatever cut it. */
static int find_cause(MDB_env *env)
{
	struct stat info;
	int fd;

	if (mdb_env_get_fd(env, &fd) || fstat(fd, &info))
		return EIO;
	return posix_fallocate(fd, info.st_size, 1 << 20) ?: EIO;
}

enum ctxprof_status db_records_failed(struct db_records *records, int code,
				      struct ctxprof_error *err)
{
	records->map_full |= code == MDB_MAP_FULL;
	return db_fail_lmdb(err, records->path,
			    code == EIO ? find_cause(records->env) : code);
}

static struct bytes bytes_of_key(const struct db_key *key)
{
	return (struct bytes){ key->bytes, key->size };
}

static struct db_key key_of_entry(enum db_table table,
				  const struct db_entry *entry)
{
	return db_key_and(db_key(table), entry->key.data,
			  (uint32_t)MIN(entry->key.size, DB_MAX_KEY));
}

/* The end of a table is after every key. */
static int compare(const struct db_entry *entry, const struct db_key *key)
{
	return entry->key.data ? db_compare_keys(entry->key, bytes_of_key(key))
			       : 1;
}

static bool starts_with(const struct db_entry *entry, const uint8_t *prefix,
			size_t size)
{
	return entry->key.data && entry->key.size >= size &&
	       !memcmp(entry->key.data, prefix, size);
}

static uint64_t checksum(enum db_table table, struct bytes key,
			 struct bytes value)
{
	return XXH3_64bits_withSeed(key.data, key.size, table) +
	       XXH3_64bits(value.data, value.size);
}

static struct bytes content(const struct db_entry *entry)
{
	return (struct bytes){ entry->value.data,
			       entry->value.size - CHECKSUM_SIZE };
}

enum ctxprof_status db_record_check(struct db_records *records,
				    enum db_table table,
				    const struct db_entry *entry,
				    struct ctxprof_error *err)
{
	const struct bytes value = content(entry);
	const uint8_t **sound = &records->sound[(uintptr_t)value.data / 4096 %
						ARRAY_LENGTH(records->sound)];
	const bool known = *sound == value.data;
	struct db_key key;

	if (!quota_charge(known ? CHECKSUM_SIZE : entry->value.size))
		return fail_nomem(err);
	if (known || !entry->key.data)
		return CTXPROF_OK;
	if (entry->value.size >= CHECKSUM_SIZE &&
	    checksum(table, entry->key, value) ==
		    load64(value.data + value.size)) {
		/* A writer's own pages change. */
		*sound = records->txn ? NULL : value.data;
		return CTXPROF_OK;
	}
	key = key_of_entry(table, entry);
	return db_fail_damaged(err, records, &key, "fails its checksum");
}

/*
 * Call before LMDB searches for `key`. The pages that it can meet are ones that
 * this transaction wrote, or else are near that key in the committed tree.
 */
static enum ctxprof_status prepare(struct db_records *records,
				   const struct db_key *key,
				   struct ctxprof_error *err)
{
	struct db_cursor *committed = &records->committed[key->table];
	MDB_cursor **cursor = &records->cursors[key->table];
	struct db_entry entry;
	int code;

	ASSERT(records->txn);
	TRY(db_cursor_seek(committed, bytes_of_key(key), &entry, err));
	TRY(db_cursor_check_near(committed, err));

	/* One cursor serves every call, so nearby keys skip the descent. */
	code = *cursor ? 0
		       : mdb_cursor_open(records->txn,
					 records->tables[key->table], cursor);
	return code ? db_records_failed(records, code, err) : CTXPROF_OK;
}

static enum ctxprof_status move_lmdb(struct db_records *records,
				     enum db_table table, MDB_cursor_op how,
				     struct db_entry *entry,
				     struct ctxprof_error *err)
{
	MDB_val key = { entry->key.size, (void *)entry->key.data }, value;
	const int code =
		mdb_cursor_get(records->cursors[table], &key, &value, how);

	*entry = (struct db_entry){ 0 };
	if (code)
		return code == MDB_NOTFOUND
			       ? CTXPROF_OK
			       : db_records_failed(records, code, err);
	entry->key = (struct bytes){ key.mv_data, key.mv_size };
	entry->value = (struct bytes){ value.mv_data, value.mv_size };
	return CTXPROF_OK;
}

/* Goes to the first record at or after `key`. */
static enum ctxprof_status move_to(struct db_records *records,
				   const struct db_key *key,
				   struct db_entry *entry,
				   struct ctxprof_error *err)
{
	ASSERT(records->open);
	if (!records->txn)
		return db_cursor_seek(&records->committed[key->table],
				      bytes_of_key(key), entry, err);
	TRY(prepare(records, key, err));
	entry->key = bytes_of_key(key);
	return move_lmdb(records, key->table,
			 key->size ? MDB_SET_RANGE : MDB_FIRST, entry, err);
}

/* Takes one step from the `entry` that move_to gave. */
static enum ctxprof_status move_by_one(struct db_records *records,
				       enum db_table table, bool forward,
				       struct db_entry *entry,
				       struct ctxprof_error *err)
{
	const MDB_cursor_op back = entry->key.data ? MDB_PREV : MDB_LAST;

	if (!records->txn)
		return db_cursor_step(&records->committed[table], forward,
				      entry, err);
	return move_lmdb(records, table, forward ? MDB_NEXT : back, entry, err);
}

/* Gives the first record at or after `key`, and proves that it is. */
static enum ctxprof_status seek(struct db_records *records,
				const struct db_key *key,
				struct db_entry *entry,
				struct ctxprof_error *err)
{
	struct db_entry before;
	int order;

	TRY(move_to(records, key, entry, err));
	TRY(db_record_check(records, key->table, entry, err));
	order = compare(entry, key);
	if (!order || !key->size)
		return CTXPROF_OK;
	before = *entry;
	TRY(move_by_one(records, key->table, false, &before, err));
	TRY(db_record_check(records, key->table, &before, err));
	if (order < 0 || (before.key.data && compare(&before, key) >= 0))
		return db_fail_damaged(err, records, key, "is out of order");
	return CTXPROF_OK;
}

enum ctxprof_status db_record_get(struct db_records *records,
				  const struct db_key *key, struct bytes *value,
				  struct ctxprof_error *err)
{
	struct db_entry entry;

	*value = (struct bytes){ 0 };
	TRY(seek(records, key, &entry, err));
	if (!compare(&entry, key))
		*value = content(&entry);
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

enum ctxprof_status db_record_put(struct db_records *records,
				  const struct db_key *key, const void *data,
				  size_t size, struct ctxprof_error *err)
{
	MDB_val name = { key->size, (void *)key->bytes };
	MDB_val value = { size + CHECKSUM_SIZE, NULL };
	int code;

	TRY(prepare(records, key, err));
	code = mdb_cursor_put(records->cursors[key->table], &name, &value,
			      MDB_RESERVE);
	if (code)
		return db_records_failed(records, code, err);
	store64(mempcpy(value.mv_data, data, size),
		checksum(key->table, bytes_of_key(key),
			 (struct bytes){ data, size }));
	return CTXPROF_OK;
}

enum ctxprof_status db_records_remove(struct db_records *records,
				      const struct db_key *prefix,
				      struct ctxprof_error *err)
{
	const enum db_table table = prefix->table;

	for (;;) {
		struct db_entry entry;
		struct db_key key;
		int code;

		TRY(move_to(records, prefix, &entry, err));
		if (!starts_with(&entry, prefix->bytes, prefix->size))
			return CTXPROF_OK;
		key = key_of_entry(table, &entry);
		if (key.size != prefix->size)
			TRY(prepare(records, &key, err));
		TRY(db_cursor_check_wide(&records->committed[table], err));
		code = mdb_cursor_del(records->cursors[table], 0);
		if (code)
			return db_records_failed(records, code, err);
		/* After a removal, LMDB's next step may stay in place. */
		mdb_cursor_close(records->cursors[table]);
		records->cursors[table] = NULL;
	}
}

enum ctxprof_status db_records_count(struct db_records *records,
				     enum db_table table, uint64_t *count,
				     struct ctxprof_error *err)
{
	MDB_stat stat = { .ms_entries =
				  records->committed[table].tree.entries };
	const int code = records->txn ? mdb_stat(records->txn,
						 records->tables[table], &stat)
				      : 0;

	*count = stat.ms_entries;
	return code ? db_records_failed(records, code, err) : CTXPROF_OK;
}

static enum ctxprof_status step(struct db_scan *scan, struct db_entry *entry,
				struct ctxprof_error *err)
{
	struct db_records *records = scan->records;
	const enum db_table table = scan->key.table;

	if (!scan->value.data)
		return seek(records, &scan->key, entry, err);
	TRY(move_to(records, &scan->key, entry, err));
	if (compare(entry, &scan->key)) /* it was removed, or is hidden */
		return seek(records, &scan->key, entry, err);
	TRY(move_by_one(records, table, true, entry, err));
	TRY(db_record_check(records, table, entry, err));
	if (compare(entry, &scan->key) <= 0)
		return db_fail_damaged(err, records, &scan->key,
				       "is out of order");
	return CTXPROF_OK;
}

bool db_scan_next(struct db_scan *scan, struct ctxprof_error *err)
{
	struct db_entry entry;

	scan->status = step(scan, &entry, err);
	if (scan->status ||
	    !starts_with(&entry, scan->key.bytes, scan->prefix_size))
		return false;
	scan->key = key_of_entry(scan->key.table, &entry);
	scan->value = content(&entry);
	return true;
}

enum ctxprof_status db_scan_peek(const struct db_scan *scan,
				 struct bytes *value, struct ctxprof_error *err)
{
	struct db_entry entry;

	*value = (struct bytes){ 0 };
	TRY(move_to(scan->records, &scan->key, &entry, err));
	if (!starts_with(&entry, scan->key.bytes, scan->prefix_size))
		return CTXPROF_OK;
	*value = content(&entry);
	return db_record_check(scan->records, scan->key.table, &entry, err);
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

enum ctxprof_status db_blob_read(struct db_records *records,
				 const struct db_key *key, size_t offset,
				 size_t size, struct buffer *out,
				 struct ctxprof_error *err)
{
	for (size_t run; size; offset += run, size -= run) {
		const struct db_key name =
			db_key_and32(*key, (uint32_t)(offset / BLOB_PART));
		const size_t start = offset % BLOB_PART;
		struct bytes part;

		run = MIN(size, BLOB_PART - start);
		TRY(db_record_get(records, &name, &part, err));
		if (!part.data || part.size < start + run)
			return db_fail_damaged(err, records, &name,
					       "is missing or cut short");
		buffer_put(out, part.data + start, run);
	}
	return out->failed ? fail_nomem(err) : CTXPROF_OK;
}

enum ctxprof_status db_record_decoded(struct db_records *records,
				      const struct db_key *key,
				      enum ctxprof_status status,
				      struct ctxprof_error *err)
{
	if (status == CTXPROF_NOMEM)
		return fail_nomem(err);
	return status ? db_fail_damaged(err, records, key, "is malformed")
		      : CTXPROF_OK;
}

void db_records_close_cursors(struct db_records *records)
{
	for (int table = 0; table < DB_TABLES; table++) {
		mdb_cursor_close(records->cursors[table]);
		records->cursors[table] = NULL;
	}
}
