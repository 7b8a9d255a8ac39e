/* A vector of counts in memory, with only the chunks that it needs. */
#ifndef STORE_DB_VECTOR_H
#define STORE_DB_VECTOR_H

#include "base/array.h"
#include "store/db/chunk.h"
#include "store/model/count.h"

/* A zeroed vector is empty. */
struct db_vector {
	ARRAY(struct db_chunk *) chunks; /* NULL where empty */
	size_t used;			 /* those not NULL */
	bool saturated;
};

/* The chunks from `first` to just before `end`. */
struct db_chunk_range {
	uint32_t first, end;
};

#define DB_ALL_CHUNKS ((struct db_chunk_range){ 0, UINT32_MAX })

void db_vector_release(struct db_vector *vector);

/* Free some of its chunks. */
void db_vector_drop(struct db_vector *vector, struct db_chunk_range range);

static inline struct db_chunk *db_vector_chunk(const struct db_vector *vector,
					       size_t number)
{
	return number < vector->chunks.count ? vector->chunks.items[number]
					     : NULL;
}

struct db_chunk *db_vector_new_chunk(struct db_vector *vector, size_t number);

/* A chunk that is made if need be; NULL when memory is out. */
static inline struct db_chunk *db_vector_intern(struct db_vector *vector,
						size_t number)
{
	return db_vector_chunk(vector, number)
		       ?: db_vector_new_chunk(vector, number);
}

/* Add to a cell, which is then stored. False when memory is out. */
static inline bool db_vector_count(struct db_vector *vector, uint32_t cell,
				   uint64_t count)
{
	struct db_chunk *chunk =
		db_vector_intern(vector, cell / DB_CHUNK_CELLS);
	const uint32_t offset = cell % DB_CHUNK_CELLS;

	if (!chunk)
		return false;
	chunk->stored[offset / 64] |= UINT64_C(1) << offset % 64;
	if (counts_add(&chunk->cells[offset], &count, 1))
		vector->saturated = true;
	return true;
}

/* If `context` is 1, note that a stored cell is the first of one. */
static inline void db_vector_mark(struct db_vector *vector, uint32_t cell,
				  uint64_t context)
{
	vector->chunks.items[cell / DB_CHUNK_CELLS]
		->contexts[cell % DB_CHUNK_CELLS / 64] |= context << cell % 64;
}

/* Whether a cell is stored. */
static inline bool db_vector_has(const struct db_vector *vector, uint32_t cell)
{
	const struct db_chunk *chunk =
		db_vector_chunk(vector, cell / DB_CHUNK_CELLS);

	return chunk &&
	       chunk->stored[cell % DB_CHUNK_CELLS / 64] >> cell % 64 & 1;
}

void db_vector_read(const struct db_vector *vector, uint32_t first,
		    uint64_t *counts, uint32_t count);

/* Whether no count of `other` is greater. */
bool db_vector_covers(const struct db_vector *vector,
		      const struct db_vector *other);

/* Take away the counts of a vector that it covers. */
void db_vector_subtract(struct db_vector *vector,
			const struct db_vector *other);

#endif
