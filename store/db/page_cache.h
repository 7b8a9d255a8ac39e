/*
 * Pointers into the map for the pages of one array, or the chunks of one sum.
 * A record is found and checked once; after that it costs one comparison.
 */
#ifndef STORE_DB_PAGE_CACHE_H
#define STORE_DB_PAGE_CACHE_H

#include "store/db/records.h"

struct db_page {
	const uint8_t *data; /* NULL for a chunk that the sum does not have */
	uint32_t size;
	uint32_t tag; /* its number, plus one */
};

struct db_page_cache {
	struct db_records *records;
	struct db_key prefix;
	struct db_dictionary_header dictionary; /* for pages: their sizes */

	/* Direct-mapped. It grows with use, so that a short visit is cheap. */
	struct db_page *entries;
	uint32_t size;
	uint32_t misses;
};

enum ctxprof_status db_page_cache_fetch(struct db_page_cache *pager,
					uint32_t number,
					struct ctxprof_error *err);

static inline enum ctxprof_status db_page_cache_get(struct db_page_cache *pager,
						    uint32_t number,
						    struct db_page *page,
						    struct ctxprof_error *err)
{
	if (!pager->size ||
	    pager->entries[number & (pager->size - 1)].tag != number + 1)
		TRY(db_page_cache_fetch(pager, number, err));
	*page = pager->entries[number & (pager->size - 1)];
	return CTXPROF_OK;
}

void db_page_cache_release(struct db_page_cache *pager);

#endif
