/* Snapshots and views, as the files that read a store see them. */
#ifndef STORE_DB_READER_H
#define STORE_DB_READER_H

#include "store/db/catalog.h"
#include "store/db/env.h"
#include "store/db/page_cache.h"
#include "store/db/view.h"

struct db_snapshot {
	struct db *db;
	struct db_records records;
	struct db_info info;
	uint64_t horizon;
	bool has_hashes;
	ARRAY(struct db_stored_series *) series; /* handed out */
};

/* One of the sums that a view adds up. */
struct db_source {
	struct db_sum_id id;
	uint64_t end; /* of its window */
	double share;
	struct db_page_cache chunks;
};

/* The sources that have one dictionary, whose counts therefore line up. */
struct db_part {
	struct db_dictionary_header header;
	struct db_page_cache pages[DB_ARRAYS];
	ARRAY(struct db_source) sources;
	ARRAY(uint64_t) addend;
};

struct db_view {
	struct db_snapshot *snapshot;
	struct series common;
	struct stats stats;
	ARRAY(struct db_part) parts;

	/* The last answer of db_view_lookup. */
	ARRAY(struct db_total) totals;
	ARRAY(uint64_t) cells;
};

/* Copy one item of a dictionary's array. */
static inline enum ctxprof_status db_part_item(struct db_part *part,
					       enum db_array array,
					       uint32_t number, void *item,
					       struct ctxprof_error *err)
{
	const uint32_t per_page = db_items_per_page(array);
	const size_t size = db_item_size(array);
	struct db_page_cache *pager = &part->pages[array];
	struct db_page page;

	if (number >= part->header.lengths[array])
		return db_fail_damaged(err, pager->records, &pager->prefix,
				       "is shorter than others say");
	TRY(db_page_cache_get(pager, number / per_page, &page, err));
	memcpy(item, page.data + number % per_page * size, size);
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
	} while (slot->guid != probe->guid || !slot->counters != probe->edges);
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
