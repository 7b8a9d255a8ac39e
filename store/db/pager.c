#include "store/db/pager.h"

#include "store/db/dictionary.h"
#include "store/db/vector.h"

#include <stdlib.h>

static bool grow(struct ctxprof_pager *pager)
{
	const uint32_t size = pager->size ? 4 * pager->size : 4;
	struct ctxprof_page *entries = calloc(size, sizeof(*entries));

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

enum ctxprof_status ctxprof_pager_fetch(struct ctxprof_pager *pager,
					uint32_t number,
					struct ctxprof_error *err)
{
	const struct ctxprof_key key = ctxprof_key_and32(pager->prefix, number);
	struct ctxprof_bytes record;

	if (key.table == CTXPROF_TABLE_COUNTS)
		CTXPROF_TRY(
			ctxprof_chunk_get(pager->records, &key, &record, err));
	else
		CTXPROF_TRY(ctxprof_page_get(pager->records, &pager->dictionary,
					     ctxprof_key_last32(&pager->prefix),
					     number, &record, err));
	if (2 * ++pager->misses > pager->size && number >= pager->size &&
	    !grow(pager))
		return ctxprof_fail_nomem(err);
	pager->entries[number & (pager->size - 1)] =
		(struct ctxprof_page){ record.data, (uint32_t)record.size,
				       number + 1 };
	return CTXPROF_OK;
}

void ctxprof_pager_release(struct ctxprof_pager *pager)
{
	free(pager->entries);
}
