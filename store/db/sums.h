/* Changing whole sums: windows, and the totals that follow from them. */
#ifndef STORE_DB_SUMS_H
#define STORE_DB_SUMS_H

#include "store/db/vector.h"

/* Remove a sum with its counts and its metadata. */
enum ctxprof_status db_sum_remove(struct db_records *records,
				  struct db_sum_id id,
				  struct ctxprof_error *err);

enum ctxprof_status db_sum_add_metadata(struct db_records *records,
					struct db_sum_id id,
					const struct metadata *metadata,
					struct ctxprof_error *err);

/* Some windows of one series, added up in memory. Starts zeroed. */
struct db_combined {
	struct db_sum sum; /* gets stats, entries and the last revision */
	struct db_vector vector;
	struct metadata *metadata;
};

enum ctxprof_status db_combine(struct db_combined *combined,
			       struct db_records *records, uint32_t series,
			       const struct db_sum *sums, size_t count,
			       struct ctxprof_error *err);
void db_combined_release(struct db_combined *combined);

/* Give the series `to` the same sum as `from` has. */
enum ctxprof_status db_sum_copy(struct db_records *records, uint32_t from,
				const struct db_sum *sum, uint32_t to,
				struct ctxprof_error *err);

/*
 * Fill the sum `empty` from all the windows within its own, which it then
 * replaces. The total, with a zeroed window, stands beside them instead.
 */
enum ctxprof_status db_sum_rebuild(struct db_records *records, uint32_t series,
				   const struct db_sum *empty,
				   struct ctxprof_error *err);

/* Give a total a copy of its sole window's counts. The caller then puts it. */
enum ctxprof_status db_total_detach(struct db_records *records, uint32_t series,
				    struct db_sum *total,
				    struct ctxprof_error *err);

/*
 * Add `growth` to the counts of a window and of its total. `window` has the new
 * stats, and `metadata` replaces its own.
 */
enum ctxprof_status db_window_grow(struct db_records *records, uint32_t series,
				   struct db_sum *window,
				   const struct db_vector *growth,
				   const struct metadata *metadata,
				   struct ctxprof_error *err);

#endif
