/*
 * A part is some sums that have one dictionary, whose counts therefore line up.
 * It reads its records in place:
 *
 *	db_part_item	a function, node, chain or slot of the dictionary
 *	db_part_read	cells, added up over its sources
 */
#ifndef STORE_DB_PART_H
#define STORE_DB_PART_H

#include "base/arena.h"
#include "store/db/blocks.h"
#include "store/db/counts.h"

/* A block or chunk that has been found and checked. */
struct db_cached {
	const uint8_t *data;
	uint32_t size;
	uint32_t tag; /* its number, plus one */
};

struct db_cached_chunk {
	struct db_cached cached;
	uint16_t words[DB_CHUNK_WORDS];
};

/* Direct-mapped by number. It grows with use, so a short visit is cheap. */
struct db_cache {
	void *entries; /* of either kind */
	uint32_t size;
	uint32_t misses;
};

static inline struct db_cached *
db_cache_entry(const struct db_cache *cache, size_t entry_size, uint32_t number)
{
	return (void *)((char *)cache->entries +
			entry_size * (number & (cache->size - 1)));
}

/* NULL if it is not there. */
static inline const struct db_cached *
db_cache_find(const struct db_cache *cache, size_t entry_size, uint32_t number)
{
	const struct db_cached *entry =
		cache->entries ? db_cache_entry(cache, entry_size, number)
			       : NULL;

	return entry && entry->tag == number + 1 ? entry : NULL;
}

/* One of the sums that a view adds up. */
struct db_source {
	struct db_counts counts;
	bool in_total; /* another source has its metadata */
	uint64_t end;  /* of its window */
	double share;
};

/* Set `records`, `header` and `sources`, and zero the rest. */
struct db_part {
	struct db_records *records;
	struct db_dictionary_header header;
	ARRAY(struct db_source) sources;
	struct db_cache blocks[DB_ARRAYS], chunks;

	/* Unless there is one packed source, chunks are added up to be kept. */
	struct db_vector adding;
	struct arena added;
	size_t added_bytes;
};

void db_part_release(struct db_part *part);

/* Put the block that holds item `number` in the cache; NULL on failure. */
const struct db_cached *db_part_fetch(struct db_part *part, enum db_array array,
				      uint32_t number,
				      struct ctxprof_error *err);

/* A row's place is in the header of its block, but follows from the size too.
 */
PREFETCHER db_block_prefetch(const struct db_cached *block, enum db_array array,
			     uint32_t number)
{
	const size_t header = db_rows_header(db_item_columns(array));
	const size_t bits = (block->size - header) / (DB_BLOCK_ITEMS / 8);
	const uint8_t *row =
		block->data + header + number % DB_BLOCK_ITEMS * bits / 8;

	__builtin_prefetch(row);
	__builtin_prefetch(row + bits / 8 + 7);
}

__attribute__((always_inline)) static inline enum ctxprof_status
db_part_stored_item(struct db_part *part, enum db_array array, uint32_t number,
		    union db_item *item, struct ctxprof_error *err)
{
	const struct db_cached *block =
		db_cache_find(&part->blocks[array], sizeof(*block),
			      number / db_block_items(array));

	if ((!block || number >= part->header.lengths[array]) &&
	    !(block = db_part_fetch(part, array, number, err)))
		return error_status(err);
	if (array == DB_ARRAY_FUNCTIONS)
		db_block_prefetch(block, array, number);
	db_block_item(block->data, array, number, item);
	return CTXPROF_OK;
}

/* Replace the entry that is stored as the target of an edge by its GUID. */
enum ctxprof_status db_part_resolve(struct db_part *part, uint64_t *target,
				    struct ctxprof_error *err);

/* Copy one item of a dictionary's array. */
__attribute__((always_inline)) static inline enum ctxprof_status
db_part_item(struct db_part *part, enum db_array array, uint32_t number,
	     void *to, struct ctxprof_error *err)
{
	union db_item item = { .node = { 0 } };

	TRY(db_part_stored_item(part, array, number, &item, err));
	memcpy(to, &item, db_item_size(array));
	if (array == DB_ARRAY_NODES && node_is_edge(&item.node))
		return db_part_resolve(part, &((struct node *)to)->target, err);
	return CTXPROF_OK;
}

/* The chunk that holds a cell, if it is in the cache. */
static inline const struct db_cached_chunk *
db_part_chunk(const struct db_part *part, uint32_t cell)
{
	return (const void *)db_cache_find(&part->chunks,
					   sizeof(struct db_cached_chunk),
					   cell / DB_CHUNK_CELLS);
}

static inline const uint8_t *db_cached_word(const struct db_cached_chunk *chunk,
					    uint32_t cell)
{
	return chunk->cached.data + chunk->words[cell % DB_CHUNK_CELLS / 64];
}

/* Steps through the shapes of a GUID, or to the entry for its edges. */
struct db_probe {
	uint64_t guid;
	bool edges;
	struct db_slot slot;
	struct db_function function; /* of that slot */
	uint32_t next;
	enum ctxprof_status status;
};

static inline struct db_probe db_part_probe(const struct db_part *part,
					    uint64_t guid, bool edges)
{
	const uint32_t slots = part->header.lengths[DB_ARRAY_SLOTS];

	return (struct db_probe){
		.guid = guid,
		.edges = edges,
		.slot.more = slots > 0,
		.next = db_home_slot(guid, edges, slots),
	};
}

static inline bool db_probe_next(struct db_probe *probe, struct db_part *part,
				 struct ctxprof_error *err)
{
	struct db_slot *slot = &probe->slot;
	const struct db_cached_chunk *chunk;

	if (!slot->more)
		return false;
	for (;;) {
		probe->status = db_part_item(part, DB_ARRAY_SLOTS, probe->next,
					     slot, err);
		if (probe->status || slot->function == NO_INDEX)
			return false;
		if (++probe->next == part->header.lengths[DB_ARRAY_SLOTS])
			probe->next = 0;
		if (slot->tag != db_slot_tag(probe->guid, probe->edges))
			continue;
		if ((chunk = db_part_chunk(part, slot->cell)))
			for (size_t line = 0; line < 3; line++)
				__builtin_prefetch(
					db_cached_word(chunk, slot->cell) +
					64 * line);
		probe->status =
			db_part_item(part, DB_ARRAY_FUNCTIONS, slot->function,
				     &probe->function, err);
		if (probe->status)
			return false;
		if (probe->function.guid == probe->guid &&
		    !probe->function.counters == probe->edges)
			return true;
	}
}

/* Put chunk `number` of the sum over the part's sources in the cache. */
enum ctxprof_status db_part_fetch_chunk(struct db_part *part, uint32_t number,
					struct ctxprof_error *err);

/*
 * Give `count` cells of that sum from `first` on. Unless some source has the
 * first, `*stored` is false and `cells` are undefined.
 */
static inline enum ctxprof_status db_part_read(struct db_part *part,
					       uint32_t first, uint32_t count,
					       uint64_t *cells, bool *stored,
					       struct ctxprof_error *err)
{
	*stored = false;
	for (uint32_t run; count; first += run, cells += run, count -= run) {
		const struct db_cached_chunk *chunk;

		while (!(chunk = db_part_chunk(part, first)))
			TRY(db_part_fetch_chunk(part, first / DB_CHUNK_CELLS,
						err));
		run = MIN(count, 64 - first % 64);
		*stored |= db_word_read(db_cached_word(chunk, first),
					first % 64, run, cells);
		if (!*stored)
			break;
	}
	return CTXPROF_OK;
}

#endif
