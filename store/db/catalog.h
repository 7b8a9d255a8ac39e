/* The records that say what a store holds: its series and their sums. */
#ifndef STORE_DB_CATALOG_H
#define STORE_DB_CATALOG_H

#include "store/base/clock.h"
#include "store/db/records.h"
#include "store/db/snapshot.h"

/* Refuses a store of another format version. */
enum ctxprof_status ctxprof_meta_get(struct ctxprof_records *records,
				     struct ctxprof_db_meta *meta,
				     struct ctxprof_error *err);
enum ctxprof_status ctxprof_meta_put(struct ctxprof_records *records,
				     const struct ctxprof_db_meta *meta,
				     struct ctxprof_error *err);

/* Retention has removed the windows that had ended by this time; at first 0. */
enum ctxprof_status ctxprof_expiry_get(struct ctxprof_records *records,
				       uint64_t *time,
				       struct ctxprof_error *err);
enum ctxprof_status ctxprof_expiry_put(struct ctxprof_records *records,
				       uint64_t time,
				       struct ctxprof_error *err);

struct ctxprof_key ctxprof_series_key(const struct ctxprof_series *series);

/*
 * Series share a dictionary if they have the same service, kind and build. The
 * build does not matter for ordinary profiles, whose shapes outlive it.
 */
struct ctxprof_key ctxprof_dictionary_key(const struct ctxprof_series *series);

/* Series text: kind, origin, and service, build and labels with their NULs. */
#define CTXPROF_SERIES_TEXT sizeof(struct ctxprof_series)
size_t ctxprof_series_encode(uint8_t *to, const struct ctxprof_series *series);
bool ctxprof_series_decode(struct ctxprof_cursor *from,
			   struct ctxprof_series *series);

/* A string and its NUL; NULL if there is no NUL. */
const char *ctxprof_take_string(struct ctxprof_cursor *from);

/* Find a series' id, giving it `*next_id` and counting that up if it is new. */
enum ctxprof_status ctxprof_series_intern(struct ctxprof_records *records,
					  const struct ctxprof_series *series,
					  uint32_t dictionary,
					  uint32_t *next_id, uint32_t *id,
					  struct ctxprof_error *err);

/* Step a scan of the series table. `total` is left alone. */
bool ctxprof_series_next(struct ctxprof_scan *scan,
			 struct ctxprof_stored_series *stored,
			 struct ctxprof_error *err);

static inline struct ctxprof_key ctxprof_name_key(uint64_t guid)
{
	return ctxprof_key_and64(ctxprof_key(CTXPROF_TABLE_NAMES), guid);
}

static inline struct ctxprof_key
ctxprof_hash_key(uint64_t module, uint64_t guid, uint32_t counters)
{
	const struct ctxprof_key key =
		ctxprof_key_and64(ctxprof_key(CTXPROF_TABLE_HASHES), module);

	return ctxprof_key_and32(ctxprof_key_and64(key, guid), counters);
}

/* A zeroed window, that of a total, gives all time. */
static inline struct ctxprof_period
ctxprof_window_period(struct ctxprof_window window)
{
	return (struct ctxprof_period){ window.start,
					window.start + window.length };
}

/* Names one sum: its record, its counts and its annex. */
struct ctxprof_sum_id {
	uint32_t series;
	uint32_t hour; /* its first, since 1970, or CTXPROF_ALL_TIME */
};

static inline struct ctxprof_sum_id ctxprof_sum_id(uint32_t series,
						   struct ctxprof_window window)
{
	return (struct ctxprof_sum_id){
		series, window.length ? (uint32_t)(window.start / CTXPROF_HOUR)
				      : CTXPROF_ALL_TIME
	};
}

static inline struct ctxprof_key ctxprof_sum_key(enum ctxprof_db_table table,
						 struct ctxprof_sum_id id)
{
	return ctxprof_key_and32(
		ctxprof_key_and32(ctxprof_key(table), id.series), id.hour);
}

/* Read the sum at `sum->window`. If there is none, `sum` stays as it is. */
enum ctxprof_status ctxprof_sum_get(struct ctxprof_records *records,
				    uint32_t series, struct ctxprof_sum *sum,
				    struct ctxprof_error *err);
enum ctxprof_status ctxprof_sum_put(struct ctxprof_records *records,
				    uint32_t series,
				    const struct ctxprof_sum *sum,
				    struct ctxprof_error *err);

/* Append the windows of a series that overlap `period`, oldest first. */
enum ctxprof_status ctxprof_windows_get(struct ctxprof_records *records,
					uint32_t series,
					struct ctxprof_period period,
					ctxprof_sums *windows,
					struct ctxprof_error *err);

/* Combine the annex of a sum, if it has one, into `*annex`. */
enum ctxprof_status ctxprof_sum_annex(struct ctxprof_records *records,
				      struct ctxprof_sum_id id,
				      struct ctxprof_annex **annex,
				      struct ctxprof_error *err);

#endif
