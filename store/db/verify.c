/* Checking every record of a store, and that they agree with each other. */
#include "store/db/reader.h"
#include "store/db/sums.h"
#include "store/db/upkeep.h"

#include <inttypes.h>
#include <stdlib.h>

struct verification {
	struct ctxprof_snapshot *snapshot;
	void (*report)(void *context, const char *fault);
	void *context;
	uint64_t faults;
};

static void count_fault(void *context, const char *fault)
{
	struct verification *verification = context;

	verification->faults++;
	verification->report(verification->context, fault);
}

static bool same_counts(const struct ctxprof_vector *a,
			const struct ctxprof_vector *b)
{
	if (a->chunks.count != b->chunks.count || a->used != b->used)
		return false;
	for (size_t i = 0; i < a->chunks.count; i++) {
		const struct ctxprof_chunk *x = a->chunks.items[i];
		const struct ctxprof_chunk *y = b->chunks.items[i];

		if (x && (!y || memcmp(x, y, sizeof(*x))))
			return false;
	}
	return true;
}

static enum ctxprof_status
check_total(struct ctxprof_records *records,
	    const struct ctxprof_stored_series *series,
	    struct ctxprof_error *err)
{
	struct ctxprof_combined parts = { 0 }, total = { 0 };
	ctxprof_sums windows = { 0 };
	enum ctxprof_status status;

	status = ctxprof_windows_get(records, series->id,
				     (struct ctxprof_period){ 0 }, &windows,
				     err);
	status = status
			 ?: ctxprof_combine(&parts, records, series->id,
					    windows.items, windows.count, err);
	status = status
			 ?: ctxprof_combine(&total, records, series->id,
					    &series->total, 1, err);
	if (!status && (parts.sum.stats.profiles != total.sum.stats.profiles ||
			!same_counts(&parts.vector, &total.vector)))
		status =
			ctxprof_fail(err, CTXPROF_DAMAGED,
				     "the total is not the sum of the windows");
	ctxprof_combined_release(&parts);
	ctxprof_combined_release(&total);
	free(windows.items);
	return status;
}

/* Every page is there, and the hash table leads to every function. */
static enum ctxprof_status check_dictionary(struct ctxprof_part *part,
					    struct ctxprof_error *err)
{
	const uint32_t *lengths = part->header.lengths;
	struct ctxprof_db_function item; /* the largest kind of item */

	for (enum ctxprof_db_array array = 0; array < CTXPROF_ARRAYS; array++)
		for (uint32_t i = 0; i < lengths[array];
		     i += ctxprof_items_per_page(array))
			CTXPROF_TRY(
				ctxprof_part_item(part, array, i, &item, err));
	for (uint32_t i = 0; i < lengths[CTXPROF_ARRAY_FUNCTIONS]; i++) {
		struct ctxprof_probe probe;
		bool found = false;

		CTXPROF_TRY(ctxprof_part_item(part, CTXPROF_ARRAY_FUNCTIONS, i,
					      &item, err));
		probe = ctxprof_part_probe(part, item.guid, !item.counters);
		while (!found && ctxprof_probe_next(&probe, part, err))
			found = probe.slot.function == i;
		CTXPROF_TRY(probe.status);
		if (!found)
			return ctxprof_fail(err, CTXPROF_DAMAGED,
					    "the hash table lacks GUID "
					    "0x%016" PRIx64,
					    item.guid);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status check_series(struct ctxprof_snapshot *snapshot,
					const struct ctxprof_series_list *list,
					size_t i, struct ctxprof_error *err)
{
	const struct ctxprof_selection one = { &list->items[i], 1, { 0 }, 0 };
	struct ctxprof_view *view;
	enum ctxprof_status status;

	CTXPROF_TRY(check_total(&snapshot->records, list->items[i], err));
	if (i && list->items[i - 1]->dictionary == list->items[i]->dictionary)
		return CTXPROF_OK;
	CTXPROF_TRY(ctxprof_view_open(&view, snapshot, &one, err));
	status = check_dictionary(view->parts.items, err);
	ctxprof_view_close(view);
	return status;
}

static enum ctxprof_status check_all_series(struct verification *verification,
					    struct ctxprof_error *err)
{
	struct ctxprof_series_list list;
	enum ctxprof_status status;

	status = ctxprof_snapshot_series(verification->snapshot, NULL, &list,
					 err);
	for (size_t i = 0; !status && i < list.count; i++) {
		const struct ctxprof_series *series = &list.items[i]->series;

		status = check_series(verification->snapshot, &list, i, err);
		if (status != CTXPROF_DAMAGED)
			continue;
		ctxprof_error_prefix(err, "service '%s', build '%s'",
				     series->service, series->build);
		count_fault(verification, err->message);
		status = CTXPROF_OK;
	}
	free((void *)list.items);
	return status;
}

enum ctxprof_status
ctxprof_db_verify(struct ctxprof_db *db,
		  void (*report)(void *context, const char *fault),
		  void *context, uint64_t *records, struct ctxprof_error *err)
{
	struct verification verification = { .report = report,
					     .context = context };
	enum ctxprof_status status = CTXPROF_OK;

	*records = 0;
	CTXPROF_TRY(ctxprof_snapshot_open(&verification.snapshot, db, err));
	for (enum ctxprof_db_table table = 0; !status && table < CTXPROF_TABLES;
	     table++)
		status = ctxprof_records_audit(&verification.snapshot->records,
					       table, count_fault,
					       &verification, records, err);
	if (!status)
		status = check_all_series(&verification, err);
	ctxprof_snapshot_close(verification.snapshot);
	if (!status && verification.faults)
		return ctxprof_fail(err, CTXPROF_DAMAGED,
				    "%s is damaged: %" PRIu64 " fault%s",
				    db->path, verification.faults,
				    verification.faults == 1 ? "" : "s");
	return status;
}
