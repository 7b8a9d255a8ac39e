/* Checking every record of a store, and that they agree with each other. */
#include "store/db/audit.h"
#include "store/db/reader.h"
#include "store/db/upkeep.h"

#include <inttypes.h>
#include <stdlib.h>

static bool same_counts(const struct db_vector *a, const struct db_vector *b)
{
	if (a->chunks.count != b->chunks.count || a->used != b->used)
		return false;
	for (size_t i = 0; i < a->chunks.count; i++) {
		const struct db_chunk *x = a->chunks.items[i];
		const struct db_chunk *y = b->chunks.items[i];

		if (x && (!y || memcmp(x, y, sizeof(*x))))
			return false;
	}
	return true;
}

static enum ctxprof_status check_total(struct db_records *records,
				       const struct db_stored_series *series,
				       struct ctxprof_error *err)
{
	struct db_vector parts = { 0 }, total = { 0 };
	db_sums windows = { 0 };
	uint64_t profiles = 0;
	enum ctxprof_status status = db_windows_get(
		records, series->id, (struct db_period){ 0 }, &windows, err);

	array_each(window, &windows) {
		profiles += window->stats.profiles;
		status = status
				 ?: db_vector_add_sum(&parts, records,
						      series->id, window, err);
	}
	status = status
			 ?: db_vector_add_sum(&total, records, series->id,
					      &series->total, err);
	if (!status && (profiles != series->total.stats.profiles ||
			!same_counts(&parts, &total)))
		status = fail(err, CTXPROF_DAMAGED,
			      "the total is not the sum of the windows");
	db_vector_release(&parts);
	db_vector_release(&total);
	free(windows.items);
	return status;
}

/* Every block is there, and the hash table leads to every function. */
static enum ctxprof_status check_dictionary(struct db_part *part,
					    struct ctxprof_error *err)
{
	const uint32_t *lengths = part->header.lengths;
	struct db_function item;

	for (enum db_array array = 0; array < DB_ARRAYS; array++)
		for (uint32_t i = 0; i < lengths[array];
		     i += db_block_items(array))
			if (!db_part_fetch(part, array, i, err))
				return error_status(err);
	for (uint32_t i = 0; i < lengths[DB_ARRAY_FUNCTIONS]; i++) {
		struct db_probe probe;
		bool found = false;

		TRY(db_part_item(part, DB_ARRAY_FUNCTIONS, i, &item, err));
		probe = db_part_probe(part, item.guid, !item.counters);
		while (!found && db_probe_next(&probe, part, err))
			found = probe.slot.function == i;
		TRY(probe.status);
		if (!found)
			return fail(err, CTXPROF_DAMAGED,
				    "the hash table lacks GUID "
				    "0x%016" PRIx64,
				    item.guid);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status check_series(struct db_snapshot *snapshot,
					const struct db_series_list *list,
					size_t i, struct ctxprof_error *err)
{
	const struct db_selection one = { .series = &list->items[i],
					  .count = 1 };
	struct db_view *view;
	enum ctxprof_status status;

	TRY(check_total(&snapshot->records, list->items[i], err));
	if (i && list->items[i - 1]->dictionary == list->items[i]->dictionary)
		return CTXPROF_OK;
	TRY(db_view_open(&view, snapshot, &one, err));
	status = check_dictionary(view->parts.items, err);
	db_view_close(view);
	return status;
}

static enum ctxprof_status check_all_series(struct db_snapshot *snapshot,
					    struct db_audit *audit,
					    struct ctxprof_error *err)
{
	struct db_series_list list;
	enum ctxprof_status status;

	status = db_snapshot_series(snapshot, NULL, &list, err);
	for (size_t i = 0; !status && i < list.count; i++) {
		const struct series *series = &list.items[i]->series;

		status = check_series(snapshot, &list, i, err);
		if (status != CTXPROF_DAMAGED)
			continue;
		error_prefix(err, "service '%s', build '%s'", series->service,
			     series->build);
		status = db_audit_fault(audit, err);
	}
	free((void *)list.items);
	return status;
}

enum ctxprof_status db_verify(struct db *db,
			      void (*report)(void *context, const char *fault),
			      void *context, uint64_t *records,
			      struct ctxprof_error *err)
{
	struct db_audit audit = { .checksums = true,
				  .report = report,
				  .context = context };
	struct db_snapshot *snapshot = NULL;
	enum ctxprof_status status;
	struct db_records pages;

	TRY(db_env_begin(db, MDB_RDONLY, &pages, err));
	status = db_audit(&audit, &pages, err);
	db_env_abort(db, &pages);
	status = status ?: db_snapshot_open(&snapshot, db, err)
		?: check_all_series(snapshot, &audit, err);
	db_snapshot_close(snapshot);
	*records = audit.records;
	if (audit.faults && (!status || status == CTXPROF_DAMAGED))
		return fail(err, CTXPROF_DAMAGED,
			    "%s is damaged: %" PRIu64 " fault%s", db->path,
			    audit.faults, audit.faults == 1 ? "" : "s");
	return status;
}
