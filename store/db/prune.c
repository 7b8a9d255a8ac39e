/* Removing windows, rejects and ids, and rolling hours into days. */
#include "store/db/clock.h"
#include "store/db/epoch.h"
#include "store/db/freeing.h"
#include "store/db/portions.h"
#include "store/db/reclaim.h"
#include "store/db/repeats.h"
#include "store/db/seen_ids.h"
#include "store/db/sums.h"
#include "store/db/upkeep.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

/*
 * Pruning commits once it has met this many bytes of counts, and lets other
 * writers in. Small commits also keep the file level: LMDB needs a run of
 * neighbouring pages to list those that one has freed.
 */
#define PART_BYTES (UINT64_C(32) << 20)
#define CHANGE_BYTES (UINT64_C(64) << 10) /* at the least */
#define PAUSE_MICROSECONDS 2000

const struct db_retention db_default_retention = {
	.hours = 7 * DAY,
	.ids = 30 * DAY,
};

struct sweep {
	const struct db_retention *retention; /* NULL in a deletion */
	const struct series *wanted;	      /* NULL for all */

	struct db_period period; /* in which windows go, if `remove` */
	bool remove, dry_run;
	uint64_t roll_before, forget_before;

	/* One transaction may do only a part, and on a full disk a small one.
	 */
	size_t most, changed; /* series, rolled days and rejects */
	bool frugal;	      /* remove, and leave all that can wait */
	uint64_t bytes;
	struct db_key resume, reached; /* among the series */

	struct db_txn *txn;
	struct db_removal *removal;
	db_sums windows;
	struct db_losses losses;

	/* By series: the deleted hours, as first << 32 | end. */
	keyed_array deleted;
};

/* Counts a change, for which `bytes` of counts are read or removed. */
static void count_change(struct sweep *sweep, uint64_t bytes)
{
	sweep->changed++;
	sweep->bytes += MAX(bytes, CHANGE_BYTES);
	sweep->losses.more = sweep->retention && !sweep->dry_run &&
			     sweep->bytes >= PART_BYTES;
	if (sweep->losses.more)
		sweep->most = sweep->changed;
}

static uint64_t bytes_of(const struct db_sum *windows, size_t count)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < count; i++)
		bytes += windows[i].bytes;
	return bytes;
}

static bool selects_series(const struct sweep *sweep,
			   const struct series *series)
{
	return sweep->remove &&
	       (!sweep->wanted || series_matches(series, sweep->wanted));
}

/* Pruning spares a window that reaches past the period. */
static bool selects_window(const struct sweep *sweep, struct window window)
{
	const struct db_period period = sweep->period;
	const uint64_t end = window.start + window.length;

	if (sweep->retention)
		return end <= period.until;
	return end > period.since &&
	       (!period.until || window.start < period.until);
}

static bool selects_repeat(void *sweep, const struct series *series,
			   struct window window)
{
	return selects_series(sweep, series) && selects_window(sweep, window);
}

static enum ctxprof_status list_windows(struct sweep *sweep, uint32_t series,
					struct db_period period,
					struct ctxprof_error *err)
{
	sweep->windows.count = 0;
	return db_windows_get(&sweep->txn->records, series, period,
			      &sweep->windows, err);
}

