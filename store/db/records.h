/*
 * Checksummed records in LMDB. A value ends with a checksum of its table, key
 * and content, and a search that misses checks the records on both sides of the
 * gap, so damage to a key is an error too, never a record that seems absent.
 */
#ifndef STORE_DB_RECORDS_H
#define STORE_DB_RECORDS_H

#include "base/assert.h"
#include "store/db/btree.h"
#include "store/db/codec.h"
#include "store/db/schema.h"

#include <lmdb.h>

extern const char *const db_table_names[DB_TABLES];

/* What a transaction does about the reserve of disk space; see space.h. */
enum db_reserve_use {
	DB_RESERVE_KEEP, /* fail rather than leave too little */
	DB_RESERVE_IGNORE,
	DB_RESERVE_SPEND,
};

/* The records as one transaction sees them. It must not be moved. */
struct db_records {
	const char *path;
	bool open;

	/* The commit that it began from. */
	struct db_file file;
	struct db_cursor committed[DB_TABLES];
	const uint8_t *sound[64]; /* direct-mapped: values checked there */
	struct db_codec codec;

	/* The rest is for writing. */
	MDB_env *env;
	MDB_txn *txn;
	MDB_dbi tables[DB_TABLES];
	MDB_cursor *cursors[DB_TABLES];
	uint64_t oldest; /* what earlier commits freed, nobody reads */
	enum db_reserve_use reserve;
	bool map_full; /* a write failed for want of address space */
};

#define DB_MAX_KEY 24

/* The value that fills a page: 4096 bytes, less its header and our checksum. */
#define DB_PAGE_VALUE (4096 - 16 - 8)

/* Numbers are big-endian, so that keys sort by them. */
struct db_key {
	enum db_table table;
	uint32_t size;
	uint8_t bytes[DB_MAX_KEY];
};

static inline struct db_key db_key(enum db_table table)
{
	return (struct db_key){ .table = table };
}

static inline struct db_key db_key_and(struct db_key key, const void *bytes,
				       uint32_t size)
{
	ASSERT(key.size + size <= DB_MAX_KEY);
	memcpy(key.bytes + key.size, bytes, size);
	key.size += size;
	return key;
}

static inline struct db_key db_key_and32(struct db_key key, uint32_t number)
{
	number = htobe32(number);
	return db_key_and(key, &number, sizeof(number));
}

static inline struct db_key db_key_and64(struct db_key key, uint64_t number)
{
	number = htobe64(number);
	return db_key_and(key, &number, sizeof(number));
}

static inline uint32_t db_key_last32(const struct db_key *key)
{
	return __builtin_bswap32(load32(key->bytes + key->size - 4));
}

static inline uint64_t db_key_get64(const struct db_key *key, size_t offset)
{
	return __builtin_bswap64(load64(key->bytes + offset));
}

void db_error_set_lmdb(struct ctxprof_error *err, const char *path, int code);
void db_error_set_damaged(struct ctxprof_error *err, const char *path,
			  const struct db_key *key, const char *how);

#define db_fail_lmdb(err, path, code) \
	(db_error_set_lmdb(err, path, code), error_status(err))
#define db_fail_damaged(err, records, key, how)                \
	(db_error_set_damaged(err, (records)->path, key, how), \
	 (enum ctxprof_status)CTXPROF_DAMAGED)

/* Turn the failure of a call of LMDB in a write transaction into an error. */
enum ctxprof_status db_records_failed(struct db_records *records, int code,
				      struct ctxprof_error *err);

/*
 * `value->data` is NULL if there is no such record. Otherwise it lasts until
 * the next write, has no alignment, and is followed by 8 readable bytes.
 */
enum ctxprof_status db_record_get(struct db_records *records,
				  const struct db_key *key, struct bytes *value,
				  struct ctxprof_error *err);

/* Copy a record of known size. Without `found`, it must be there. */
enum ctxprof_status db_record_read(struct db_records *records,
				   const struct db_key *key, void *to,
				   size_t size, bool *found,
				   struct ctxprof_error *err);

enum ctxprof_status db_record_put(struct db_records *records,
				  const struct db_key *key, const void *data,
				  size_t size, struct ctxprof_error *err);

/* Remove every record whose key starts with `prefix`. */
enum ctxprof_status db_records_remove(struct db_records *records,
				      const struct db_key *prefix,
				      struct ctxprof_error *err);

enum ctxprof_status db_records_count(struct db_records *records,
				     enum db_table table, uint64_t *count,
				     struct ctxprof_error *err);

/*
 * Walks the records whose keys start with a prefix. It holds nothing that needs
 * releasing, and the records may be read and changed between its steps:
 *
 *	struct db_scan scan = db_scan(records, prefix);
 *
 *	while (db_scan_next(&scan, err))
 *		use(&scan.key, scan.value);
 *	return scan.status;
 */
struct db_scan {
	struct db_records *records;
	struct db_key key; /* may be extended before the first step */
	uint32_t prefix_size;
	struct bytes value;
	enum ctxprof_status status;
};

static inline struct db_scan db_scan(struct db_records *records,
				     struct db_key prefix)
{
	return (struct db_scan){ .records = records,
				 .key = prefix,
				 .prefix_size = prefix.size };
}

bool db_scan_next(struct db_scan *scan, struct ctxprof_error *err);

/* The value that its first step would give, unless damage hides another. */
enum ctxprof_status db_scan_peek(const struct db_scan *scan,
				 struct bytes *value,
				 struct ctxprof_error *err);

/* A value of any size, in parts: LMDB is slow to find long runs of pages. */
enum ctxprof_status db_blob_put(struct db_records *records,
				const struct db_key *key, struct bytes blob,
				struct ctxprof_error *err);

/* Appends nothing if there is no such blob. */
enum ctxprof_status db_blob_get(struct db_records *records,
				const struct db_key *key, struct buffer *blob,
				struct ctxprof_error *err);

/* Append `size` bytes from `offset` on, which must be there. */
enum ctxprof_status db_blob_read(struct db_records *records,
				 const struct db_key *key, size_t offset,
				 size_t size, struct buffer *out,
				 struct ctxprof_error *err);

/* Give a message to what decoding the record `key` has returned. */
enum ctxprof_status db_record_decoded(struct db_records *records,
				      const struct db_key *key,
				      enum ctxprof_status status,
				      struct ctxprof_error *err);

/* CTXPROF_DAMAGED if an entry of that table fails its checksum. */
enum ctxprof_status db_record_check(struct db_records *records,
				    enum db_table table,
				    const struct db_entry *entry,
				    struct ctxprof_error *err);

/* Call before a write transaction ends. */
void db_records_close_cursors(struct db_records *records);

#endif
