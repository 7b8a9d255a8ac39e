/* Reading all cells of a part from first to last, with few of them in memory.
 */
#ifndef STORE_DB_SWEEP_H
#define STORE_DB_SWEEP_H

#include "store/db/resident.h"

/* Set the first two members and zero the rest. Releasing `sum` releases it. */
struct db_sweep {
	struct db_part *part;
	struct db_resident *resident; /* or NULL */

	struct db_vector sum; /* of the sources, in `range` */
	struct db_chunk_range range;
};

/* Make `range` cover these cells, which do not lie before it. */
enum ctxprof_status db_sweep_advance(struct db_sweep *sweep, uint32_t first,
				     uint32_t count, struct ctxprof_error *err);

/*
 * As db_part_read(), but `*cells` are NULL unless they are stored. They are
 * either in `room` or last until the next read.
 */
static inline enum ctxprof_status
db_sweep_read(struct db_sweep *sweep, uint32_t first, uint32_t count,
	      uint64_t *room, const uint64_t **cells, struct ctxprof_error *err)
{
	const uint32_t offset = first % DB_CHUNK_CELLS;
	bool stored = false;

	if (first / DB_CHUNK_CELLS < sweep->range.first) {
		TRY(db_part_read(sweep->part, first, count, room, &stored,
				 err));
		*cells = stored ? room : NULL;
		return CTXPROF_OK;
	}
	if ((uint64_t)first + count >
	    (uint64_t)sweep->range.end * DB_CHUNK_CELLS)
		TRY(db_sweep_advance(sweep, first, count, err));
	if (!db_vector_has(&sweep->sum, first)) {
		*cells = NULL;
	} else if (count <= DB_CHUNK_CELLS - offset) {
		*cells =
			sweep->sum.chunks.items[first / DB_CHUNK_CELLS]->cells +
			offset;
	} else {
		db_vector_read(&sweep->sum, first, room, count);
		*cells = room;
	}
	return CTXPROF_OK;
}

#endif
