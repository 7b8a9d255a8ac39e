#include "store/db/page_cache.h"

#include "store/db/dictionary.h"
#include "store/db/vector.h"

#include <stdlib.h>

static bool grow(struct db_page_cache *pager)
{
	const uint32_t size = pager->size ? 4 * pager->size : 4;
	struct db_page *entries = calloc(size, sizeof(*entries));

	if (!entries)
		return false;
	for (uint32_t i = 0; i < pager->size; i++)
		if (pager->entries[i].tag)
			entries[(pager->entries[i].tag - 1) & (size - 1)] =
				pager->entries[i];
	free(pager->entries);
	pager->entries = entries;
	pager->size = size;
	return true;
}

enum ctxprof_status db_page_cache_fetch(struct db_page_cache *pager,
					uint32_t number,
					struct ctxprof_error *err)
{
	const struct db_key key = db_key_and32(pager->prefix, number);
	struct bytes record;

	if (key.table == DB_TABLE_COUNTS)
		TRY(db_chunk_get(pager->records, &key, &record, err));
	else
		TRY(db_page_get(pager->records, &pager->dictionary,
				db_key_last32(&pager->prefix), number, &record,
				err));
	if (2 * ++pager->misses > pager->size && number >= pager->size &&
	    !grow(pager))
		return fail_nomem(err);
	pager->entries[number & (pager->size - 1)] =
		(struct db_page){ record.data, (uint32_t)record.size,
				  number + 1 };
	return CTXPROF_OK;
}

void db_page_cache_release(struct db_page_cache *pager)
{
	free(pager->entries);
}