/* As one window, the rest of that day would pass for all of it in a roll-up. */
static enum ctxprof_status keep_hours(struct sweep *sweep, uint32_t series,
				      uint64_t time, struct ctxprof_error *err)
{
	TRY(list_windows(sweep, series, db_window_period(day_of(time)), err));
	array_each(hour, &sweep->windows) {
		hour->keep_hour = true;
		TRY(db_sum_put(&sweep->txn->records, series, hour, err));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status note_deletion(struct sweep *sweep,
					 const struct db_stored_series *stored,
					 struct db_period gone, bool whole,
					 struct ctxprof_error *err)
{
	const uint64_t hours =
		whole ? DB_ALL_TIME
		      : gone.since / HOUR << 32 | gone.until / HOUR;

	if (!array_push(&sweep->deleted, (struct keyed){ stored->id, hours }))
		return fail_nomem(err);
	TRY(keep_hours(sweep, stored->id, gone.since, err));
	return keep_hours(sweep, stored->id, gone.until - 1, err);
}

static enum ctxprof_status remove_windows(struct sweep *sweep,
					  const struct db_key *key,
					  const struct db_stored_series *stored,
					  struct ctxprof_error *err)
{
	struct db_period gone = { .since = UINT64_MAX };
	uint64_t bytes;
	bool left;

	TRY(list_windows(sweep, stored->id, sweep->period, err));
	bytes = bytes_of(sweep->windows.items, sweep->windows.count);
	array_each(old, &sweep->windows) {
		if (!selects_window(sweep, old->window))
			break;
		TRY(db_window_remove(sweep->txn, stored->id, old, err));
		sweep->removal->windows++;
		sweep->removal->profiles += old->stats.profiles;
		gone.since = MIN(gone.since, old->window.start);
		gone.until = old->window.start + old->window.length;
	}
	if (!gone.until)
		return CTXPROF_OK;

	/* Its total will be added up again from those that are left. */
	TRY(list_windows(sweep, stored->id, (struct db_period){ 0 }, err));
	left = sweep->windows.count;
	count_change(sweep, bytes + bytes_of(sweep->windows.items,
					     sweep->windows.count));
	if (!array_push(
		    &sweep->losses.list,
		    (struct db_loss){ stored->id, stored->dictionary, !left }))
		return fail_nomem(err);
	if (!left) {
		sweep->removal->series++;
		TRY(db_records_remove(&sweep->txn->records, key, err));
	}
	return sweep->retention
		       ? CTXPROF_OK
		       : note_deletion(sweep, stored, gone, !left, err);
}

/* A day that has begun to expire keeps its hours too. */
static enum ctxprof_status roll_hours(struct sweep *sweep,
				      const struct db_stored_series *stored,
				      struct ctxprof_error *err)
{
	const struct db_period old_days = {
		.until = day_of(sweep->roll_before).start,
	};
	const db_sums *windows = &sweep->windows;

	/* A roll-up's windows stay as its origin will replace them. */
	if (!old_days.until || sweep->frugal ||
	    id_is_set(&stored->series.origin))
		return CTXPROF_OK;
	TRY(list_windows(sweep, stored->id, old_days, err));
	for (size_t first = 0, end = 0; first < windows->count; first = end) {
		struct db_sum *hours = &windows->items[first];
		const struct window day = day_of(hours->window.start);
		bool keep = hours->window.length == DAY ||
			    day.start < sweep->txn->expiry;

		while (end < windows->count &&
		       windows->items[end].window.start < day.start + DAY)
			keep |= windows->items[end++].keep_hour;
		if (keep || sweep->changed == sweep->most)
			continue;
		count_change(sweep, bytes_of(hours, end - first));
		sweep->removal->rolled_hours += end - first;
		TRY(db_hours_roll(sweep->txn, stored, hours, end - first, err));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status sweep_series(struct sweep *sweep,
					struct ctxprof_error *err)
{
	struct db_scan scan =
		db_scan(&sweep->txn->records, db_key(DB_TABLE_SERIES));
	struct db_stored_series stored;

	scan.key = sweep->resume;
	while (sweep->changed < sweep->most &&
	       db_series_next(&scan, &stored, err)) {
		sweep->reached = scan.key;
		if (selects_series(sweep, &stored.series))
			TRY(remove_windows(sweep, &scan.key, &stored, err));
		TRY(roll_hours(sweep, &stored, err));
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
		    !selects_series(sweep, &series))
			continue;
		TRY(db_records_remove(scan.records, &scan.key, err));
		sweep->removal->rejects++;
		sweep->changed++;
	}
	return scan.status;
}

static bool deletes_all(const struct sweep *sweep)
{
	const struct series nothing = { 0 };

	return !sweep->retention && !sweep->period.since &&
	       !sweep->period.until &&
	       (!sweep->wanted || !series_compare(sweep->wanted, &nothing));
}

/* An id from before epochs does not say where it went. */
static enum ctxprof_status release_id(void *context, const struct id *id,
				      const struct db_id_record *record,
				      struct ctxprof_error *err)
{
	const struct sweep *sweep = context;
	const struct keyed *hours = keys_find(&sweep->deleted, record->series);
	const struct db_id_record deleted = { .series = DB_DELETED };

	if (hours ? hours->value == DB_ALL_TIME ||
			    (record->hour >= hours->value >> 32 &&
			     record->hour < (uint32_t)hours->value)
		  : !record->series && deletes_all(sweep))
		return db_id_put(sweep->txn, id, deleted, err);
	return CTXPROF_OK;
}

/* All that is not a series' goes too, whatever it was waiting for. */
static enum ctxprof_status clear(struct db_txn *txn, struct ctxprof_error *err)
{
	const struct db_key keys[] = {
		db_key(DB_TABLE_NAMES),
		db_key(DB_TABLE_MODULES),
		db_key(DB_TABLE_HASHES),
		db_key(DB_TABLE_PIECES),
		db_meta_key(DB_META_BASELINES),
		db_meta_key(DB_META_TABLE_USES),
		db_meta_key(DB_META_NAME_LISTS),
		db_meta_key(DB_META_SYMFILES),
		db_meta_key(DB_META_SYMFILE_USES),
	};

	txn->meta.baseline_bytes = 0;
	for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
		TRY(db_records_remove(&txn->records, &keys[i], err));
	return CTXPROF_OK;
}

static enum ctxprof_status finish_deletion(struct sweep *sweep,
					   struct ctxprof_error *err)
{
	if (!sort_keyed(sweep->deleted.items, sweep->deleted.count))
		return fail_nomem(err);
	if (sweep->deleted.count)
		db_epoch_begin(&sweep->txn->meta);
	if (sweep->frugal)
		return CTXPROF_OK;
	if (sweep->deleted.count)
		TRY(db_each_id(&sweep->txn->records, 0, release_id, sweep,
			       err));
	return deletes_all(sweep) && sweep->changed < sweep->most
		       ? clear(sweep->txn, err)
		       : CTXPROF_OK;
}

static uint64_t before(uint64_t now, uint64_t age)
{
	return age && age < now ? now - age : 0;
}

/* Works out what is too old. */
static enum ctxprof_status begin_pruning(struct sweep *sweep,
					 struct ctxprof_error *err)
{
	const struct db_retention *retention = sweep->retention;
	struct db_txn *txn = sweep->txn;
	uint64_t now;

	if (retention->trust_clock)
		txn->meta.clock.time = clock_now();
	now = db_clock_past(&txn->meta.clock);
	if (retention->trust_clock && txn->expiry > now) {
		txn->expiry = 0;
		db_epoch_begin(&txn->meta);
		TRY(db_expiry_put(&txn->records, txn->expiry, err));
	}
	if (clock_now() > now + DAY)
		sweep->removal->clock_lead = clock_now() - now;
	sweep->forget_before = before(now, retention->ids);
	sweep->period.until = before(now, retention->counts);
	sweep->remove = sweep->period.until;
	sweep->roll_before = before(now, retention->hours);
	sweep->losses.waiting_before =
		MAX(sweep->forget_before, sweep->period.until);
	if (!sweep->remove)
		return CTXPROF_OK;

	/* It always moves, so a window started anew has a new epoch. */
	txn->expiry = MAX(sweep->period.until, txn->expiry + 1);
	return db_expiry_put(&txn->records, txn->expiry, err);
}

static enum ctxprof_status run_sweep(struct db_txn *txn, void *context,
				     struct ctxprof_error *err)
{
	struct sweep *sweep = context;
	struct db_removal *removal = sweep->removal;
	uint64_t repeats = 0;
	bool changed;

	sweep->txn = txn;
	sweep->losses.list.count = sweep->deleted.count = sweep->changed = 0;
	sweep->bytes = 0;
	sweep->losses.more = false;
	sweep->reached = sweep->resume;
	sweep->losses.frugal = sweep->frugal;
	*removal = (struct db_removal){ 0 };
	if (sweep->retention)
		TRY(begin_pruning(sweep, err));
	TRY(sweep_series(sweep, err));
	if (sweep->remove) {
		TRY(sweep_rejects(sweep, err));
		TRY(db_repeats_remove(&txn->records, selects_repeat, sweep,
				      &repeats, err));
	}
	if (sweep->forget_before && !sweep->frugal &&
	    sweep->changed < sweep->most)
		TRY(db_forget_ids(txn, sweep->forget_before, &removal->ids,
				  err));
	txn->discard = sweep->dry_run;
	if (sweep->dry_run)
		return CTXPROF_OK;
	changed = removal->rolled_hours || removal->rejects || removal->ids ||
		  repeats || deletes_all(sweep) ||
		  (sweep->retention && sweep->retention->trust_clock);
	TRY(db_reclaim(txn, &sweep->losses, &changed, err));
	txn->discard = !changed;
	return sweep->retention ? CTXPROF_OK : finish_deletion(sweep, err);
}

static void add_removal(struct db_removal *sum, const struct db_removal *part)
{
	sum->series += part->series;
	sum->windows += part->windows;
	sum->profiles += part->profiles;
	sum->ids += part->ids;
	sum->rejects += part->rejects;
	sum->rolled_hours += part->rolled_hours;
	sum->clock_lead = part->clock_lead;
}

/* On a full disk, small parts make room for the next. */
static enum ctxprof_status sweep_in_parts(struct db *db, struct sweep *sweep,
					  struct db_removal *sum,
					  struct ctxprof_error *err)
{
	sweep->resume = db_key(DB_TABLE_SERIES);
	for (sweep->most = SIZE_MAX;;) {
		const enum ctxprof_status status = db_write_freeing(
			db, run_sweep, sweep, sweep->most == 1, err);

		if (status == CTXPROF_FULL && !sweep->frugal) {
			sweep->frugal = sweep->most == 1;
			sweep->most = MAX(sweep->changed / 2, 1);
			continue;
		}
		TRY(status);
		add_removal(sum, sweep->removal);
		if (sweep->changed < sweep->most)
			break;
		if (sweep->retention && !sweep->frugal)
			sweep->resume = sweep->reached;
		if (sweep->losses.more)
			usleep(PAUSE_MICROSECONDS);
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
	free(sweep.losses.list.items);
	free(sweep.losses.shrunk.items);
	free(sweep.deleted.items);
	return status;
}

const char *db_clock_note(char text[DB_CLOCK_NOTE], uint64_t lead)
{
	char time[TIME_TEXT];

	(void)snprintf(text, DB_CLOCK_NOTE,
		       "ages count from %s, as the store has not seen more "
		       "time pass; if the clock is right, 'prune "
		       "--trust-clock' catches up at once",
		       format_time(time, clock_now() - lead));
	return text;
}

enum ctxprof_status db_prune(struct db *db,
			     const struct db_retention *retention, bool dry_run,
			     struct db_removal *removal,
			     struct ctxprof_error *err)
{
	const struct sweep sweep = {
		.retention = retention,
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
		.losses.keep_tables = true,
	};

	return commit_sweep(db, sweep, err);
}
