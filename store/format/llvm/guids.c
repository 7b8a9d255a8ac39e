#include "store/format/llvm/guids.h"

#include <stdlib.h>
#include <xxhash.h>

/* Past this many, the cache starts afresh. */
#define MAX_GUIDS (1 << 20)

/* How many names ahead the table's memory is asked for. */
#define LOOKAHEAD 16

struct reading {
	struct ctxprof_guids *cache;
	struct ctxprof_names *names;
	size_t next; /* in `guids`: that of the next name */
};

static uint64_t hash_block(const void *blocks, size_t position)
{
	return ((const struct ctxprof_known_block *)blocks)[position].digest[0];
}

static bool hash_name(void *context, struct ctxprof_span name)
{
	struct ctxprof_guids *cache = context;

	return ctxprof_array_push(&cache->guids, ctxprof_guid(name));
}

/* Gives the position of the first GUID of a block. */
static enum ctxprof_status find_block(struct ctxprof_guids *cache,
				      struct ctxprof_span text, size_t *first,
				      struct ctxprof_error *err)
{
	const XXH128_hash_t digest = XXH3_128bits(text.text, text.length);
	const struct ctxprof_known_block block = {
		{ digest.low64, digest.high64 }, cache->guids.count
	};

	if (!ctxprof_index_update(&cache->index, cache->blocks.items,
				  cache->blocks.count, hash_block))
		return ctxprof_fail_nomem(err);
	ctxprof_index_probe(slot, &cache->index, digest.low64) {
		const struct ctxprof_known_block *known =
			&cache->blocks.items[*slot];

		*first = known->first;
		if (!memcmp(known->digest, block.digest, sizeof(block.digest)))
			return CTXPROF_OK;
	}
	*first = block.first;
	CTXPROF_TRY(ctxprof_llvm_split(text, hash_name, cache, err));
	if (!ctxprof_array_push(&cache->blocks, block))
		return ctxprof_fail_nomem(err);
	return CTXPROF_OK;
}

static bool take_name(void *context, struct ctxprof_span name)
{
	struct reading *reading = context;
	const struct ctxprof_index *index = &reading->names->index;
	const uint64_t *guids = reading->cache->guids.items;
	const size_t count = reading->cache->guids.count, at = reading->next++;

	if (at + LOOKAHEAD < count && index->slots)
		__builtin_prefetch(
			&index->slots[ctxprof_mix(guids[at + LOOKAHEAD], 0) &
				      index->mask]);
	return at < count && ctxprof_names_set(reading->names, guids[at], name);
}

static enum ctxprof_status take_block(void *context, struct ctxprof_span text,
				      struct ctxprof_error *err)
{
	struct reading *reading = context;

	CTXPROF_TRY(find_block(reading->cache, text, &reading->next, err));
	return ctxprof_llvm_split(text, take_name, reading, err);
}

enum ctxprof_status ctxprof_guids_read(struct ctxprof_guids *cache,
				       struct ctxprof_llvm_input in,
				       struct ctxprof_names *names)
{
	struct reading reading = { .cache = cache, .names = names };

	if (cache->guids.count > MAX_GUIDS)
		ctxprof_guids_release(cache);
	return ctxprof_llvm_read_blocks(in, take_block, &reading);
}

void ctxprof_guids_release(struct ctxprof_guids *cache)
{
	free(cache->blocks.items);
	free(cache->guids.items);
	ctxprof_index_release(&cache->index);
	*cache = (struct ctxprof_guids){ 0 };
}
