#include "store/base/index.h"

#include <stdlib.h>
#include <string.h>

bool ctxprof_index_reserve(struct ctxprof_index *index, size_t count)
{
	size_t size = 64;

	if (index->slots && count <= index->mask / 2)
		return true;
	while (size / 2 <= count)
		size *= 2;
	ctxprof_index_release(index);
	index->slots = reallocarray(NULL, size, sizeof(*index->slots));
	if (!index->slots)
		return false;
	memset(index->slots, 0xff, size * sizeof(*index->slots));
	index->mask = size - 1;
	return true;
}

bool ctxprof_index_extend(struct ctxprof_index *index, const void *items,
			  size_t count, ctxprof_index_hash *hash)
{
	if (!ctxprof_index_reserve(index, count))
		return false;
	for (; index->count < count; index->count++) {
		size_t slot = hash(items, index->count) & index->mask;

		while (index->slots[slot] != CTXPROF_NONE)
			slot = (slot + 1) & index->mask;
		index->slots[slot] = (uint32_t)index->count;
	}
	return true;
}

void ctxprof_index_release(struct ctxprof_index *index)
{
	free(index->slots);
	*index = (struct ctxprof_index){ 0 };
}
