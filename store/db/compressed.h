/*
 * A compressed vector: a blob of frames (frame.h). It starts with their number,
 * and the offset of each and of their end.
 */
#ifndef STORE_DB_COMPRESSED_H
#define STORE_DB_COMPRESSED_H

#include "store/db/records.h"
#include "store/db/vector.h"

/* Add `share` of the counts in `range` to a vector. */
enum ctxprof_status db_compressed_read(struct db_records *records,
				       const struct db_key *key,
				       struct db_chunk_range range,
				       double share, struct db_vector *vector,
				       struct ctxprof_error *err);

/*
 * Add a vector to one of `*size` bytes, 0 if it is new, and update that. The
 * vector's `gained` are then the contexts that were new. Sets `*saturated` if a
 * sum reaches the ceiling.
 */
enum ctxprof_status db_compressed_add(struct db_records *records,
				      const struct db_key *key,
				      struct db_vector *vector, uint64_t *size,
				      bool *saturated,
				      struct ctxprof_error *err);

#endif
