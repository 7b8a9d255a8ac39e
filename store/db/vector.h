/* A vector of counts in memory, with only the chunks that it needs. */
#ifndef STORE_DB_VECTOR_H
#define STORE_DB_VECTOR_H

#include "store/db/catalog.h"
#include "store/db/chunk.h"

/* A zeroed vector is empty. */
struct ctxprof_vector {
	CTXPROF_ARRAY(struct ctxprof_chunk *) chunks; /* NULL where empty */
	size_t used;				      /* those not NULL */
	bool saturated;
};

void ctxprof_vector_release(struct ctxprof_vector *vector);

/* Add to the cells from `first` on. False when memory is out. */
bool ctxprof_vector_add(struct ctxprof_vector *vector, uint32_t first,
			const uint64_t *counts, uint32_t count, bool context);

/* Whether a cell is stored. */
static inline bool ctxprof_vector_has(const struct ctxprof_vector *vector,
				      uint32_t cell)
{
	const size_t number = cell / CTXPROF_CHUNK_CELLS;
	const uint32_t offset = cell % CTXPROF_CHUNK_CELLS;

	return number < vector->chunks.count && vector->chunks.items[number] &&
	       vector->chunks.items[number]->stored[offset / 64] >>
			       offset % 64 &
		       1;
}

void ctxprof_vector_read(const struct ctxprof_vector *vector, uint32_t first,
			 uint64_t *counts, uint32_t count);

/* Add `share` of the counts of a stored sum. */
enum ctxprof_status ctxprof_vector_add_sum(struct ctxprof_vector *vector,
					   struct ctxprof_records *records,
					   struct ctxprof_sum_id id,
					   double share,
					   struct ctxprof_error *err);

/* Add a vector to the stored counts of `sum`, and bring `sum` up to date. */
enum ctxprof_status ctxprof_vector_save(const struct ctxprof_vector *vector,
					struct ctxprof_records *records,
					uint32_t series,
					struct ctxprof_sum *sum,
					struct ctxprof_error *err);

/* Get a packed chunk; `packed->data` is NULL if the sum has none there. */
enum ctxprof_status ctxprof_chunk_get(struct ctxprof_records *records,
				      const struct ctxprof_key *key,
				      struct ctxprof_bytes *packed,
				      struct ctxprof_error *err);

#endif
