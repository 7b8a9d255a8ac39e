/*
 * Changing whole sums: windows, and the totals that follow from them.
 *
 * The newest window of a series is open. Its counts are packed, and are not in
 * the total's own, so that a profile is written once and not twice. When a
 * later window begins, it is closed: added to the total, and compressed. The
 * total's record and metadata always stand for all windows.
 */
#ifndef STORE_DB_SUMS_H
#define STORE_DB_SUMS_H

#include "store/db/counts.h"

/* A series' total and one of its windows. Their user puts both records. */
struct db_sum_pair {
	struct db_records *records;
	uint32_t series;
	struct db_sum total, window;
};

/* Make `window`, which is new, the open one if no other is later. */
enum ctxprof_status db_pair_begin_window(struct db_sum_pair *pair,
					 struct ctxprof_error *err);

/* Add a vector to the counts of both. */
enum ctxprof_status db_pair_add(struct db_sum_pair *pair,
				struct db_vector *vector,
				struct ctxprof_error *err);

/* Add a vector to a sum that is in no total. */
enum ctxprof_status db_sum_add(struct db_records *records, uint32_t series,
			       struct db_sum *sum, struct db_vector *vector,
			       struct ctxprof_error *err);

/* Remove a sum with its counts and its metadata. */
enum ctxprof_status db_sum_remove(struct db_records *records,
				  struct db_sum_id id,
				  struct ctxprof_error *err);

enum ctxprof_status db_sum_add_metadata(struct db_records *records,
					struct db_sum_id id,
					const struct metadata *metadata,
					struct ctxprof_error *err);

/* Give the series `to` the same sum as `from` has, compressed. */
enum ctxprof_status db_sum_copy(struct db_records *records, uint32_t from,
				const struct db_sum *sum, uint32_t to,
				struct ctxprof_error *err);

/*
 * Fill the sum `empty` from all the windows within its own, which it then
 * replaces. The total, with a zeroed window, stands beside them instead. Their
 * dictionary must have been saved.
 */
enum ctxprof_status db_sum_rebuild(struct db_records *records, uint32_t series,
				   const struct db_sum *empty,
				   struct ctxprof_error *err);

/*
 * Add `growth` to the counts of a window and of its total. `window` has the new
 * stats, and `metadata` replaces its own.
 */
enum ctxprof_status db_window_grow(struct db_records *records, uint32_t series,
				   struct db_sum *window,
				   struct db_vector *growth,
				   const struct metadata *metadata,
				   struct ctxprof_error *err);

#endif
