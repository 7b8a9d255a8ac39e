/* Snapshots and views, as the files that read a store see them. */
#ifndef STORE_DB_READER_H
#define STORE_DB_READER_H

#include "store/db/catalog.h"
#include "store/db/env.h"
#include "store/db/pager.h"
#include "store/db/view.h"

struct ctxprof_snapshot {
	struct ctxprof_db *db;
	struct ctxprof_records records;
	struct ctxprof_db_info info;
	uint64_t horizon;
	bool has_hashes;
	CTXPROF_ARRAY(struct ctxprof_stored_series *) series; /* handed out */
};

/* One of the sums that a view adds up. */
struct ctxprof_source {
	struct ctxprof_sum_id id;
	uint64_t end; /* of its window */
	double share;
	struct ctxprof_pager chunks;
};

/* The sources that have one dictionary, whose counts therefore line up. */
struct ctxprof_part {
	struct ctxprof_db_dictionary header;
	struct ctxprof_pager pages[CTXPROF_ARRAYS];
	CTXPROF_ARRAY(struct ctxprof_source) sources;
	CTXPROF_ARRAY(uint64_t) addend;
};

struct ctxprof_view {
	struct ctxprof_snapshot *snapshot;
	struct ctxprof_series common;
	struct ctxprof_stats stats;
	CTXPROF_ARRAY(struct ctxprof_part) parts;

	/* The last answer of ctxprof_view_lookup. */
	CTXPROF_ARRAY(struct ctxprof_total) totals;
	CTXPROF_ARRAY(uint64_t) cells;
};

/* Copy one item of a dictionary's array. */
static inline enum ctxprof_status ctxprof_part_item(struct ctxprof_part *part,
						    enum ctxprof_db_array array,
						    uint32_t number, void *item,
						    struct ctxprof_error *err)
{
	const uint32_t per_page = ctxprof_items_per_page(array);
	const size_t size = ctxprof_item_size(array);
	struct ctxprof_pager *pager = &part->pages[array];
	struct ctxprof_page page;

	if (number >= part->header.lengths[array])
		return ctxprof_fail_damaged(err, pager->records, &pager->prefix,
					    "is shorter than others say");
	CTXPROF_TRY(ctxprof_pager_get(pager, number / per_page, &page, err));
	memcpy(item, page.data + number % per_page * size, size);
	return CTXPROF_OK;
}

/* Steps through the slots of a GUID's shapes, or to the one for its edges. */
struct ctxprof_probe {
	uint64_t guid;
	bool edges;
	struct ctxprof_db_slot slot;
	uint32_t next;
	enum ctxprof_status status;
};

static inline struct ctxprof_probe
ctxprof_part_probe(const struct ctxprof_part *part, uint64_t guid, bool edges)
{
	const uint32_t slots = part->header.lengths[CTXPROF_ARRAY_SLOTS];

	return (struct ctxprof_probe){
		.guid = guid,
		.edges = edges,
		.slot.more = slots > 0,
		.next = ctxprof_home_slot(guid, edges, slots),
	};
}

static inline bool ctxprof_probe_next(struct ctxprof_probe *probe,
				      struct ctxprof_part *part,
				      struct ctxprof_error *err)
{
	struct ctxprof_db_slot *slot = &probe->slot;

	if (!slot->more)
		return false;
	do {
		probe->status = ctxprof_part_item(part, CTXPROF_ARRAY_SLOTS,
						  probe->next, slot, err);
		if (probe->status || !slot->used)
			return false;
		if (++probe->next == part->header.lengths[CTXPROF_ARRAY_SLOTS])
			probe->next = 0;
	} while (slot->guid != probe->guid || !slot->counters != probe->edges);
	return true;
}

/*
 * Give the sum over the part's sources of `count` cells from `first` on. Unless
 * some source has the first, `*stored` is false and `cells` are undefined.
 */
enum ctxprof_status ctxprof_part_read(struct ctxprof_part *part, uint32_t first,
				      uint32_t count, uint64_t *cells,
				      bool *stored, struct ctxprof_error *err);

#endif
