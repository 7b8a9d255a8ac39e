/* Listing and loading the units of a roll-up. */
#include "store/db/rollup_send.h"
#include "base/key_map.h"
#include "store/db/portions.h"
#include "store/db/reader.h"
#include "store/db/seen_ids.h"
#include "store/db/sources.h"

#include <stdlib.h>
#include <sys/param.h>

struct rollup_unit {
	const struct db_stored_series *stored;
	uint32_t holder; /* the id of that series, or of its portions */
	struct db_sum sum;
	ARRAY(struct member) members;
	uint64_t listed; /* the profiles of those */
};

struct rollup_sender {
	struct db_snapshot *snapshot;
	ARRAY(struct rollup_unit) units;
	keyed_array by_place; /* positions in `units` */
	db_sums windows;
	keyed_array portions;
	struct tape tape;
	bool in_memory;
	bool changes_only;     /* source maps then travel in notices */
	struct key_map mapped; /* the modules whose source maps have gone */
};

bool db_is_origin(const struct db_info *info, const struct id *origin)
{
	return !db_origin_compare_stores(&info->id, origin);
}

/* Before epochs, a store set apart the windows behind its expiry. */
static struct id origin_of(const struct db_meta *meta, const struct db_sum *sum)
{
	const bool anew =
		sum->window.start + sum->window.length <= meta->old_expiry;
	const uint64_t mark = sum->epoch
				      ?: anew ? meta->old_expiry / MILLISECOND
					      : 0;
	struct id origin = meta->id;

	store64(origin.bytes, load64(origin.bytes) ^ mark);
	return origin;
}

static uint64_t place_of(uint32_t series, uint32_t epoch, struct window window)
{
	return hash_mix((uint64_t)series << 32 | epoch,
			window.start + window.length / HOUR);
}

