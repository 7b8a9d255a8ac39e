/* Finding a function's counts through the hash table. */
#include "base/clones.h"
#include "store/db/reader.h"

/* Adds a function's counts to the total of its shape, which may be a new one.
 */
static enum ctxprof_status add_total(struct db_view *view, struct db_part *part,
				     const struct db_probe *probe,
				     struct ctxprof_error *err)
{
	const struct db_function *function = &probe->function;
	const struct db_slot *slot = &probe->slot;
	struct db_total *total;
	uint64_t *cells, *sum;
	bool stored;

	if (view->module && function->shape != view->module)
		return CTXPROF_OK;
	if (!array_reserve(&view->cells, slot->counters) ||
	    !array_reserve(&view->totals, 1))
		return fail_nomem(err);
	sum = view->cells.items;
	cells = sum + view->cells.count;
	total = &view->totals.items[view->totals.count];
	total->function = (struct function){
		.guid = function->guid,
		.shape = function->hashed ? function->hash : function->shape,
		.counters = slot->counters,
		.mark = function->mark,
		.hashed = function->hashed,
		.hash = function->hash,
	};
	TRY(db_part_read(part, slot->cell, slot->counters, cells, &stored,
			 err));
	if (!stored)
		return CTXPROF_OK;
	array_each(known, &view->totals) {
		if (function_same(&known->function, &total->function)) {
			counts_add(sum, cells, slot->counters);
			return CTXPROF_OK;
		}
		sum += known->function.counters;
	}
	view->cells.count += slot->counters;
	view->totals.count++;
	return CTXPROF_OK;
}

/* One short run of code lets the processor overlap lookups' cache misses. */
CLONED enum ctxprof_status db_view_lookup(struct db_view *view, uint64_t guid,
					  const struct db_total **totals,
					  size_t *count,
					  struct ctxprof_error *err)
{
	size_t offset = 0;

	view->totals.count = view->cells.count = 0;
	array_each(part, &view->parts) {
		struct db_probe probe = db_part_probe(part, guid, false);

		while (db_probe_next(&probe, part, err))
			TRY(add_total(view, part, &probe, err));
		TRY(probe.status);
	}
	array_each(total, &view->totals) {
		total->counters = view->cells.items + offset;
		offset += total->function.counters;
	}
	ASSERT(offset == view->cells.count);
	*totals = view->totals.items;
	*count = view->totals.count;
	return CTXPROF_OK;
}
