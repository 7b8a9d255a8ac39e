#include "base/sort.h"

#include <stdlib.h>
#include <string.h>

static void insertion_sort(struct keyed *items, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		const struct keyed item = items[i];
		size_t to = i;

		for (; to && items[to - 1].key > item.key; to--)
			items[to] = items[to - 1];
		items[to] = item;
	}
}

/* Deals items out by the highest 8 bits in which keys differ; 8 calls deep. */
static void radix_sort(struct keyed *items, struct keyed *spare, size_t count)
{
	size_t next[257] = { 0 }, start = 0;
	uint64_t differing = 0;
	int shift;

	for (size_t i = 1; i < count; i++)
		differing |= items[i].key ^ items[0].key;
	if (!differing)
		return;
	shift = 56 - __builtin_clzll(differing | 0xff);
	for (size_t i = 0; i < count; i++)
		next[(items[i].key >> shift & 0xff) + 1]++;
	for (size_t digit = 1; digit < 256; digit++)
		next[digit] += next[digit - 1];
	for (size_t i = 0; i < count; i++)
		spare[next[items[i].key >> shift & 0xff]++] = items[i];
	memcpy(items, spare, count * sizeof(*items));
	for (size_t digit = 0; digit < 256; start = next[digit++]) {
		if (next[digit] - start > 48)
			radix_sort(items + start, spare, next[digit] - start);
		else
			insertion_sort(items + start, next[digit] - start);
	}
}

bool sort_keyed(struct keyed *items, size_t count)
{
	struct keyed *spare;
	size_t sorted = 1;

	while (sorted < count && items[sorted - 1].key <= items[sorted].key)
		sorted++;
	if (sorted >= count)
		return true;
	if (count <= 48) {
		insertion_sort(items, count);
		return true;
	}
	spare = reallocarray(NULL, count, sizeof(*spare));
	if (!spare)
		return false;
	radix_sort(items, spare, count);
	free(spare);
	return true;
}

bool keys_sort_unique(keyed_array *keys)
{
	size_t kept = 0;

	if (!sort_keyed(keys->items, keys->count))
		return false;
	for (size_t i = 0; i < keys->count; i++)
		if (!kept || keys->items[kept - 1].key != keys->items[i].key)
			keys->items[kept++] = keys->items[i];
	keys->count = kept;
	return true;
}

size_t keys_seek(const keyed_array *keys, uint64_t key)
{
	size_t low = 0, high = keys->count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (keys->items[middle].key < key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct keyed *keys_find(const keyed_array *keys, uint64_t key)
{
	const size_t at = keys_seek(keys, key);

	return at < keys->count && keys->items[at].key == key ? &keys->items[at]
							      : NULL;
}
