/*
 * Pointers into the map for the pages of one array, or the chunks of one sum.
 * A record is found and checked once; after that it costs one comparison.
 */
#ifndef STORE_DB_PAGER_H
#define STORE_DB_PAGER_H

#include "store/db/records.h"

struct ctxprof_page {
	const uint8_t *data; /* NULL for a chunk that the sum does not have */
	uint32_t size;
	uint32_t tag; /* its number, plus one */
};

struct ctxprof_pager {
	struct ctxprof_records *records;
	struct ctxprof_key prefix;
	struct ctxprof_db_dictionary dictionary; /* for pages: their sizes */

	/* Direct-mapped. It grows with use, so that a short visit is cheap. */
	struct ctxprof_page *entries;
	uint32_t size;
	uint32_t misses;
};

enum ctxprof_status ctxprof_pager_fetch(struct ctxprof_pager *pager,
					uint32_t number,
					struct ctxprof_error *err);

static inline enum ctxprof_status ctxprof_pager_get(struct ctxprof_pager *pager,
						    uint32_t number,
						    struct ctxprof_page *page,
						    struct ctxprof_error *err)
{
	if (!pager->size ||
	    pager->entries[number & (pager->size - 1)].tag != number + 1)
		CTXPROF_TRY(ctxprof_pager_fetch(pager, number, err));
	*page = pager->entries[number & (pager->size - 1)];
	return CTXPROF_OK;
}

void ctxprof_pager_release(struct ctxprof_pager *pager);

#endif
