/*
 * A hash index over the items of an array that only grows. It holds positions
 * and leaves hashing and comparing to its user:
 *
 *	index_probe(slot, &index, hash(key))
 *		if (equal(&items[*slot], key))
 *			return *slot;
 */
#ifndef BASE_INDEX_H
#define BASE_INDEX_H

#include "base/hash.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* No item: an empty slot, a failed search, the parent of a root. */
#define NO_INDEX UINT32_MAX

/* A zeroed index is empty, and cannot be probed before its first update. */
struct hash_index {
	uint32_t *slots;
	size_t mask;
	size_t count; /* the first `count` items are indexed */
};

typedef uint64_t index_hash(const void *items, size_t position);

/* Make room for `count` items. An update must follow before the next probe. */
bool index_reserve(struct hash_index *index, size_t count);

bool index_extend(struct hash_index *index, const void *items, size_t count,
		  index_hash *hash);

/* Index the items added since the last call. False when memory is out. */
static inline bool index_update(struct hash_index *index, const void *items,
				size_t count, index_hash *hash)
{
	return (index->count == count && index->slots) ||
	       index_extend(index, items, count, hash);
}

/* Right after a probe: index the next item, if that needs no more room. */
static inline void index_append(struct hash_index *index, uint64_t hash)
{
	if (index->count >= index->mask / 2)
		return;
	while (index->slots[hash & index->mask] != NO_INDEX)
		hash++;
	index->slots[hash & index->mask] = (uint32_t)index->count++;
}

void index_release(struct hash_index *index);

#define index_probe(slot, index, hash)                                         \
	for (const uint32_t *(slot) = &(index)->slots[(hash) & (index)->mask]; \
	     *(slot) != NO_INDEX;                                              \
	     (slot) = &(index)->slots[(size_t)((slot) - (index)->slots + 1) &  \
				      (index)->mask])

/* A loop of searches does well to ask for the slot of this many items on. */
#define INDEX_AHEAD 16

/* GCC drops the call of a function that only prefetches, unless it must inline.
 */
#define PREFETCHER static inline __attribute__((always_inline)) void

PREFETCHER index_prefetch(const struct hash_index *index, uint64_t hash)
{
	if (index->slots)
		__builtin_prefetch(&index->slots[hash & index->mask]);
}

/* The item that a search will look at first, or NO_INDEX. */
static inline uint32_t index_first(const struct hash_index *index,
				   uint64_t hash)
{
	return index->slots ? index->slots[hash & index->mask] : NO_INDEX;
}

#endif
