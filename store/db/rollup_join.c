/*
 * Taking in a roll-up. An offer is one unit, or several that stand or fall
 * together. It meets the stored windows that are of its own origins, and those
 * in which its ids were counted. Then it is one of these:
 *
 *	old		its origin has given as much before
 *	a repeat	all of its profiles are counted elsewhere
 *	newer		it contains each window that it meets, and replaces them
 *	a conflict	it has only part of some window
 *
 * Sums cannot be taken apart, so a conflict is left out. Each unit is offered
 * alone first. In a conflict it is offered with its origin's other hours, which
 * may contain a day, and then with the other epochs of its window, which
 * contain what a restored store has been given again.
 */
#include "base/assert.h"
#include "store/db/portions.h"
#include "store/db/repeats.h"
#include "store/db/rollup.h"
#include "store/db/seen_ids.h"
#include "store/db/sums.h"

#include <stdlib.h>
#include <sys/param.h>

/* A stored window that the offer meets. */
struct met_window {
	uint32_t series;
	struct db_sum sum;
	bool own;	  /* of an origin of the offer */
	uint64_t matched; /* its profiles that the offer's ids stand for */
};

struct join_offer {
	ARRAY(const struct profile *) units;
	ARRAY(struct met_window) met;
	uint64_t profiles, revision, length;

	/* What its origins gave before: in windows, and as repeats. */
	struct db_repeat_record stored, repeats;

	/* Its profiles that are counted: anywhere, and in other series. */
	uint64_t known, elsewhere;
	bool unplaced; /* the window of some is unknown */
};

struct rollup_join {
	struct db_txn *txn;
	struct db_records *records;
	struct db_rollup_result *result;
	struct join_offer offer;
	db_sums windows;
	struct db_vector
		growth; /* of the offer, once it is found to have grown */
	struct db_stored_series described; /* the last one */
};

static bool same_window(struct window a, struct window b)
{
	return a.start == b.start && a.length == b.length;
}

static bool same_origin(const struct profile *a, const struct profile *b)
{
	return id_same(&a->series.origin, &b->series.origin);
}

static struct met_window *find_met(const struct join_offer *offer,
				   uint32_t series, uint64_t time)
{
	array_each(met, &offer->met)
		if (met->series == series &&
		    time - met->sum.window.start < met->sum.window.length)
			return met;
	return NULL;
}

static enum ctxprof_status meet(struct rollup_join *join, uint32_t series,
				struct window window, bool own,
				struct ctxprof_error *err)
{
	struct join_offer *offer = &join->offer;

