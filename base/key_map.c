#include "base/key_map.h"

#include <stdlib.h>

static uint64_t hash_entry(const void *entries, size_t position)
{
	return hash_mix(((const struct keyed *)entries)[position].key, 0);
}

static struct keyed *find(const struct key_map *map, uint64_t key)
{
	if (!map->index.slots)
		return NULL;
	index_probe(slot, &map->index, hash_mix(key, 0))
		if (map->entries.items[*slot].key == key)
			return &map->entries.items[*slot];
	return NULL;
}

uint32_t key_map_get(const struct key_map *map, uint64_t key)
{
	const struct keyed *entry = find(map, key);

	return entry ? (uint32_t)entry->value : NO_INDEX;
}

bool key_map_put(struct key_map *map, uint64_t key, uint32_t position)
{
	struct keyed *entry = find(map, key);

	if (entry) {
		entry->value = position;
		return true;
	}
	return array_push(&map->entries, (struct keyed){ key, position }) &&
	       index_update(&map->index, map->entries.items, map->entries.count,
			    hash_entry);
}

void key_map_release(struct key_map *map)
{
	free(map->entries.items);
	index_release(&map->index);
	*map = (struct key_map){ 0 };
}
