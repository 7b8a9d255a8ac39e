/* Positions by 64-bit key. A zeroed map is empty. */
#ifndef BASE_KEY_MAP_H
#define BASE_KEY_MAP_H

#include "base/index.h"
#include "base/sort.h"

struct key_map {
	keyed_array entries; /* in the order of their arrival */
	struct hash_index index;
};

/* NO_INDEX if the key is not there. */
uint32_t key_map_get(const struct key_map *map, uint64_t key);

/* Add a key or replace its position. False when memory is out. */
bool key_map_put(struct key_map *map, uint64_t key, uint32_t position);

void key_map_release(struct key_map *map);

/*
 * The item of `array` that `map` has under `key`, which is first added with the
 * given value if there is none. NULL when memory is out.
 */
#define key_map_intern(map, key, array, ...)                              \
	({                                                                \
		const uint64_t key_ = (key);                              \
		uint32_t at_ = key_map_get(map, key_);                    \
                                                                          \
		if (at_ == NO_INDEX && array_push(array, __VA_ARGS__) &&  \
		    key_map_put(map, key_, (uint32_t)(array)->count - 1)) \
			at_ = (uint32_t)(array)->count - 1;               \
		at_ == NO_INDEX ? NULL : &(array)->items[at_];            \
	})

#endif
