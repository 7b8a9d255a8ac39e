#ifndef STORE_BASE_SORT_H
#define STORE_BASE_SORT_H

#include "store/base/array.h"

#include <stdint.h>

struct ctxprof_keyed {
	uint64_t key;
	uint64_t value;
};

typedef CTXPROF_ARRAY(struct ctxprof_keyed) ctxprof_keyed_array;

/* A stable sort by key, in linear time. False when memory is out. */
bool ctxprof_sort_keyed(struct ctxprof_keyed *items, size_t count);

/* A set of keys: add them with values of 0, settle it, and then search it. */
static inline bool ctxprof_keys_add(ctxprof_keyed_array *keys, uint64_t key)
{
	return (keys->count && keys->items[keys->count - 1].key == key) ||
	       ctxprof_array_push(keys, (struct ctxprof_keyed){ key, 0 });
}

/* Leave the keys in order, each once. False when memory is out. */
bool ctxprof_keys_settle(ctxprof_keyed_array *keys);

/* In any sorted array: the position of the first key not below `key`. */
size_t ctxprof_keys_seek(const ctxprof_keyed_array *keys, uint64_t key);

/* NULL if it is not there. */
struct ctxprof_keyed *ctxprof_keys_find(const ctxprof_keyed_array *keys,
					uint64_t key);

#endif
