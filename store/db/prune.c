/* Removing windows, rejects and ids, and rolling hours into days. */
#include "store/db/freeing.h"
#include "store/db/reclaim.h"
#include "store/db/seen_ids.h"
#include "store/db/sums.h"
#include "store/db/upkeep.h"
#include "store/db/writer.h"

#include <stdlib.h>

const struct db_retention db_default_retention = {
	.hours = 7 * DAY,
	.ids = 30 * DAY,
};

struct sweep {
	/* What to do; a time of 0 turns its step off. */
	const struct series *wanted; /* or NULL for all */
	struct db_period period;
	bool whole_windows; /* spare those that reach past the period */
	bool remove;
	uint64_t roll_before, forget_before;
	bool dry_run;

	/* On a full disk, one transaction does only a part. */
	size_t most, changed; /* series and rejects */
	bool frugal;	      /* remove, and leave all that can wait */

	struct db_txn *txn;
	struct db_removal *removal;
	uint64_t expiry; /* once this sweep is done */
	db_sums windows;
	ARRAY(struct db_loss) losses;
};

static enum ctxprof_status list_windows(struct sweep *sweep, uint32_t series,
					struct db_period period,
					struct ctxprof_error *err)
{
	sweep->windows.count = 0;
	return db_windows_get(&sweep->txn->records, series, period,
			      &sweep->windows, err);
}