	join->windows.count = 0;
	TRY(db_windows_get(join->records, series, db_window_period(window),
			   &join->windows, err));
	array_each(sum, &join->windows) {
		if (find_met(offer, series, sum->window.start))
			continue;
		if (!array_push(&offer->met,
				(struct met_window){ series, *sum, own, 0 }))
			return fail_nomem(err);
		if (!own)
			continue;
		offer->stored.profiles += sum->stats.profiles;
		offer->stored.revision =
			MAX(offer->stored.revision, sum->revision);
		offer->stored.length =
			MAX(offer->stored.length, sum->window.length);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status meet_origins(struct rollup_join *join,
					struct ctxprof_error *err)
{
	struct join_offer *offer = &join->offer;

	array_each(unit, &offer->units) {
		const struct profile *profile = *unit;
		uint32_t series;

		offer->profiles += profile->stats.profiles;
		offer->revision = MAX(offer->revision, profile->revision);
		offer->length = MAX(offer->length, profile->window.length);
		TRY(db_series_find(join->records, &profile->series, &series,
				   err));
		if (series)
			TRY(meet(join, series, profile->window, true, err));
		TRY(db_repeats_sum(join->records, &profile->series,
				   profile->window, false, &offer->repeats,
				   err));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status meet_member(struct rollup_join *join,
				       const struct member *member,
				       struct ctxprof_error *err)
{
	struct join_offer *offer = &join->offer;
	struct met_window *met = NULL;
	struct db_id_record record;

	TRY(db_txn_id(join->txn, &member->id, &record, err));
	if (!record.merged || record.series == DB_DELETED)
		return CTXPROF_OK;
	if (record.series && record.hour != DB_ALL_TIME) {
		const struct window hour = hour_of(record.hour * HOUR);

		if (!find_met(offer, record.series, hour.start))
			TRY(meet(join, record.series, hour, false, err));
		met = find_met(offer, record.series, hour.start);
		if (!met) /* it has been pruned */
			return CTXPROF_OK;
		met->matched += record.profiles;
	}
	offer->unplaced |= !met;
	offer->known += member->profiles;
	if (!met || !met->own)
		offer->elsewhere += member->profiles;
	return CTXPROF_OK;
}

/* A day that equals the hours which are stored is taken: it is smaller. */
static bool is_old(const struct join_offer *offer)
{
	const struct db_repeat_record *stored = &offer->stored;
	const struct db_repeat_record *repeats = &offer->repeats;

	return offer->revision <= MAX(stored->revision, repeats->revision) &&
	       offer->profiles <= stored->profiles + repeats->profiles &&
	       !(offer->length > stored->length && !repeats->profiles &&
		 offer->profiles == stored->profiles);
}

/* Whether an offer of one origin has all that this origin gave before. */
static enum ctxprof_status check_growth(struct rollup_join *join, bool *grown,
					struct ctxprof_error *err)
{
	const struct join_offer *offer = &join->offer;
	struct db_vector before = { 0 }, *after = &join->growth;
	enum ctxprof_status status = CTXPROF_OK;

	*grown = offer->profiles >= offer->stored.profiles &&
		 (offer->length >= offer->stored.length ||
		  offer->units.count > 1);
	if (!*grown || !offer->stored.profiles)
		return CTXPROF_OK;
	array_each(met, &offer->met)
		if (met->own && !status)
			status = db_vector_add_sum(&before, join->records,
						   met->series, &met->sum, err);
	array_each(unit, &offer->units)
		status = status ?: db_txn_vector(join->txn, *unit, after, err);
	*grown = db_vector_covers(after, &before);
	if (*grown)
		db_vector_subtract(after, &before);
	db_vector_release(&before);
	return status;
}

/* Finds a series by its id, which takes a scan but is rarely needed. */
static enum ctxprof_status describe(struct rollup_join *join, uint32_t id,
				    struct ctxprof_error *err)
{
	struct db_stored_series *stored = &join->described;
	struct db_scan scan = db_scan(join->records, db_key(DB_TABLE_SERIES));

	if (stored->id == id)
		return CTXPROF_OK;
	while (db_series_next(&scan, stored, err))
		if (stored->id == id)
			return CTXPROF_OK;
	TRY(scan.status);
	return db_fail_damaged(err, join->records, &scan.key, "is missing");
}

/* What was merged here directly is never given up for a roll-up. */
static enum ctxprof_status check_contains(struct rollup_join *join, bool grown,
					  bool *contains,
					  struct ctxprof_error *err)
{
	const struct join_offer *offer = &join->offer;

	*contains = false;
	if (offer->unplaced ||
	    (offer->repeats.profiles > offer->elsewhere &&
	     offer->known < offer->repeats.profiles + offer->stored.profiles))
		return CTXPROF_OK;
	array_each(met, &offer->met) {
		if (met->own && grown)
			continue;
		if (met->matched < met->sum.stats.profiles)
			return CTXPROF_OK;
		TRY(describe(join, met->series, err));
		if (!id_is_set(&join->described.series.origin))
			return CTXPROF_OK;
	}
	*contains = true;
	return CTXPROF_OK;
}

/* Notes how much of a removed window is now counted under other origins. */
static enum ctxprof_status note_moved(struct rollup_join *join,
				      const struct met_window *met,
				      struct ctxprof_error *err)
{
	uint64_t moved = met->sum.stats.profiles;
	const struct series *series = &join->described.series;
	struct db_key key;
	bool left;

	TRY(describe(join, met->series, err));
	array_each(unit, &join->offer.units)
		if (!series_compare(&(*unit)->series, series))
			moved -= MIN(moved, (*unit)->stats.profiles);
	if (moved)
		TRY(db_repeat_put(join->records, series, met->sum.window,
				  met->sum.revision, moved, err));
	TRY(db_has_windows(join->records, met->series, &left, err));
	key = db_series_key(series);
	return left || met->own ? CTXPROF_OK
				: db_records_remove(join->records, &key, err);
}

static enum ctxprof_status forget_repeats(struct rollup_join *join,
					  struct ctxprof_error *err)
{
	struct db_repeat_record unused = { 0 };

	array_each(unit, &join->offer.units)
		TRY(db_repeats_sum(join->records, &(*unit)->series,
				   (*unit)->window, true, &unused, err));
	return CTXPROF_OK;
}

static enum ctxprof_status put_members(struct rollup_join *join,
				       const struct profile *unit,
				       struct ctxprof_error *err)
{
	struct db_id_record record = {
		.hour = (uint32_t)(unit->window.start / HOUR),
	};

	TRY(db_series_find(join->records, &unit->series, &record.series, err));
	array_each(member, &unit->members) {
		record.profiles = member->profiles;
		TRY(db_id_put(join->txn, &member->id, record, err));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status replace(struct rollup_join *join, bool grown,
				   struct ctxprof_error *err)
{
	const struct join_offer *offer = &join->offer;
	uint64_t gained = offer->profiles;

	TRY(forget_repeats(join, err));
	array_each(met, &offer->met) {
		gained -= MIN(gained, met->sum.stats.profiles);
		TRY(db_window_remove(join->txn, met->series, &met->sum, err));
		if (!met->own || !grown)
			TRY(note_moved(join, met, err));
	}
	array_each(unit, &offer->units)
		TRY(db_txn_merge(join->txn, *unit, err)
			    ?: put_members(join, *unit, err));
	join->result->profiles += gained;
	return CTXPROF_OK;
}

/* The usual case in forwarding: a later state of one window, and no more. */
static bool only_grows(const struct join_offer *offer)
{
	const struct met_window *met = offer->met.items;

	return offer->units.count == 1 && offer->met.count == 1 && met->own &&
	       same_window(met->sum.window, offer->units.items[0]->window);
}

/* As replace(), but the total need not be rebuilt from all of its windows. */
static enum ctxprof_status grow(struct rollup_join *join,
				struct ctxprof_error *err)
{
	const struct profile *unit = join->offer.units.items[0];
	struct met_window *met = join->offer.met.items;
	struct db_sum *sum = &met->sum;

	join->result->profiles += unit->stats.profiles - sum->stats.profiles;
	sum->stats = unit->stats;
	sum->entries = profile_entries(unit);
	sum->revision = unit->revision;
	sum->serial = join->txn->meta.next_id;
	TRY(forget_repeats(join, err));
	TRY(db_window_grow(join->records, met->series, sum, &join->growth,
			   unit->metadata, err));
	join->txn->saturated |= sum->stats.saturated;
	return put_members(join, unit, err);
}

/* Offers `offer.units`; `*taken` is false for a conflict. */
static enum ctxprof_status try_offer(struct rollup_join *join, bool force,
				     bool *taken, struct ctxprof_error *err)
{
	struct join_offer *offer = &join->offer;
	const struct profile *first = offer->units.items[0];
	const bool alone = offer->units.count == 1;
	bool grown = false;

	*offer =
		(struct join_offer){ .units = offer->units, .met = offer->met };
	offer->met.count = 0;
	db_vector_release(&join->growth);
	*taken = true;
	TRY(meet_origins(join, err));
	if (force)
		return replace(join, true, err);
	if (alone && is_old(offer))
		return db_txn_learn_tables(join->txn, first, err);
	array_each(unit, &offer->units)
		array_each(member, &(*unit)->members)
			TRY(meet_member(join, member, err));
	if (alone && offer->known >= offer->profiles && offer->elsewhere) {
		/* A note on its day holds for the other hours too. */
		if (offer->repeats.length > offer->length)
			return CTXPROF_OK;
		TRY(forget_repeats(join, err));
		return db_repeat_put(join->records, &first->series,
				     first->window, first->revision,
				     offer->elsewhere, err);
	}
	if (same_origin(first, offer->units.items[offer->units.count - 1]))
		TRY(check_growth(join, &grown, err));
	TRY(check_contains(join, grown, taken, err));
	if (!*taken)
		return CTXPROF_OK;
	return grown && only_grows(offer) ? grow(join, err)
					  : replace(join, grown, err);
}

enum join_company {
	JOIN_ALONE,
	JOIN_WITH_ORIGIN,
	JOIN_WITH_WINDOW,
	JOIN_FORCED,
};

/* A group is the units of one series, store and day. */
static enum ctxprof_status join_unit(struct rollup_join *join,
				     const struct profile *unit,
				     const struct profile *const *group,
				     size_t count, bool force,
				     struct ctxprof_error *err)
{
	struct join_offer *offer = &join->offer;
	bool taken = false;

	for (enum join_company how = JOIN_ALONE;
	     !taken && how < JOIN_FORCED + (unsigned)force; how++) {
		const bool alone = how == JOIN_ALONE || how == JOIN_FORCED;

		offer->units.count = 0;
		for (size_t i = 0; i < count; i++) {
			const struct profile *other = group[i];
			const bool comes = alone ? other == unit
					   : how == JOIN_WITH_ORIGIN
						   ? same_origin(other, unit)
						   : same_window(other->window,
								 unit->window);

			if (comes && !array_push(&offer->units, other))
				return fail_nomem(err);
		}
		ASSERT(offer->units.count);
		if (alone || offer->units.count > 1)
			TRY(try_offer(join, how == JOIN_FORCED, &taken, err));
	}
	if (!taken) {
		join->result->conflicts++;
		join->result->time = unit->window.start;
		memcpy(join->result->service, unit->series.service,
		       sizeof(unit->series.service));
	}
	return CTXPROF_OK;
}

static int compare_groups(const struct profile *a, const struct profile *b)
{
	return series_compare_names(&a->series, &b->series)
		       ?: db_origin_compare_stores(&a->series.origin,
						   &b->series.origin)
				  ?: COMPARE(a->window.start / DAY,
					     b->window.start / DAY);
}

static int compare_units(const void *left, const void *right)
{
	const struct profile *const *a = left, *const *b = right;

	return compare_groups(*a, *b)
		       ?: series_compare(&(*a)->series, &(*b)->series)
				  ?: COMPARE((*a)->window.start,
					     (*b)->window.start);
}

/* No store sends two units of one origin that overlap; each goes by itself. */
static bool joins_group(const struct profile *last, const struct profile *next)
{
	return !compare_groups(last, next) &&
	       (!same_origin(last, next) ||
		last->window.start + last->window.length <= next->window.start);
}

enum ctxprof_status db_txn_join(struct db_txn *txn,
				const struct profile **units, size_t count,
				bool force, struct db_rollup_result *result,
				struct ctxprof_error *err)
{
	struct rollup_join join = { .txn = txn,
				    .records = &txn->records,
				    .result = result };
	enum ctxprof_status status = CTXPROF_OK;

	qsort((void *)units, count, sizeof(*units), compare_units);
	for (size_t i = 0, start = 0, end = 0; !status && i < count; i++) {
		if (i == end)
			for (start = end++;
			     end < count &&
			     joins_group(units[end - 1], units[end]);)
				end++;
		status = join_unit(&join, units[i], units + start, end - start,
				   force, err);
	}
	free((void *)join.offer.units.items);
	free(join.offer.met.items);
	free(join.windows.items);
	db_vector_release(&join.growth);
	return status;
}
