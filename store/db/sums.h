/* Changing whole sums: windows, and the totals that follow from them. */
#ifndef STORE_DB_SUMS_H
#define STORE_DB_SUMS_H

#include "store/db/vector.h"

/* Remove a sum with its counts and its annex. */
enum ctxprof_status ctxprof_sum_remove(struct ctxprof_records *records,
				       struct ctxprof_sum_id id,
				       struct ctxprof_error *err);

enum ctxprof_status ctxprof_sum_add_annex(struct ctxprof_records *records,
					  struct ctxprof_sum_id id,
					  const struct ctxprof_annex *annex,
					  struct ctxprof_error *err);

/* Some windows of one series, added up in memory. Starts zeroed. */
struct ctxprof_combined {
	struct ctxprof_sum sum; /* only stats and entries */
	struct ctxprof_vector vector;
	struct ctxprof_annex *annex;
};

enum ctxprof_status ctxprof_combine(struct ctxprof_combined *combined,
				    struct ctxprof_records *records,
				    uint32_t series,
				    const struct ctxprof_sum *sums,
				    size_t count, struct ctxprof_error *err);
void ctxprof_combined_release(struct ctxprof_combined *combined);

/*
 * Make the sum at `window` that of all the windows within it, which it then
 * replaces. The total, at a zeroed `window`, stands beside them instead.
 */
enum ctxprof_status ctxprof_sum_rebuild(struct ctxprof_records *records,
					uint32_t series,
					struct ctxprof_window window,
					uint64_t revision,
					struct ctxprof_error *err);

#endif
