#include "store/format/llvm/guids.h"

#include <stdlib.h>
#include <xxhash.h>

/* Past this many, the cache starts afresh. */
#define MAX_GUIDS (1 << 20)

struct reading {
	struct ctxprof_guids *cache;
	struct ctxprof_names *names;
	size_t next; /* the GUID of the next name; past the end if it is new */
};

static uint64_t hash_block(const void *blocks, size_t position)
{
	return ((const struct ctxprof_known_block *)blocks)[position].digest[0];
}

static bool take_name(void *context, struct ctxprof_span name)
{
	struct reading *reading = context;
	struct ctxprof_guids *cache = reading->cache;

	return (reading->next < cache->guids.count ||
		ctxprof_array_push(&cache->guids, ctxprof_guid(name))) &&
	       ctxprof_names_set(reading->names,
				 cache->guids.items[reading->next++], name);
}

static enum ctxprof_status take_block(void *context, struct ctxprof_span text,
				      struct ctxprof_error *err)
{
	const XXH128_hash_t digest = XXH3_128bits(text.text, text.length);
	struct reading *reading = context;
	struct ctxprof_guids *cache = reading->cache;
	struct ctxprof_known_block block = { { digest.low64, digest.high64 },
					     cache->guids.count };

	if (!ctxprof_index_update(&cache->index, cache->blocks.items,
				  cache->blocks.count, hash_block))
		return ctxprof_fail_nomem(err);
	ctxprof_index_probe(slot, &cache->index, digest.low64) {
		const struct ctxprof_known_block *known =
			&cache->blocks.items[*slot];

		if (!memcmp(known->digest, block.digest,
			    sizeof(block.digest))) {
			reading->next = known->first;
			return ctxprof_llvm_split(text, take_name, reading,
						  err);
		}
	}
	reading->next = block.first;
	CTXPROF_TRY(ctxprof_llvm_split(text, take_name, reading, err));
	if (!ctxprof_array_push(&cache->blocks, block))
		return ctxprof_fail_nomem(err);
	return CTXPROF_OK;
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
