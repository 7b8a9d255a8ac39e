/* Reading counts in place, and finding a function's through the hash table. */
#include "store/db/chunk.h"
#include "store/db/reader.h"

#include <sys/param.h>

static inline enum ctxprof_status read_source(struct ctxprof_source *source,
					      uint32_t first, uint32_t count,
					      uint64_t *cells, bool *stored,
					      struct ctxprof_error *err)
{
	*stored = false;
	for (uint32_t done = 0, run; done < count; done += run) {
		const uint32_t cell = (first + done) % CTXPROF_CHUNK_CELLS;
		struct ctxprof_page chunk;

		run = MIN(CTXPROF_CHUNK_RUN, CTXPROF_CHUNK_CELLS - cell);
		run = MIN(run, count - done);
		CTXPROF_TRY(ctxprof_pager_get(
			&source->chunks, (first + done) / CTXPROF_CHUNK_CELLS,
			&chunk, err));
		if (chunk.data) {
			ctxprof_chunk_prefetch(chunk.data, chunk.size, cell);
			*stored |= ctxprof_chunk_read(chunk.data, cell, run,
						      cells + done);
		} else {
			memset(cells + done, 0, run * sizeof(*cells));
		}
		if (!*stored)
			return CTXPROF_OK;
	}
	for (uint32_t i = 0; source->share < 1 && i < count; i++)
		cells[i] = ctxprof_count_share(cells[i], source->share);
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_part_read(struct ctxprof_part *part, uint32_t first,
				      uint32_t count, uint64_t *cells,
				      bool *stored, struct ctxprof_error *err)
{
	uint64_t *to = cells;

	*stored = false;
	for (size_t i = 0; i < part->sources.count; i++) {
		bool has;

		if (*stored) {
			if (!ctxprof_array_reserve(&part->addend, count))
				return ctxprof_fail_nomem(err);
			to = part->addend.items;
		}
		CTXPROF_TRY(read_source(&part->sources.items[i], first, count,
					to, &has, err));
		if (has && *stored)
			ctxprof_counts_add(cells, to, count);
		*stored |= has;
	}
	return CTXPROF_OK;
}

/* Adds a slot's counts to the total of its shape, which may be a new one. */
static enum ctxprof_status add_total(struct ctxprof_view *view,
				     struct ctxprof_part *part,
				     const struct ctxprof_db_slot *slot,
				     struct ctxprof_error *err)
{
	struct ctxprof_total *total;
	uint64_t *cells, *sum;
	bool stored;

	if (!ctxprof_array_reserve(&view->cells, slot->counters) ||
	    !ctxprof_array_reserve(&view->totals, 1))
		return ctxprof_fail_nomem(err);
	sum = view->cells.items;
	cells = sum + view->cells.count;
	total = &view->totals.items[view->totals.count];
	total->function = (struct ctxprof_function){
		.guid = slot->guid,
		.shape = slot->shape,
		.counters = slot->counters,
		.mark = slot->mark,
		.hashed = slot->hashed,
		.hash = slot->hashed ? slot->shape : 0,
	};
	CTXPROF_TRY(ctxprof_part_read(part, slot->cell, slot->counters, cells,
				      &stored, err));
	if (!stored)
		return CTXPROF_OK;
	ctxprof_array_each(known, &view->totals) {
		if (ctxprof_function_same(&known->function, &total->function)) {
			ctxprof_counts_add(sum, cells, slot->counters);
			return CTXPROF_OK;
		}
		sum += known->function.counters;
	}
	view->cells.count += slot->counters;
	view->totals.count++;
	return CTXPROF_OK;
}

/* One short run of code lets the processor overlap lookups' cache misses. */
__attribute__((flatten)) enum ctxprof_status
ctxprof_view_lookup(struct ctxprof_view *view, uint64_t guid,
		    const struct ctxprof_total **totals, size_t *count,
		    struct ctxprof_error *err)
{
	size_t offset = 0;

	view->totals.count = view->cells.count = 0;
	ctxprof_array_each(part, &view->parts) {
		struct ctxprof_probe probe =
			ctxprof_part_probe(part, guid, false);

		while (ctxprof_probe_next(&probe, part, err))
			CTXPROF_TRY(add_total(view, part, &probe.slot, err));
		CTXPROF_TRY(probe.status);
	}
	ctxprof_array_each(total, &view->totals) {
		total->counters = view->cells.items + offset;
		offset += total->function.counters;
	}
	*totals = view->totals.items;
	*count = view->totals.count;
	return CTXPROF_OK;
}
