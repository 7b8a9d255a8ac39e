/* A vector of counts in memory, with only the chunks that it needs. */
#ifndef STORE_DB_VECTOR_H
#define STORE_DB_VECTOR_H

#include "store/db/catalog.h"
#include "store/db/chunk.h"

/* A zeroed vector is empty. */
struct db_vector {
	ARRAY(struct db_chunk *) chunks; /* NULL where empty */
	size_t used;			 /* those not NULL */
	bool saturated;
};

void db_vector_release(struct db_vector *vector);

/* Add to the cells from `first` on. False when memory is out. */
bool db_vector_add(struct db_vector *vector, uint32_t first,
		   const uint64_t *counts, uint32_t count, bool context);

/* Whether a cell is stored. */
static inline bool db_vector_has(const struct db_vector *vector, uint32_t cell)
{
	const size_t number = cell / DB_CHUNK_CELLS;
	const uint32_t offset = cell % DB_CHUNK_CELLS;

	return number < vector->chunks.count && vector->chunks.items[number] &&
	       vector->chunks.items[number]->stored[offset / 64] >>
			       offset % 64 &
		       1;
}

void db_vector_read(const struct db_vector *vector, uint32_t first,
		    uint64_t *counts, uint32_t count);

/* Whether no count of `other` is greater. */
bool db_vector_covers(const struct db_vector *vector,
		      const struct db_vector *other);

/* Take away the counts of a vector that it covers. */
void db_vector_subtract(struct db_vector *vector,
			const struct db_vector *other);

/* Add `share` of the counts of a stored sum. */
enum ctxprof_status db_vector_add_sum(struct db_vector *vector,
				      struct db_records *records,
				      struct db_sum_id id, double share,
				      struct ctxprof_error *err);

/* Add a vector to the stored counts of `sum`, and bring `sum` up to date. */
enum ctxprof_status db_vector_save(const struct db_vector *vector,
				   struct db_records *records, uint32_t series,
				   struct db_sum *sum,
				   struct ctxprof_error *err);

/* Get a packed chunk; `packed->data` is NULL if the sum has none there. */
enum ctxprof_status db_chunk_get(struct db_records *records,
				 const struct db_key *key, struct bytes *packed,
				 struct ctxprof_error *err);

#endif