static enum ctxprof_status list_units(struct rollup_sender *sender,
				      const struct db_stored_series *stored,
				      uint32_t holder, struct db_period period,
				      struct ctxprof_error *err)
{
	sender->windows.count = 0;
	TRY(db_windows_get(&sender->snapshot->records, holder, period,
			   &sender->windows, err));
	array_each(sum, &sender->windows) {
		const struct rollup_unit unit = { .stored = stored,
						  .holder = holder,
						  .sum = *sum };

		if (!sum->split && !array_push(&sender->units, unit))
			return fail_nomem(err);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status list_series(struct rollup_sender *sender,
				       const struct db_stored_series *stored,
				       struct db_period period,
				       struct ctxprof_error *err)
{
	TRY(list_units(sender, stored, stored->id, period, err));
	TRY(db_portions_list(&sender->snapshot->records, stored->id,
			     &sender->portions, err));
	array_each(portion, &sender->portions)
		TRY(list_units(sender, stored, (uint32_t)portion->value, period,
			       err));
	return CTXPROF_OK;
}

static int compare_stores(const struct rollup_unit *a,
			  const struct rollup_unit *b)
{
	const struct series *ours = &a->stored->series;
	const struct series *theirs = &b->stored->series;

	return series_compare_names(ours, theirs)
		       ?: db_origin_compare_stores(&ours->origin,
						   &theirs->origin);
}

static int compare_units(const void *left, const void *right)
{
	const struct rollup_unit *a = left, *b = right;

	return compare_stores(a, b)
		?: COMPARE(a->sum.window.start, b->sum.window.start)
		?: COMPARE(a->holder, b->holder);
}

static enum db_rollup_next unit_after(const struct rollup_sender *sender,
				      size_t position)
{
	const struct rollup_unit *unit = &sender->units.items[position];
	const uint64_t start = unit->sum.window.start;

	if (position + 1 == sender->units.count)
		return DB_NEXT_NONE;
	if (compare_stores(unit, unit + 1) ||
	    start / DAY != unit[1].sum.window.start / DAY)
		return DB_NEXT_APART;
	return start == unit[1].sum.window.start ? DB_NEXT_SAME_WINDOW
						 : DB_NEXT_SAME_DAY;
}

/* Sorts the units from `first` on, and drops the windows without a change. */
static void keep_changed(struct rollup_sender *sender, size_t first,
			 uint32_t serial)
{
	struct rollup_unit *units = sender->units.items;
	size_t kept = first, window = first;
	bool changed = false;

	if (first == sender->units.count)
		return;
	qsort(units + first, sender->units.count - first, sizeof(*units),
	      compare_units);
	for (size_t i = first; i < sender->units.count; i++) {
		changed |= units[i].sum.serial >= serial;
		if (unit_after(sender, i) == DB_NEXT_SAME_WINDOW)
			continue;
		while (changed && window <= i)
			units[kept++] = units[window++];
		window = i + 1;
		changed = false;
	}
	sender->units.count = kept;
}

/* Series that differ only in their origins stand together in the list. */
static enum ctxprof_status list_all(struct rollup_sender *sender,
				    const struct db_series_list *series,
				    struct db_period period, uint32_t serial,
				    struct ctxprof_error *err)
{
	size_t first = 0;

	for (size_t i = 0; i < series->count; i++) {
		TRY(list_series(sender, series->items[i], period, err));
		if (i + 1 < series->count &&
		    !series_compare_names(&series->items[i]->series,
					  &series->items[i + 1]->series))
			continue;
		keep_changed(sender, first, serial);
		first = sender->units.count;
	}
	return CTXPROF_OK;
}

static enum ctxprof_status add_member(void *context, const struct id *id,
				      const struct db_id_record *record,
				      struct ctxprof_error *err)
{
	struct rollup_sender *sender = context;
	const struct member member = { *id, record->profiles };
	const uint64_t time = record->hour * HOUR;
	const struct keyed *place;
	struct rollup_unit *unit;

	if (!record->profiles)
		return CTXPROF_OK;
	place = keys_find(
			&sender->by_place,
			place_of(record->series, record->epoch, hour_of(time)))
			?: keys_find(&sender->by_place,
				     place_of(record->series, record->epoch,
					      day_of(time)));
	if (!place)
		return CTXPROF_OK;
	unit = &sender->units.items[place->value];
	unit->listed += member.profiles;
	return array_push(&unit->members, member) ? CTXPROF_OK
						  : fail_nomem(err);
}

/* Most ids are as young as their windows, which spares a scan of the others. */
static enum ctxprof_status list_members(struct rollup_sender *sender,
					struct ctxprof_error *err)
{
	struct db_records *records = &sender->snapshot->records;
	uint64_t since = UINT64_MAX;
	bool whole = true;

	for (size_t i = 0; i < sender->units.count; i++) {
		const struct rollup_unit *unit = &sender->units.items[i];
		const struct db_sum *sum = &unit->sum;
		const struct keyed place = {
			place_of(unit->stored->id, sum->epoch, sum->window), i
		};

		if (!array_push(&sender->by_place, place))
			return fail_nomem(err);
		since = MIN(since, sum->window.start);
	}
	if (!sort_keyed(sender->by_place.items, sender->by_place.count))
		return fail_nomem(err);
	TRY(db_each_id(records, since - MIN(since, HOUR), add_member, sender,
		       err));
	array_each(unit, &sender->units)
		whole &= unit->listed >= unit->sum.stats.profiles;
	if (whole)
		return CTXPROF_OK;
	array_each(unit, &sender->units)
		unit->members.count = 0;
	return db_each_id(records, 0, add_member, sender, err);
}

/* A source map goes with the first window that has its module. */
static enum ctxprof_status add_source_maps(struct rollup_sender *sender,
					   struct ctxprof_error *err)
{
	struct profile *profile = &sender->tape.profile;

	for (size_t i = 0, tables = profile->tables.count; i < tables; i++) {
		const uint64_t module = profile->tables.items[i]->module;
		struct function_table *map;
		bool added;

		if (key_map_get(&sender->mapped, module) != NO_INDEX)
			continue;
		TRY(db_snapshot_source_map(sender->snapshot, module, &map,
					   err));
		added = key_map_put(&sender->mapped, module, 0) &&
			(!map || profile_add_table(profile, map));
		table_unref(map);
		if (!added)
			return fail_nomem(err);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status load_unit(struct rollup_sender *sender,
				     const struct rollup_unit *unit,
				     struct ctxprof_error *err)
{
	/* To a view, it is the total of a series. */
	const struct db_stored_series alone = { unit->stored->series, unit->sum,
						unit->holder,
						unit->stored->dictionary };
	const struct db_stored_series *series = &alone;
	const struct db_selection selection = { .series = &series, .count = 1 };
	struct profile *profile = &sender->tape.profile;
	enum ctxprof_status status;
	struct db_view *view;

	TRY(db_view_open(&view, sender->snapshot, &selection, err));
	tape_release(&sender->tape);
	sender->tape.in_memory = sender->in_memory;
	status = db_view_load_tape(
		view, DB_LOAD_NAMES | DB_LOAD_TABLES | DB_LOAD_METADATA,
		&sender->tape, err);
	db_view_close(view);
	TRY(status);
	if (!sender->changes_only)
		TRY(add_source_maps(sender, err));
	profile->series = alone.series;
	if (!profile_is_rollup(profile))
		profile->series.origin =
			origin_of(&sender->snapshot->meta, &unit->sum);
	profile->window = unit->sum.window;
	profile->revision = unit->sum.revision;
	array_each(member, &unit->members)
		if (!array_push(&profile->members, *member))
			return fail_nomem(err);
	return CTXPROF_OK;
}

/* Releases the sender. */
static enum ctxprof_status send_all(struct rollup_sender *sender,
				    const struct db_series_list *series,
				    struct db_period period, uint32_t serial,
				    db_rollup_tape_visitor *visit,
				    void *context, struct ctxprof_error *err)
{
	enum ctxprof_status status =
		list_all(sender, series, period, serial, err);

	sender->changes_only = serial;
	if (!status && sender->units.count)
		status = list_members(sender, err);
	for (size_t i = 0; !status && i < sender->units.count; i++)
		status = load_unit(sender, &sender->units.items[i], err)
				 ?: visit(context, &sender->tape,
					  unit_after(sender, i), err);
	array_each(unit, &sender->units)
		free(unit->members.items);
	free(sender->units.items);
	free(sender->by_place.items);
	free(sender->windows.items);
	free(sender->portions.items);
	key_map_release(&sender->mapped);
	tape_release(&sender->tape);
	return status;
}

enum ctxprof_status db_snapshot_roll_up_tapes(
	struct db_snapshot *snapshot, const struct db_series_list *series,
	struct db_period period, db_rollup_tape_visitor *visit, void *context,
	struct ctxprof_error *err)
{
	struct rollup_sender sender = { .snapshot = snapshot };

	return send_all(&sender, series, period, 0, visit, context, err);
}

struct profile_visitor {
	db_rollup_visitor *visit;
	void *context;
};

static enum ctxprof_status visit_profile(void *context, const struct tape *unit,
					 enum db_rollup_next next,
					 struct ctxprof_error *err)
{
	const struct profile_visitor *visitor = context;

	return visitor->visit(visitor->context, &unit->profile, next, err);
}

enum ctxprof_status db_snapshot_roll_up(struct db_snapshot *snapshot,
					const struct db_series_list *series,
					struct db_period period,
					uint32_t serial,
					db_rollup_visitor *visit, void *context,
					struct ctxprof_error *err)
{
	struct rollup_sender sender = { .snapshot = snapshot,
					.in_memory = true };

	return send_all(&sender, series, period, serial, visit_profile,
			&(struct profile_visitor){ visit, context }, err);
}
