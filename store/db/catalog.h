/* The records that say what a store holds: its series and their sums. */
#ifndef STORE_DB_CATALOG_H
#define STORE_DB_CATALOG_H

#include "base/clock.h"
#include "store/db/records.h"
#include "store/db/snapshot.h"

static inline struct db_key db_meta_key(enum db_meta_kind kind)
{
	return db_key_and32(db_key(DB_TABLE_META), kind);
}

/* Copy a value that may end early, or be absent: the rest is zeros. */
void db_value_copy(struct bytes value, void *to, size_t size);
enum ctxprof_status db_record_copy(struct db_records *records,
				   const struct db_key *key, void *to,
				   size_t size, struct ctxprof_error *err);

/* Refuses a store of a newer format version. */
enum ctxprof_status db_meta_get(struct db_records *records,
				struct db_meta *meta,
				struct ctxprof_error *err);
enum ctxprof_status db_meta_put(struct db_records *records,
				const struct db_meta *meta,
				struct ctxprof_error *err);

/* Retention has removed the windows that had ended by this time; at first 0. */
enum ctxprof_status db_expiry_get(struct db_records *records, uint64_t *time,
				  struct ctxprof_error *err);
enum ctxprof_status db_expiry_put(struct db_records *records, uint64_t time,
				  struct ctxprof_error *err);

/* The keys of series and dictionaries. */
#define DB_DIGEST_SIZE 16

struct db_key db_series_key(const struct series *series);

/*
 * Series share a dictionary if they have the same service, kind and build. The
 * build does not matter for ordinary profiles, whose shapes outlive it.
 */
struct db_key db_dictionary_key(const struct series *series);

/* Series text: kind, origin, and service, build and labels with their NULs. */
#define DB_SERIES_TEXT sizeof(struct series)
size_t db_series_encode(uint8_t *to, const struct series *series);
bool db_series_decode(struct cursor *from, struct series *series);

/* A string and its NUL; NULL if there is no NUL. */
const char *db_take_string(struct cursor *from);

/* `*id` is 0 if there is no such series. */
enum ctxprof_status db_series_find(struct db_records *records,
				   const struct series *series, uint32_t *id,
				   struct ctxprof_error *err);

/* Find a series' id, giving it `*next_id` and counting that up if it is new. */
enum ctxprof_status db_series_intern(struct db_records *records,
				     const struct series *series,
				     uint32_t dictionary, uint32_t *next_id,
				     uint32_t *id, struct ctxprof_error *err);

/* Step a scan of the series table. `total` is left alone. */
bool db_series_next(struct db_scan *scan, struct db_stored_series *stored,
		    struct ctxprof_error *err);

/* A zeroed window, that of a total, gives all time. */
static inline struct db_period db_window_period(struct window window)
{
	return (struct db_period){ .since = window.start,
				   .until = window.start + window.length };
}

/* Names one sum: its record, its counts and its metadata. */
struct db_sum_id {
	uint32_t series;
	uint32_t hour; /* its first, since 1970, or DB_ALL_TIME */
};

static inline struct db_sum_id db_sum_id(uint32_t series, struct window window)
{
	return (struct db_sum_id){ series,
				   window.length
					   ? (uint32_t)(window.start / HOUR)
					   : DB_ALL_TIME };
}

/* What a total's `open` is while that window is open. */
static inline uint32_t db_open_mark(struct window window)
{
	return (uint32_t)(window.start / HOUR) + 1;
}

static inline struct db_key db_sum_key(enum db_table table, struct db_sum_id id)
{
	return db_key_and32(db_key_and32(db_key(table), id.series), id.hour);
}

/* Read the sum at `sum->window`. If there is none, `sum` stays as it is. */
enum ctxprof_status db_sum_get(struct db_records *records, uint32_t series,
			       struct db_sum *sum, struct ctxprof_error *err);
enum ctxprof_status db_sum_put(struct db_records *records, uint32_t series,
			       const struct db_sum *sum,
			       struct ctxprof_error *err);

/* Append the windows of a series that overlap `period`, oldest first. */
enum ctxprof_status db_windows_get(struct db_records *records, uint32_t series,
				   struct db_period period, db_sums *windows,
				   struct ctxprof_error *err);

enum ctxprof_status db_has_windows(struct db_records *records, uint32_t series,
				   bool *found, struct ctxprof_error *err);

/* Combine the metadata of a sum, if it has one, into `*metadata`. */
enum ctxprof_status db_sum_metadata(struct db_records *records,
				    struct db_sum_id id,
				    struct metadata **metadata,
				    struct ctxprof_error *err);

#endif
