#include "store/format/instrprof/guids.h"

#include <stdlib.h>
#include <xxhash.h>

/* Past this many, the cache starts afresh. */
#define MAX_GUIDS (1 << 20)

/* How many names ahead the table's memory is asked for. */
#define LOOKAHEAD 16

struct reading {
	struct instrprof_guids *cache;
	struct names *names;
	size_t next; /* in `guids`: that of the next name */
};

static uint64_t hash_block(const void *blocks, size_t position)
{
	return ((const struct instrprof_known_block *)blocks)[position]
		.digest[0];
}

static bool hash_name(void *context, struct span name)
{
	struct instrprof_guids *cache = context;

	return array_push(&cache->guids, guid_of(name));
}

/* Gives the position of the first GUID of a block. */
static enum ctxprof_status find_block(struct instrprof_guids *cache,
				      struct span text, size_t *first,
				      struct ctxprof_error *err)
{
	const XXH128_hash_t digest = XXH3_128bits(text.text, text.length);
	const struct instrprof_known_block block = {
		{ digest.low64, digest.high64 }, cache->guids.count
	};

	if (!index_update(&cache->index, cache->blocks.items,
			  cache->blocks.count, hash_block))
		return fail_nomem(err);
	index_probe(slot, &cache->index, digest.low64) {
		const struct instrprof_known_block *known =
			&cache->blocks.items[*slot];

		*first = known->first;
		if (!memcmp(known->digest, block.digest, sizeof(block.digest)))
			return CTXPROF_OK;
	}
	*first = block.first;
	TRY(instrprof_split(text, hash_name, cache, err));
	if (!array_push(&cache->blocks, block))
		return fail_nomem(err);
	return CTXPROF_OK;
}

static bool take_name(void *context, struct span name)
{
	struct reading *reading = context;
	const struct hash_index *index = &reading->names->index;
	const uint64_t *guids = reading->cache->guids.items;
	const size_t count = reading->cache->guids.count, at = reading->next++;

	if (at + LOOKAHEAD < count && index->slots)
		__builtin_prefetch(
			&index->slots[hash_mix(guids[at + LOOKAHEAD], 0) &
				      index->mask]);
	return at < count && names_set(reading->names, guids[at], name);
}

static enum ctxprof_status take_block(void *context, struct span text,
				      struct ctxprof_error *err)
{
	struct reading *reading = context;

	TRY(find_block(reading->cache, text, &reading->next, err));
	return instrprof_split(text, take_name, reading, err);
}

enum ctxprof_status instrprof_guids_read(struct instrprof_guids *cache,
					 struct instrprof_input in,
					 struct names *names)
{
	struct reading reading = { .cache = cache, .names = names };

	if (cache->guids.count > MAX_GUIDS)
		instrprof_guids_release(cache);
	return instrprof_read_blocks(in, take_block, &reading);
}

void instrprof_guids_release(struct instrprof_guids *cache)
{
	free(cache->blocks.items);
	free(cache->guids.items);
	index_release(&cache->index);
	*cache = (struct instrprof_guids){ 0 };
}
