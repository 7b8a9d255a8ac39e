#include "store/rollups.h"

#include "runtime/raw/raw.h"
#include "store/claims.h"
#include "store/db/notices.h"

#include <stdlib.h>

_Static_assert(
	RAW_ORIGIN_STORE == DB_ORIGIN_STORE,
	"a slice keeps together the units that a join may need together");

struct slice_commit {
	const struct merge_worker *worker;
	bool force;
	struct merge_rollup_result before, after;
};

enum ctxprof_status merge_rollup_join(const struct merge_worker *worker,
				      struct db_txn *txn, bool force,
				      struct merge_rollup_result *result,
				      struct ctxprof_error *err)
{
	ARRAY(const struct profile *) units = { 0 };
	enum ctxprof_status status = CTXPROF_OK;

	array_each(candidate, &worker->held) {
		const struct profile *unit = candidate->profile;

		if (status || !unit || !profile_is_rollup(unit))
			continue;
		if (unit->notice.size)
			status = db_txn_take_notice(txn, unit, err);
		else if (!array_push(&units, unit))
			status = fail_nomem(err);
	}
	if (!status && units.count)
		status = db_txn_join(txn, units.items, units.count, force,
				     &result->joined, err);
	free((void *)units.items);
	result->saturated |= db_txn_saturated(txn);
	return status;
}

static enum ctxprof_status join_slice(struct db_txn *txn, void *context,
				      struct ctxprof_error *err)
{
	struct slice_commit *commit = context;

	commit->after = commit->before;
	return merge_rollup_join(commit->worker, txn, commit->force,
				 &commit->after, err);
}

static enum ctxprof_status
commit_slice(struct db *db, const struct merge_worker *worker, bool force,
	     struct merge_rollup_result *result, struct ctxprof_error *err)
{
	struct slice_commit commit = { worker, force, .before = *result };
	const enum ctxprof_status status =
		db_write(db, join_slice, &commit, err);

	if (status)
		result->commit_failed = !status_rejects(status);
	else
		*result = commit.after;
	return status;
}

/* A roll-up has no ids to claim, but the store may refuse it. */
static enum ctxprof_status check_slice(struct db *db,
				       struct merge_worker *worker,
				       const struct merge_input *input,
				       struct ctxprof_error *err)
{
	struct merge_claims none = { 0 };
	struct db_snapshot *snapshot;
	enum ctxprof_status status;

	if (input->cancelled && *input->cancelled)
		return fail(err, CTXPROF_BUSY, "it was cancelled");
	if (input->deadline && clock_uptime() > input->deadline)
		return fail(err, CTXPROF_BUSY, "its time is up");
	array_each(candidate, &worker->held)
		if (!profile_is_rollup(candidate->profile))
			return fail(err, CTXPROF_CORRUPT,
				    "expected a roll-up, found a profile "
				    "without an origin");
	TRY(db_snapshot_open(&snapshot, db, err));
	status = merge_claims_take(&none, snapshot, input, worker->held.items,
				   worker->held.count, err);
	db_snapshot_close(snapshot);
	merge_claims_release(&none);
	return status;
}

/* Commits the slices unless `result` is NULL. */
static enum ctxprof_status read_slices(struct db *db,
				       struct merge_worker *worker,
				       const struct merge_input *input,
				       struct merge_rollup_result *result,
				       struct ctxprof_error *err)
{
	static const struct merge_times unused; /* its windows say when */

	worker->held.count = 0;
	TRY(merge_worker_decode(worker, input, NULL, &unused, err));
	for (;;) {
		TRY(check_slice(db, worker, input, err));
		if (result)
			TRY(commit_slice(db, worker, input->force, result,
					 err));
		if (!worker->more)
			return CTXPROF_OK;
		TRY(merge_worker_next(worker, input, &unused, err));
	}
}

enum ctxprof_status merge_rollup_in_slices(struct db *db,
					   struct merge_worker *worker,
					   const struct merge_input *input,
					   struct merge_rollup_result *result,
					   struct ctxprof_error *err)
{
	enum ctxprof_status status = read_slices(db, worker, input, NULL, err);

	if (!status && input->quota)
		input->quota->left = worker->allowance;
	status = status ?: read_slices(db, worker, input, result, err);
	worker->held.count = 0;
	if (status && result->joined.profiles)
		error_prefix(err,
			     "only part of it was merged; adding it again is "
			     "safe");
	return status;
}

enum ctxprof_status
merge_rollup_conflicts(const struct merge_rollup_result *result,
		       struct ctxprof_error *err)
{
	const struct db_rollup_result *joined = &result->joined;
	char time[TIME_TEXT];

	if (!joined->conflicts)
		return CTXPROF_OK;
	return fail(err, CTXPROF_CONFLICT,
		    "%zu of its windows, such as that of service '%s' at %s, "
		    "hold only part of what has been merged before, and were "
		    "left out; 'ctxprof-ingest add --force' merges them anyway",
		    joined->conflicts, joined->service,
		    format_time(time, joined->time));
}
