#ifndef BASE_SORT_H
#define BASE_SORT_H

#include "base/array.h"

#include <stdint.h>

struct keyed {
	uint64_t key;
	uint64_t value;
};

typedef ARRAY(struct keyed) keyed_array;

/* A stable sort by key, in linear time. False when memory is out. */
bool sort_keyed(struct keyed *items, size_t count);

/* A set of keys: add them with values of 0, sort it, and then search it. */
static inline bool keys_add(keyed_array *keys, uint64_t key)
{
	return (keys->count && keys->items[keys->count - 1].key == key) ||
	       array_push(keys, (struct keyed){ key, 0 });
}

/* Leave the keys in order, each once. False when memory is out. */
bool keys_sort_unique(keyed_array *keys);

/* In any sorted array: the position of the first key not below `key`. */
size_t keys_seek(const keyed_array *keys, uint64_t key);

/* NULL if it is not there. */
struct keyed *keys_find(const keyed_array *keys, uint64_t key);

#endif
