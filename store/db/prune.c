/* Removing windows, rejects and ids, and rolling hours into days. */
#include "store/db/ledger.h"
#include "store/db/reclaim.h"
#include "store/db/sums.h"
#include "store/db/upkeep.h"
#include "store/db/writer.h"

#include <stdlib.h>

const struct ctxprof_retention ctxprof_default_retention = {
	.hours = 7 * CTXPROF_DAY,
	.ids = 30 * CTXPROF_DAY,
};

struct sweep {
	/* What to do; a time of 0 turns its step off. */
	const struct ctxprof_series *wanted; /* or NULL for all */
	struct ctxprof_period period;
	bool whole_windows; /* spare those that reach past the period */
	bool remove;
	uint64_t roll_before, forget_before;
	bool dry_run;

	struct ctxprof_txn *txn;
	struct ctxprof_removal *removal;
	uint64_t expiry; /* once this sweep is done */
	ctxprof_sums windows;
	CTXPROF_ARRAY(struct ctxprof_loss) losses;
};

static enum ctxprof_status list_windows(struct sweep *sweep, uint32_t series,
					struct ctxprof_period period,
					struct ctxprof_error *err)
{
	sweep->windows.count = 0;
	return ctxprof_windows_get(&sweep->txn->records, series, period,
				   &sweep->windows, err);
}

static enum ctxprof_status remove_windows(struct sweep *sweep, uint32_t series,
					  struct ctxprof_error *err)
{
	CTXPROF_TRY(list_windows(sweep, series, sweep->period, err));
	ctxprof_array_each(old, &sweep->windows) {
		if (sweep->whole_windows &&
		    ctxprof_window_period(old->window).until >
			    sweep->period.until)
			break;
		CTXPROF_TRY(ctxprof_sum_remove(
			&sweep->txn->records,
			ctxprof_sum_id(series, old->window), err));
		if (!ctxprof_txn_outdate(sweep->txn, series))
			return ctxprof_fail_nomem(err);
		sweep->removal->windows++;
		sweep->removal->profiles += old->stats.profiles;
	}
	return CTXPROF_OK;
}

/*
 * A day that has begun to expire keeps its hours. As one window it would pass
 * for the whole day, and a roll-up would replace all of that day with it.
 */
static enum ctxprof_status roll_hours(struct sweep *sweep, uint32_t series,
				      struct ctxprof_error *err)
{
	const struct ctxprof_period old_days = {
		.until = sweep->roll_before - sweep->roll_before % CTXPROF_DAY
	};
	struct ctxprof_window day = { 0 };