static enum ctxprof_status remove_windows(struct sweep *sweep, uint32_t series,
					  struct ctxprof_error *err)
{
	TRY(list_windows(sweep, series, sweep->period, err));
	array_each(old, &sweep->windows) {
		if (sweep->whole_windows &&
		    db_window_period(old->window).until > sweep->period.until)
			break;
		TRY(db_sum_remove(&sweep->txn->records,
				  db_sum_id(series, old->window), err));
		if (!db_txn_outdate(sweep->txn, series))
			return fail_nomem(err);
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
	const struct db_period old_days = { .until = sweep->roll_before -
						     sweep->roll_before % DAY };
	struct window day = { 0 };

	if (!old_days.until || sweep->frugal)
		return CTXPROF_OK;
	TRY(list_windows(sweep, series, old_days, err));
	array_each(old, &sweep->windows) {
		const uint64_t start = old->window.start;
		const uint64_t midnight = start - start % DAY;

		if (old->window.length == DAY || midnight < sweep->expiry)
			continue;
		sweep->removal->rolled_hours++;
		if (start < day.start + day.length)
			continue;
		day = (struct window){ midnight, DAY };
		TRY(db_sum_rebuild(&sweep->txn->records, series, day,
				   sweep->txn->meta.revision, err));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status
sweep_one_series(struct sweep *sweep, const struct db_key *key,
		 const struct db_stored_series *stored,
		 struct ctxprof_error *err)
{
	const uint64_t removed = sweep->removal->windows;
	struct db_loss loss = { stored->id, stored->dictionary, false };

	if (sweep->remove &&
	    (!sweep->wanted || series_matches(&stored->series, sweep->wanted)))
		TRY(remove_windows(sweep, stored->id, err));
	if (sweep->removal->windows != removed) {
		TRY(list_windows(sweep, stored->id, (struct db_period){ 0 },
				 err));
		loss.whole = !sweep->windows.count;
		if (!array_push(&sweep->losses, loss))
			return fail_nomem(err);
	}
	if (loss.whole) {
		sweep->removal->series++;
		return db_records_remove(&sweep->txn->records, key, err);
	}

	/* A roll-up's windows stay as its origin will replace them. */
	if (id_is_set(&stored->series.origin))
		return CTXPROF_OK;
	return roll_hours(sweep, stored->id, err);
}

static enum ctxprof_status sweep_series(struct sweep *sweep,
					struct ctxprof_error *err)
{
	struct db_scan scan =
		db_scan(&sweep->txn->records, db_key(DB_TABLE_SERIES));
	struct db_stored_series stored;

	while (sweep->changed < sweep->most &&
	       db_series_next(&scan, &stored, err)) {
		const struct db_removal before = *sweep->removal;

		TRY(sweep_one_series(sweep, &scan.key, &stored, err));
		sweep->changed +=
			!!memcmp(&before, sweep->removal, sizeof(before));
	}
	return scan.status;
}

static enum ctxprof_status sweep_rejects(struct sweep *sweep,
					 struct ctxprof_error *err)
{
	struct db_scan scan =
		db_scan(&sweep->txn->records, db_key(DB_TABLE_REJECTS));
	struct db_reject reject;
	struct series series;

	while (sweep->changed < sweep->most &&
	       db_reject_next(&scan, &reject, &series, err)) {
		if (reject.time < sweep->period.since ||
		    (sweep->period.until &&
		     reject.time >= sweep->period.until) ||
		    (sweep->wanted && !series_matches(&series, sweep->wanted)))
			continue;
		TRY(db_records_remove(scan.records, &scan.key, err));
		sweep->removal->rejects++;
		sweep->changed++;
	}
	return scan.status;
}

static enum ctxprof_status run_sweep(struct db_txn *txn, void *context,
				     struct ctxprof_error *err)
{
	struct sweep *sweep = context;
	struct db_removal *removal = sweep->removal;

	sweep->txn = txn;
	sweep->losses.count = sweep->changed = 0;
	*removal = (struct db_removal){ 0 };
	TRY(db_expiry_get(&txn->records, &sweep->expiry, err));
	if (sweep->whole_windows && sweep->period.until > sweep->expiry) {
		sweep->expiry = sweep->period.until;
		TRY(db_expiry_put(&txn->records, sweep->expiry, err));
	}
	TRY(sweep_series(sweep, err));
	if (sweep->remove)
		TRY(sweep_rejects(sweep, err));
	if (sweep->forget_before && !sweep->frugal &&
	    sweep->changed < sweep->most)
		TRY(db_forget_seen(&txn->records, sweep->forget_before,
				   &txn->meta.horizon, &removal->ids, err));
	txn->discard =
		sweep->dry_run || !(removal->windows || removal->rolled_hours ||
				    removal->rejects || removal->ids);
	if (txn->discard)
		return CTXPROF_OK;
	return db_reclaim(txn, sweep->losses.items, sweep->losses.count,
			  sweep->frugal, err);
}

static void add_removal(struct db_removal *sum, const struct db_removal *part)
{
	sum->series += part->series;
	sum->windows += part->windows;
	sum->profiles += part->profiles;
	sum->ids += part->ids;
	sum->rejects += part->rejects;
	sum->rolled_hours += part->rolled_hours;
}

/* In one transaction, or else in smaller ones that make room for the next. */
static enum ctxprof_status sweep_in_parts(struct db *db, struct sweep *sweep,
					  struct db_removal *sum,
					  struct ctxprof_error *err)
{
	for (sweep->most = SIZE_MAX;;) {
		const enum ctxprof_status status =
			db_write_freeing(db, run_sweep, sweep, err);

		if (status == CTXPROF_FULL && !sweep->frugal) {
			sweep->frugal = sweep->changed <= 1;
			sweep->most = sweep->frugal ? 1 : sweep->changed / 2;
			continue;
		}
		TRY(status);
		add_removal(sum, sweep->removal);
		if (sweep->changed < sweep->most)
			break;
		sweep->most *= 2;
		sweep->frugal = false;
	}
	/* Only what can wait was left, and `err` says why it has to. */
	return sweep->frugal && !sum->windows && !sum->rejects &&
			       !sum->rolled_hours
		       ? CTXPROF_FULL
		       : CTXPROF_OK;
}

static enum ctxprof_status commit_sweep(struct db *db, struct sweep sweep,
					struct ctxprof_error *err)
{
	struct db_removal *sum = sweep.removal, part;
	enum ctxprof_status status;

	*sum = (struct db_removal){ 0 };
	sweep.removal = &part;
	status = sweep_in_parts(db, &sweep, sum, err);
	free(sweep.windows.items);
	free(sweep.losses.items);
	return status;
}

static uint64_t ago(uint64_t age)
{
	const uint64_t now = clock_now();

	return age && age < now ? now - age : 0;
}

enum ctxprof_status db_prune(struct db *db,
			     const struct db_retention *retention, bool dry_run,
			     struct db_removal *removal,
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

enum ctxprof_status db_delete(struct db *db, const struct series *wanted,
			      struct db_period period, bool dry_run,
			      struct db_removal *removal,
			      struct ctxprof_error *err)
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
