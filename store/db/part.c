#include "store/db/part.h"

#include "store/db/frame.h"

#include <stdlib.h>

/* Past this, the chunks that have been added up are forgotten. */
#define ADDED_BYTES ((size_t)48 << 20)

/* A lookup needs no more chunks than this, so gains nothing by whole frames. */
#define FEW_CHUNKS 2

static void forget_chunks(struct db_part *part)
{
	free(part->chunks.entries);
	arena_release(&part->added);
	part->chunks.entries = NULL;
	part->chunks.size = 0;
	part->added_bytes = 0;
}

void db_part_release(struct db_part *part)
{
	for (int array = 0; array < DB_ARRAYS; array++)
		free(part->blocks[array].entries);
	forget_chunks(part);
	db_vector_release(&part->adding);
	free(part->sources.items);
}

/* Where `number` goes, in place of any other. NULL when memory is out. */
static struct db_cached *claim(struct db_cache *cache, size_t entry_size,
			       uint32_t number)
{
	struct db_cache larger = *cache;

	cache->misses++;
	if (!cache->entries ||
	    (cache->misses > cache->size / 2 && number >= cache->size)) {
		larger.size = cache->size ? 4 * cache->size : DB_FRAME_CHUNKS;
		larger.entries = calloc(larger.size, entry_size);
		if (!larger.entries)
			return NULL;
		for (uint32_t i = 0; cache->entries && i < cache->size; i++) {
			const struct db_cached *old =
				db_cache_entry(cache, entry_size, i);

			if (old->tag)
				memcpy(db_cache_entry(&larger, entry_size,
						      old->tag - 1),
				       old, entry_size);
		}
		free(cache->entries);
		cache->entries = larger.entries;
		cache->size = larger.size;
	}
	return db_cache_entry(cache, entry_size, number);
}

const struct db_cached *db_part_fetch(struct db_part *part, enum db_array array,
				      uint32_t number,
				      struct ctxprof_error *err)
{
	const uint32_t index = number / db_block_items(array);
	struct db_cached *entry;
	struct bytes block;

	if (db_block_get(part->records, &part->header, array, number, &block,
			 err))
		return NULL;
	entry = claim(&part->blocks[array], sizeof(*entry), index);
	if (entry)
		*entry = (struct db_cached){ block.data, (uint32_t)block.size,
					     index + 1 };
	else
		(void)fail_nomem(err);
	return entry;
}

enum ctxprof_status db_part_resolve(struct db_part *part, uint64_t *target,
				    struct ctxprof_error *err)
{
	union db_item entry;

	TRY(db_part_stored_item(part, DB_ARRAY_FUNCTIONS, (uint32_t)*target,
				&entry, err));
	*target = entry.function.guid;
	return CTXPROF_OK;
}

static enum ctxprof_status keep_chunk(struct db_part *part, uint32_t number,
				      const struct db_packed *packed,
				      struct ctxprof_error *err)
{
	struct db_cached_chunk *entry =
		(void *)claim(&part->chunks, sizeof(*entry), number);

	if (!entry)
		return fail_nomem(err);
	entry->cached = (struct db_cached){ packed->data, 0, number + 1 };
	memcpy(entry->words, packed->words, sizeof(entry->words));
	return CTXPROF_OK;
}

static enum ctxprof_status keep_added(struct db_part *part, uint32_t number,
				      struct ctxprof_error *err)
{
	const struct db_chunk *chunk = db_vector_chunk(&part->adding, number);
	struct db_packed packed = db_packed_empty;
	uint8_t bytes[DB_PACKED_MAX], *copy;
	bool unused = false;
	size_t size;

	if (!chunk)
		return keep_chunk(part, number, &packed, err);
	size = db_chunk_pack(chunk, &db_packed_empty, bytes, &unused, &unused);
	copy = arena_allocate(&part->added, size + 8);
	if (!copy)
		return fail_nomem(err);
	part->added_bytes += size + 32;
	db_packed_open(&packed,
		       (struct bytes){ memcpy(copy, bytes, size), size });
	return keep_chunk(part, number, &packed, err);
}

static struct db_chunk_range range_for(const struct db_part *part,
				       uint32_t number)
{
	const uint32_t frame = number - number % DB_FRAME_CHUNKS;

	array_each(source, &part->sources)
		if (source->counts.form == DB_FORM_COMPRESSED &&
		    part->chunks.misses >= FEW_CHUNKS)
			return (struct db_chunk_range){
				frame, frame + DB_FRAME_CHUNKS
			};
	return (struct db_chunk_range){ number, number + 1 };
}

static enum ctxprof_status add_up(struct db_part *part,
				  struct db_chunk_range range,
				  struct ctxprof_error *err)
{
	if (part->added_bytes > ADDED_BYTES)
		forget_chunks(part);
	array_each(source, &part->sources)
		TRY(db_counts_read(part->records, source->counts, range,
				   source->share, &part->adding, err));
	for (uint32_t number = range.first; number < range.end; number++)
		TRY(keep_added(part, number, err));
	return CTXPROF_OK;
}

enum ctxprof_status db_part_fetch_chunk(struct db_part *part, uint32_t number,
					struct ctxprof_error *err)
{
	const struct db_source *only =
		part->sources.count == 1 ? part->sources.items : NULL;
	const struct db_chunk_range range = range_for(part, number);
	enum ctxprof_status status;
	struct db_packed packed;

	if (only && only->counts.form == DB_FORM_PACKED && only->share >= 1) {
		TRY(db_counts_chunk(part->records, only->counts.id, number,
				    &packed, err));
		return keep_chunk(part, number, &packed, err);
	}
	status = add_up(part, range, err);
	db_vector_drop(&part->adding, range);
	return status;
}
