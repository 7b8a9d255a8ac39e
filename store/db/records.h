/*
 * Checksummed records in LMDB. A value ends with a checksum of its table, key
 * and content, and a search that misses checks the records on both sides of the
 * gap, so damage to a key is an error too, never a record that seems absent.
 */
#ifndef STORE_DB_RECORDS_H
#define STORE_DB_RECORDS_H

#include "store/base/bytes.h"
#include "store/base/error.h"
#include "store/db/layout.h"

#include <lmdb.h>

extern const char *const ctxprof_table_names[CTXPROF_TABLES];

/* The records as one transaction sees them. */
struct ctxprof_records {
	MDB_txn *txn;
	const MDB_dbi *tables;
	const char *path;
	MDB_cursor *cursors[CTXPROF_TABLES];
	bool map_full; /* a write failed for want of address space */
};

/* Numbers are big-endian, so that keys sort by them. */
struct ctxprof_key {
	enum ctxprof_db_table table;
	uint32_t size;
	uint8_t bytes[24];
};

static inline struct ctxprof_key ctxprof_key(enum ctxprof_db_table table)
{
	return (struct ctxprof_key){ .table = table };
}

static inline struct ctxprof_key
ctxprof_key_and(struct ctxprof_key key, const void *bytes, uint32_t size)
{
	memcpy(key.bytes + key.size, bytes, size);
	key.size += size;
	return key;
}

static inline struct ctxprof_key ctxprof_key_and32(struct ctxprof_key key,
						   uint32_t number)
{
	number = htobe32(number);
	return ctxprof_key_and(key, &number, sizeof(number));
}

static inline struct ctxprof_key ctxprof_key_and64(struct ctxprof_key key,
						   uint64_t number)
{
	number = htobe64(number);
	return ctxprof_key_and(key, &number, sizeof(number));
}

static inline uint32_t ctxprof_key_last32(const struct ctxprof_key *key)
{
	return __builtin_bswap32(ctxprof_load32(key->bytes + key->size - 4));
}

static inline uint64_t ctxprof_key_get64(const struct ctxprof_key *key,
					 size_t offset)
{
	return __builtin_bswap64(ctxprof_load64(key->bytes + offset));
}

void ctxprof_error_set_lmdb(struct ctxprof_error *err, const char *path,
			    int code);
void ctxprof_error_set_damaged(struct ctxprof_error *err, const char *path,
			       const struct ctxprof_key *key, const char *how);

#define ctxprof_fail_lmdb(err, path, code) \
	(ctxprof_error_set_lmdb(err, path, code), ctxprof_failure(err))
#define ctxprof_fail_damaged(err, records, key, how)                \
	(ctxprof_error_set_damaged(err, (records)->path, key, how), \
	 (enum ctxprof_status)CTXPROF_DAMAGED)

/*
 * `value->data` is NULL if there is no such record. Otherwise it lasts until
 * the next write, has no alignment, and is followed by 8 readable bytes.
 */
enum ctxprof_status ctxprof_record_get(struct ctxprof_records *records,
				       const struct ctxprof_key *key,
				       struct ctxprof_bytes *value,
				       struct ctxprof_error *err);

/* Copy a record of known size. Without `found`, it must be there. */
enum ctxprof_status ctxprof_record_read(struct ctxprof_records *records,
					const struct ctxprof_key *key, void *to,
					size_t size, bool *found,
					struct ctxprof_error *err);

enum ctxprof_status ctxprof_record_put(struct ctxprof_records *records,
				       const struct ctxprof_key *key,
				       const void *data, size_t size,
				       struct ctxprof_error *err);

/* Put a record, or else give the one that is there already in `known`. */
enum ctxprof_status ctxprof_record_insert(struct ctxprof_records *records,
					  const struct ctxprof_key *key,
					  const void *data, size_t size,
					  struct ctxprof_bytes *known,
					  struct ctxprof_error *err);

/* Remove every record whose key starts with `prefix`. */
enum ctxprof_status ctxprof_records_remove(struct ctxprof_records *records,
					   const struct ctxprof_key *prefix,
					   struct ctxprof_error *err);

enum ctxprof_status ctxprof_records_count(struct ctxprof_records *records,
					  enum ctxprof_db_table table,
					  uint64_t *count,
					  struct ctxprof_error *err);

/*
 * Walks the records whose keys start with a prefix. It holds nothing that needs
 * releasing, and the records may be read and changed between its steps:
 *
 *	struct ctxprof_scan scan = ctxprof_scan(records, prefix);
 *
 *	while (ctxprof_scan_next(&scan, err))
 *		use(&scan.key, scan.value);
 *	return scan.status;
 */
struct ctxprof_scan {
	struct ctxprof_records *records;
	struct ctxprof_key key; /* may be extended before the first step */
	uint32_t prefix_size;
	struct ctxprof_bytes value;
	enum ctxprof_status status;
};

static inline struct ctxprof_scan ctxprof_scan(struct ctxprof_records *records,
					       struct ctxprof_key prefix)
{
	return (struct ctxprof_scan){ .records = records,
				      .key = prefix,
				      .prefix_size = prefix.size };
}

bool ctxprof_scan_next(struct ctxprof_scan *scan, struct ctxprof_error *err);

/* A value of any size, in parts: LMDB is slow to find long runs of pages. */
enum ctxprof_status ctxprof_blob_put(struct ctxprof_records *records,
				     const struct ctxprof_key *key,
				     struct ctxprof_bytes blob,
				     struct ctxprof_error *err);

/* Appends nothing if there is no such blob. */
enum ctxprof_status ctxprof_blob_get(struct ctxprof_records *records,
				     const struct ctxprof_key *key,
				     struct ctxprof_buffer *blob,
				     struct ctxprof_error *err);

/* Check each record of a table, and that a search finds it; report faults. */
enum ctxprof_status ctxprof_records_audit(
	struct ctxprof_records *records, enum ctxprof_db_table table,
	void (*report)(void *context, const char *fault), void *context,
	uint64_t *count, struct ctxprof_error *err);

/* Call before the transaction ends. */
void ctxprof_records_close_cursors(struct ctxprof_records *records);

#endif
