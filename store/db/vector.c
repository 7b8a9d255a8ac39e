#include "store/db/vector.h"

#include <stdlib.h>
#include <sys/param.h>

void db_vector_release(struct db_vector *vector)
{
	array_each(chunk, &vector->chunks)
		free(*chunk);
	free((void *)vector->chunks.items);
	*vector = (struct db_vector){ 0 };
}

void db_vector_drop(struct db_vector *vector, struct db_chunk_range range)
{
	for (size_t i = range.first; i < MIN(range.end, vector->chunks.count);
	     i++) {
		vector->used -= vector->chunks.items[i] != NULL;
		free(vector->chunks.items[i]);
		vector->chunks.items[i] = NULL;
	}
}

struct db_chunk *db_vector_new_chunk(struct db_vector *vector, size_t number)
{
	while (vector->chunks.count <= number)
		if (!array_push(&vector->chunks, NULL))
			return NULL;
	vector->chunks.items[number] = calloc(1, sizeof(struct db_chunk));
	vector->used += vector->chunks.items[number] != NULL;
	return vector->chunks.items[number];
}

/* How many of `count` cells from `first` on are in the chunk of the first. */
static uint32_t run_length(uint32_t first, uint32_t count)
{
	const uint32_t room = DB_CHUNK_CELLS - first % DB_CHUNK_CELLS;

	return count < room ? count : room;
}

void db_vector_read(const struct db_vector *vector, uint32_t first,
		    uint64_t *counts, uint32_t count)
{
	for (uint32_t run; count; first += run, counts += run, count -= run) {
		const struct db_chunk *chunk =
			db_vector_chunk(vector, first / DB_CHUNK_CELLS);

		run = run_length(first, count);
		if (chunk)
			memcpy(counts, chunk->cells + first % DB_CHUNK_CELLS,
			       run * sizeof(*counts));
		else
			memset(counts, 0, run * sizeof(*counts));
	}
}

bool db_vector_covers(const struct db_vector *vector,
		      const struct db_vector *other)
{
	for (size_t number = 0; number < other->chunks.count; number++) {
		const struct db_chunk *ours = db_vector_chunk(vector, number);
		const struct db_chunk *theirs = other->chunks.items[number];

		for (size_t i = 0; theirs && i < DB_CHUNK_CELLS; i++)
			if (theirs->cells[i] > (ours ? ours->cells[i] : 0))
				return false;
	}
	return true;
}

void db_vector_subtract(struct db_vector *vector, const struct db_vector *other)
{
	for (size_t number = 0; number < other->chunks.count; number++) {
		struct db_chunk *ours = db_vector_chunk(vector, number);
		const struct db_chunk *theirs = other->chunks.items[number];

		for (size_t i = 0; ours && theirs && i < DB_CHUNK_CELLS; i++) {
			ASSERT(ours->cells[i] >= theirs->cells[i]);
			ours->cells[i] -= theirs->cells[i];
		}
	}
}
