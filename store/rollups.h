/*
 * Merging roll-ups. One that is a single slice goes into its job's commit. A
 * larger one gets a commit for each slice, so that it holds neither memory, a
 * snapshot nor the write lock for longer than a slice takes. Its units can be
 * given any number of times, so after an interruption it is simply added again.
 */
#ifndef STORE_ROLLUPS_H
#define STORE_ROLLUPS_H

#include "store/db/rollup.h"
#include "store/worker.h"

struct merge_rollup_result {
	struct db_rollup_result joined;
	bool saturated;
	bool commit_failed;
};

/* Take in the units that the worker holds, and add to `result`. */
enum ctxprof_status merge_rollup_join(const struct merge_worker *worker,
				      struct db_txn *txn, bool force,
				      struct merge_rollup_result *result,
				      struct ctxprof_error *err);

/*
 * Check all of a roll-up, so that a damaged one changes nothing, and then read
 * it again and commit it. `result` says what was committed, after a failure
 * too.
 */
enum ctxprof_status merge_rollup_in_slices(struct db *db,
					   struct merge_worker *worker,
					   const struct merge_input *input,
					   struct merge_rollup_result *result,
					   struct ctxprof_error *err);

/* CTXPROF_CONFLICT if windows were left out. */
enum ctxprof_status
merge_rollup_conflicts(const struct merge_rollup_result *result,
		       struct ctxprof_error *err);

#endif
