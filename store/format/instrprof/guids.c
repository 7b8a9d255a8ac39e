#include "store/format/instrprof/guids.h"

#include "store/format/instrprof/md5_lanes.h"

#include <stdlib.h>
#include <xxhash.h>

/* Past this many bytes of names, the cache starts afresh. */
#define MAX_TEXT (128 << 20)

void instrprof_guids_begin(struct instrprof_guids *cache)
{
	if (cache->useless || cache->names.text.size > MAX_TEXT ||
	    !++cache->profile) {
		cache->blocks.count = cache->taken_by.count = 0;
		index_release(&cache->index);
		names_clear(&cache->names);
		cache->profile = 1;
	}
	cache->guess = cache->names.list.count;
	cache->useless = cache->blocks.count;
}

static uint64_t hash_block(const void *blocks, size_t position)
{
	return ((const struct instrprof_known_block *)blocks)[position]
		.digest[0];
}

static bool append_name(void *names, struct span name)
{
	return names_append(names, 0, name);
}

static enum ctxprof_status learn_names(struct instrprof_guids *cache,
				       struct instrprof_block *block,
				       struct ctxprof_error *err)
{
	const size_t known = cache->names.list.count;

	names_clear(&cache->block);
	TRY(instrprof_block_split(block, append_name, &cache->block, err));
	md5_lanes_set_guids(&cache->block);
	if (!array_reserve(&cache->taken_by, cache->block.list.count) ||
	    !names_add_all(&cache->names, &cache->block))
		return fail_nomem(err);
	cache->taken_by.count = cache->names.list.count;
	memset(cache->taken_by.items + known, 0,
	       (cache->taken_by.count - known) * sizeof(uint32_t));
	return CTXPROF_OK;
}

static enum ctxprof_status take_block(void *context,
				      struct instrprof_block *block,
				      struct ctxprof_error *err)
{
	struct instrprof_guids *cache = context;
	const XXH128_hash_t digest =
		XXH3_128bits_withSeed(block->stored.data, block->stored.size,
				      block->packed ? block->size : UINT64_MAX);
	const struct instrprof_known_block known = { { digest.low64,
						       digest.high64 } };

	if (!index_update(&cache->index, cache->blocks.items,
			  cache->blocks.count, hash_block))
		return fail_nomem(err);
	index_probe(slot, &cache->index, digest.low64) {
		if (!memcmp(&cache->blocks.items[*slot], &known,
			    sizeof(known))) {
			cache->useless = false;
			return CTXPROF_OK;
		}
	}
	if (learn_names(cache, block, err) ||
	    (!array_push(&cache->blocks, known) && fail_nomem(err))) {
		instrprof_guids_release(cache);
		return error_status(err);
	}
	return CTXPROF_OK;
}

enum ctxprof_status instrprof_guids_read(struct instrprof_guids *cache,
					 struct instrprof_input in)
{
	return instrprof_read_blocks(in, take_block, cache);
}

enum ctxprof_status instrprof_guids_take(struct instrprof_guids *cache,
					 uint64_t guid, struct names *names,
					 bool *first, struct ctxprof_error *err)
{
	const struct name *name =
		names_find_at(&cache->names, guid, cache->guess);
	size_t place;

	if (!name)
		return fail(err, CTXPROF_CORRUPT,
			    "expected a name for the GUID 0x%016" PRIx64
			    ", found none",
			    guid);
	place = (size_t)(name - cache->names.list.items);
	cache->guess = place + 1;
	*first = cache->taken_by.items[place] != cache->profile;
	cache->taken_by.items[place] = cache->profile;
	if (*first &&
	    !names_append(names, guid, name_text(&cache->names, name)))
		return fail_nomem(err);
	return CTXPROF_OK;
}

void instrprof_guids_release(struct instrprof_guids *cache)
{
	free(cache->blocks.items);
	free(cache->taken_by.items);
	index_release(&cache->index);
	names_release(&cache->names);
	names_release(&cache->block);
	*cache = (struct instrprof_guids){ 0 };
}
