/*
 * Snapshots and views, as the files that read a store see them. A view has one
 * part for each dictionary, and a part reads its records in place:
 *
 *	db_part_item	a function, node, chain or slot of the dictionary
 *	db_part_read	cells, added up over the sums that the view selects
 */
#ifndef STORE_DB_READER_H
#define STORE_DB_READER_H

#include "store/db/catalog.h"
#include "store/db/env.h"
#include "store/db/view.h"

struct db_snapshot {
	struct db *db;
	struct db_records records;
	struct db_info info;
	struct db_meta meta;
	bool has_hashes;
	ARRAY(struct db_stored_series *) series; /* handed out */
};

/* A record in the map that has been found and checked. */
struct db_cached {
	const uint8_t *data; /* NULL for a chunk that the sum does not have */
	uint32_t size;
	uint32_t tag; /* its number, plus one */
};

/* Direct-mapped by number. It grows with use, so a short visit is cheap. */
struct db_cache {
	struct db_cached *entries;
	uint32_t size;
	uint32_t misses;
};

static inline struct db_cached *db_cache_entry(const struct db_cache *cache,
					       uint32_t number)
{
	return &cache->entries[number & (cache->size - 1)];
}

static inline bool db_cache_has(const struct db_cache *cache, uint32_t number)
{
	return cache->size && db_cache_entry(cache, number)->tag == number + 1;
}

/* One of the sums that a view adds up. */
struct db_source {
	struct db_sum_id id;
	uint64_t end; /* of its window */
	double share;
	struct db_cache chunks;
};

/* The sources that have one dictionary, whose counts therefore line up. */
struct db_part {
	struct db_records *records;
	struct db_dictionary_header header;
	struct db_cache pages[DB_ARRAYS];
	ARRAY(struct db_source) sources;
	ARRAY(uint64_t) addend;
};

struct db_view {
	struct db_snapshot *snapshot;
	struct series common;
	struct stats stats;
	uint64_t module; /* see struct db_selection */
	ARRAY(struct db_part) parts;

	/* The last answer of db_view_lookup. */
	ARRAY(struct db_total) totals;
	ARRAY(uint64_t) cells;
};

/* Put the page that holds item `number` in the cache, or fail. */
enum ctxprof_status db_part_fetch(struct db_part *part, enum db_array array,
				  uint32_t number, struct ctxprof_error *err);

/* Copy one item of a dictionary's array. */
static inline enum ctxprof_status db_part_item(struct db_part *part,
					       enum db_array array,
					       uint32_t number, void *item,
					       struct ctxprof_error *err)
{
	const uint32_t per_page = db_items_per_page(array);
	const size_t size = db_item_size(array);
	const struct db_cache *cache = &part->pages[array];

	if (number >= part->header.lengths[array] ||
	    !db_cache_has(cache, number / per_page))
		TRY(db_part_fetch(part, array, number, err));
	memcpy(item,
	       db_cache_entry(cache, number / per_page)->data +
		       number % per_page * size,
	       size);
	return CTXPROF_OK;
}

/* Steps through the slots of a GUID's shapes, or to the one for its edges. */
struct db_probe {
	uint64_t guid;
	bool edges;
	struct db_slot slot;
	uint32_t next;
	enum ctxprof_status status;
};

static inline struct db_probe db_part_probe(const struct db_part *part,
					    uint64_t guid, bool edges)
{
	const uint32_t slots = part->header.lengths[DB_ARRAY_SLOTS];

	return (struct db_probe){
		.guid = guid,
		.edges = edges,
		.slot.more = slots > 0,
		.next = db_home_slot(guid, edges, slots),
	};
}

static inline bool db_probe_next(struct db_probe *probe, struct db_part *part,
				 struct ctxprof_error *err)
{
	struct db_slot *slot = &probe->slot;

	if (!slot->more)
		return false;
	do {
		probe->status = db_part_item(part, DB_ARRAY_SLOTS, probe->next,
					     slot, err);
		if (probe->status || !slot->used)
			return false;
		if (++probe->next == part->header.lengths[DB_ARRAY_SLOTS])
			probe->next = 0;
	} while (slot->guid != probe->guid ||
		 (slot->counters == 0) != probe->edges);
	return true;
}

/*
 * Give the sum over the part's sources of `count` cells from `first` on. Unless
 * some source has the first, `*stored` is false and `cells` are undefined.
 */
enum ctxprof_status db_part_read(struct db_part *part, uint32_t first,
				 uint32_t count, uint64_t *cells, bool *stored,
				 struct ctxprof_error *err);

#endif
