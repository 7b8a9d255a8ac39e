#include "base/index.h"

#include <stdlib.h>
#include <string.h>

bool index_reserve(struct hash_index *index, size_t count)
{
	size_t size = 64;

	if (index->slots && count <= index->mask / 2)
		return true;
	while (size / 2 <= count)
		size *= 2;
	index_release(index);
	index->slots = reallocarray(NULL, size, sizeof(*index->slots));
	if (!index->slots)
		return false;
	memset(index->slots, 0xff, size * sizeof(*index->slots));
	index->mask = size - 1;
	return true;
}

bool index_extend(struct hash_index *index, const void *items, size_t count,
		  index_hash *hash)
{
	if (!index_reserve(index, count))
		return false;
	for (; index->count < count; index->count++) {
		size_t slot = hash(items, index->count) & index->mask;

		if (index->count + INDEX_AHEAD < count)
			index_prefetch(index,
				       hash(items, index->count + INDEX_AHEAD));
		while (index->slots[slot] != NO_INDEX)
			slot = (slot + 1) & index->mask;
		index->slots[slot] = (uint32_t)index->count;
	}
	return true;
}

void index_release(struct hash_index *index)
{
	free(index->slots);
	*index = (struct hash_index){ 0 };
}
