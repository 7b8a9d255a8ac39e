/* Listing and loading the units of a roll-up. */
#include "base/key_map.h"
#include "store/db/portions.h"
#include "store/db/reader.h"
#include "store/db/rollup.h"
#include "store/db/seen_ids.h"
#include "store/db/sources.h"

#include <stdlib.h>

struct rollup_unit {
	const struct db_stored_series *stored;
	uint32_t holder; /* the id of that series, or of its portions */
	struct db_sum sum;
	ARRAY(struct member) members;
};

struct rollup_sender {
	struct db_snapshot *snapshot;
	ARRAY(struct rollup_unit) units;
	keyed_array by_place; /* positions in `units` */
	db_sums windows;
	keyed_array portions;
	struct profile profile;
	struct key_map mapped; /* the modules whose source maps have gone */
};

bool db_is_origin(const struct db_info *info, const struct id *origin)
{
	return !db_origin_compare_stores(&info->id, origin);
}

/* Format 1 had no epochs, but set apart the windows behind its expiry. */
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
		const struct keyed place = {
			place_of(stored->id, sum->epoch, sum->window),
			sender->units.count,
		};

		if (!sum->split && (!array_push(&sender->units, unit) ||
				    !array_push(&sender->by_place, place)))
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

static enum ctxprof_status add_member(void *context, const struct id *id,
				      const struct db_id_record *record,
				      struct ctxprof_error *err)
{
	struct rollup_sender *sender = context;
	const struct member member = { *id, record->profiles };
	const uint64_t time = record->hour * HOUR;
	const struct keyed *place;

	if (!record->profiles)
		return CTXPROF_OK;
	place = keys_find(
			&sender->by_place,
			place_of(record->series, record->epoch, hour_of(time)))
			?: keys_find(&sender->by_place,
				     place_of(record->series, record->epoch,
					      day_of(time)));
	if (place &&
	    !array_push(&sender->units.items[place->value].members, member))
		return fail_nomem(err);
	return CTXPROF_OK;
}

/* A source map goes with the first window that has its module. */
static enum ctxprof_status add_source_maps(struct rollup_sender *sender,
					   struct ctxprof_error *err)
{
	struct profile *profile = &sender->profile;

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
	struct profile *profile = &sender->profile;
	enum ctxprof_status status;
	struct db_view *view;

	TRY(db_view_open(&view, sender->snapshot, &selection, err));
	profile_clear(profile);
	status = db_view_load_all(view, DB_LOAD_NAMES | DB_LOAD_TABLES, profile,
				  err);
	db_view_close(view);
	TRY(status);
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

enum ctxprof_status db_snapshot_roll_up(struct db_snapshot *snapshot,
					const struct db_series_list *series,
					struct db_period period,
					db_rollup_visitor *visit, void *context,
					struct ctxprof_error *err)
{
	struct rollup_sender sender = { .snapshot = snapshot };
	enum ctxprof_status status = CTXPROF_OK;

	for (size_t i = 0; !status && i < series->count; i++)
		status = list_series(&sender, series->items[i], period, err);
	if (!status &&
	    !sort_keyed(sender.by_place.items, sender.by_place.count))
		status = fail_nomem(err);
	if (!status)
		status = db_each_id(&snapshot->records, add_member, &sender,
				    err);
	for (size_t i = 0; !status && i < sender.units.count; i++)
		status = load_unit(&sender, &sender.units.items[i], err)
				 ?: visit(context, &sender.profile,
					  i + 1 < sender.units.count, err);
	array_each(unit, &sender.units)
		free(unit->members.items);
	free(sender.units.items);
	free(sender.by_place.items);
	free(sender.windows.items);
	free(sender.portions.items);
	key_map_release(&sender.mapped);
	profile_release(&sender.profile);
	return status;
}
