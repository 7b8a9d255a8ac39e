/* Reading counts in place, and finding a function's through the hash table. */
#include "base/assert.h"
#include "store/db/reader.h"
#include "store/db/vector.h"

#include <stdlib.h>
#include <sys/param.h>

static bool grow(struct db_cache *cache)
{
	struct db_cache larger = *cache;

	larger.size = cache->size ? 4 * cache->size : 4;
	larger.entries = calloc(larger.size, sizeof(*larger.entries));
	if (!larger.entries)
		return false;
	for (uint32_t i = 0; i < cache->size; i++)
		if (cache->entries[i].tag)
			*db_cache_entry(&larger, cache->entries[i].tag - 1) =
				cache->entries[i];
	free(cache->entries);
	*cache = larger;
	return true;
}

static enum ctxprof_status keep(struct db_cache *cache, uint32_t number,
				struct bytes record, struct ctxprof_error *err)
{
	if (2 * ++cache->misses > cache->size && number >= cache->size &&
	    !grow(cache))
		return fail_nomem(err);
	*db_cache_entry(cache, number) =
		(struct db_cached){ record.data, (uint32_t)record.size,
				    number + 1 };
	return CTXPROF_OK;
}

/* Misses stay out of line, so that a lookup that hits is one short run. */
__attribute__((noinline)) enum ctxprof_status
db_part_fetch(struct db_part *part, enum db_array array, uint32_t number,
	      struct ctxprof_error *err)
{
	const struct db_key key = db_pages_key(part->header.id, array);
	const uint32_t page = number / db_items_per_page(array);
	struct bytes items;

	if (number >= part->header.lengths[array])
		return db_fail_damaged(err, part->records, &key,
				       "is shorter than others say");
	TRY(db_page_get(part->records, &part->header, array, page, &items,
			err));
	return keep(&part->pages[array], page, items, err);
}

__attribute__((noinline)) static enum ctxprof_status
fetch_chunk(struct db_part *part, struct db_source *source, uint32_t number,
	    struct ctxprof_error *err)
{
	const struct db_key key =
		db_key_and32(db_sum_key(DB_TABLE_COUNTS, source->id), number);
	struct bytes packed;

	TRY(db_chunk_get(part->records, &key, &packed, err));
	return keep(&source->chunks, number, packed, err);
}

static inline enum ctxprof_status read_source(struct db_part *part,
					      struct db_source *source,
					      uint32_t first, uint32_t count,
					      uint64_t *cells, bool *stored,
					      struct ctxprof_error *err)
{
	*stored = false;
	for (uint32_t done = 0, run; done < count; done += run) {
		const uint32_t cell = (first + done) % DB_CHUNK_CELLS;
		const uint32_t number = (first + done) / DB_CHUNK_CELLS;
		struct db_cached chunk;

		run = MIN(DB_CHUNK_RUN, DB_CHUNK_CELLS - cell);
		run = MIN(run, count - done);
		if (!db_cache_has(&source->chunks, number))
			TRY(fetch_chunk(part, source, number, err));
		chunk = *db_cache_entry(&source->chunks, number);
		if (chunk.data) {
			db_chunk_prefetch(chunk.data, chunk.size, cell);
			*stored |= db_chunk_read(chunk.data, cell, run,
						 cells + done);
		} else {
			memset(cells + done, 0, run * sizeof(*cells));
		}
		if (!*stored)
			return CTXPROF_OK;
	}
	for (uint32_t i = 0; source->share < 1 && i < count; i++)
		cells[i] = db_count_share(cells[i], source->share);
	return CTXPROF_OK;
}

enum ctxprof_status db_part_read(struct db_part *part, uint32_t first,
				 uint32_t count, uint64_t *cells, bool *stored,
				 struct ctxprof_error *err)
{
	uint64_t *to = cells;

	*stored = false;
	for (size_t i = 0; i < part->sources.count; i++) {
		bool has;

		if (*stored) {
			if (!array_reserve(&part->addend, count))
				return fail_nomem(err);
			to = part->addend.items;
		}
		TRY(read_source(part, &part->sources.items[i], first, count, to,
				&has, err));
		if (has && *stored)
			counts_add(cells, to, count);
		*stored |= has;
	}
	return CTXPROF_OK;
}

/* Adds a slot's counts to the total of its shape, which may be a new one. */
static enum ctxprof_status add_total(struct db_view *view, struct db_part *part,
				     const struct db_slot *slot,
				     struct ctxprof_error *err)
{
	struct db_total *total;
	uint64_t *cells, *sum;
	bool stored;

	if (view->module) {
		struct db_function function;

		TRY(db_part_item(part, DB_ARRAY_FUNCTIONS, slot->function,
				 &function, err));
		if (function.shape != view->module)
			return CTXPROF_OK;
	}
	if (!array_reserve(&view->cells, slot->counters) ||
	    !array_reserve(&view->totals, 1))
		return fail_nomem(err);
	sum = view->cells.items;
	cells = sum + view->cells.count;
	total = &view->totals.items[view->totals.count];
	total->function = (struct function){
		.guid = slot->guid,
		.shape = slot->shape,
		.counters = slot->counters,
		.mark = slot->mark,
		.hashed = slot->hashed,
		.hash = slot->hashed ? slot->shape : 0,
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
__attribute__((flatten)) enum ctxprof_status
db_view_lookup(struct db_view *view, uint64_t guid,
	       const struct db_total **totals, size_t *count,
	       struct ctxprof_error *err)
{
	size_t offset = 0;

	view->totals.count = view->cells.count = 0;
	array_each(part, &view->parts) {
		struct db_probe probe = db_part_probe(part, guid, false);

		while (db_probe_next(&probe, part, err))
			TRY(add_total(view, part, &probe.slot, err));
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