	if (!old_days.until)
		return CTXPROF_OK;
	CTXPROF_TRY(list_windows(sweep, series, old_days, err));
	ctxprof_array_each(old, &sweep->windows) {
		const uint64_t start = old->window.start;
		const uint64_t midnight = start - start % CTXPROF_DAY;

		if (old->window.length == CTXPROF_DAY ||
		    midnight < sweep->expiry)
			continue;
		sweep->removal->rolled_hours++;
		if (start < day.start + day.length)
			continue;
		day = (struct ctxprof_window){ midnight, CTXPROF_DAY };
		CTXPROF_TRY(ctxprof_sum_rebuild(&sweep->txn->records, series,
						day, sweep->txn->meta.revision,
						err));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status
sweep_one_series(struct sweep *sweep, const struct ctxprof_key *key,
		 const struct ctxprof_stored_series *stored,
		 struct ctxprof_error *err)
{
	const uint64_t removed = sweep->removal->windows;
	struct ctxprof_loss loss = { stored->id, stored->dictionary, false };

	if (sweep->remove &&
	    (!sweep->wanted ||
	     ctxprof_series_matches(&stored->series, sweep->wanted)))
		CTXPROF_TRY(remove_windows(sweep, stored->id, err));
	if (sweep->removal->windows != removed) {
		CTXPROF_TRY(list_windows(sweep, stored->id,
					 (struct ctxprof_period){ 0 }, err));
		loss.whole = !sweep->windows.count;
		if (!ctxprof_array_push(&sweep->losses, loss))
			return ctxprof_fail_nomem(err);
	}
	if (loss.whole) {
		sweep->removal->series++;
		return ctxprof_records_remove(&sweep->txn->records, key, err);
	}

	/* A roll-up's windows stay as its origin will replace them. */
	if (ctxprof_id_is_set(&stored->series.origin))
		return CTXPROF_OK;
	return roll_hours(sweep, stored->id, err);
}

static enum ctxprof_status sweep_series(struct sweep *sweep,
					struct ctxprof_error *err)
{
	struct ctxprof_scan scan = ctxprof_scan(
		&sweep->txn->records, ctxprof_key(CTXPROF_TABLE_SERIES));
	struct ctxprof_stored_series stored;

	while (ctxprof_series_next(&scan, &stored, err))
		CTXPROF_TRY(sweep_one_series(sweep, &scan.key, &stored, err));
	return scan.status;
}

static enum ctxprof_status sweep_rejects(struct sweep *sweep,
					 struct ctxprof_error *err)
{
	struct ctxprof_scan scan = ctxprof_scan(
		&sweep->txn->records, ctxprof_key(CTXPROF_TABLE_REJECTS));
	struct ctxprof_reject reject;
	struct ctxprof_series series;

	while (ctxprof_reject_next(&scan, &reject, &series, err)) {
		if (reject.time < sweep->period.since ||
		    (sweep->period.until &&
		     reject.time >= sweep->period.until) ||
		    (sweep->wanted &&
		     !ctxprof_series_matches(&series, sweep->wanted)))
			continue;
		CTXPROF_TRY(
			ctxprof_records_remove(scan.records, &scan.key, err));
		sweep->removal->rejects++;
	}
	return scan.status;
}

static enum ctxprof_status run_sweep(struct ctxprof_txn *txn, void *context,
				     struct ctxprof_error *err)
{
	struct sweep *sweep = context;
	struct ctxprof_removal *removal = sweep->removal;

	sweep->txn = txn;
	sweep->losses.count = 0;
	*removal = (struct ctxprof_removal){ 0 };
	CTXPROF_TRY(ctxprof_expiry_get(&txn->records, &sweep->expiry, err));
	if (sweep->whole_windows && sweep->period.until > sweep->expiry) {
		sweep->expiry = sweep->period.until;
		CTXPROF_TRY(
			ctxprof_expiry_put(&txn->records, sweep->expiry, err));
	}
	CTXPROF_TRY(sweep_series(sweep, err));
	if (sweep->remove)
		CTXPROF_TRY(sweep_rejects(sweep, err));
	if (sweep->forget_before)
		CTXPROF_TRY(ctxprof_ledger_forget(
			&txn->records, sweep->forget_before, &txn->meta.horizon,
			&removal->ids, err));
	txn->discard =
		sweep->dry_run || !(removal->windows || removal->rolled_hours ||
				    removal->rejects || removal->ids);
	if (txn->discard)
		return CTXPROF_OK;
	return ctxprof_reclaim(txn, sweep->losses.items, sweep->losses.count,
			       err);
}

static enum ctxprof_status commit_sweep(struct ctxprof_db *db,
					struct sweep sweep,
					struct ctxprof_error *err)
{
	const enum ctxprof_status status =
		ctxprof_db_write(db, run_sweep, &sweep, err);

	free(sweep.windows.items);
	free(sweep.losses.items);
	return status;
}

static uint64_t ago(uint64_t age)
{
	const uint64_t now = ctxprof_now();

	return age && age < now ? now - age : 0;
}

enum ctxprof_status ctxprof_db_prune(struct ctxprof_db *db,
				     const struct ctxprof_retention *retention,
				     bool dry_run,
				     struct ctxprof_removal *removal,
				     struct ctxprof_error *err)
{
	const uint64_t until = ago(retention->counts);
	const struct sweep sweep = {
		.period.until = until,
		.whole_windows = true,
		.remove = until > 0,
		.roll_before = ago(retention->hours),
		.forget_before = ago(retention->ids),
		.dry_run = dry_run,
		.removal = removal,
	};

	return commit_sweep(db, sweep, err);
}

enum ctxprof_status
ctxprof_db_delete(struct ctxprof_db *db, const struct ctxprof_series *wanted,
		  struct ctxprof_period period, bool dry_run,
		  struct ctxprof_removal *removal, struct ctxprof_error *err)
{
	const struct sweep sweep = {
		.wanted = wanted,
		.period = period,
		.remove = true,
		.dry_run = dry_run,
		.removal = removal,
	};

	return commit_sweep(db, sweep, err);
}
