#include "store/db/sweep.h"

#include "store/db/frame.h"

/* Whole frames, and few enough for the cache. */
#define STEP_CHUNKS (DB_FRAME_CHUNKS * MAX(32 / DB_FRAME_CHUNKS, 1))

enum ctxprof_status db_sweep_advance(struct db_sweep *sweep, uint32_t first,
				     uint32_t count, struct ctxprof_error *err)
{
	const uint32_t start = first / DB_CHUNK_CELLS;
	const uint32_t last =
		(uint32_t)(((uint64_t)first + count - 1) / DB_CHUNK_CELLS);
	const struct db_chunk_range more = {
		MAX(start, sweep->range.end),
		last - last % STEP_CHUNKS + STEP_CHUNKS,
	};

	db_vector_drop(&sweep->sum,
		       (struct db_chunk_range){ sweep->range.first, start });
	sweep->range = (struct db_chunk_range){ start, more.end };
	array_each(source, &sweep->part->sources) {
		if (sweep->resident)
			db_resident_trim(sweep->resident);
		TRY(db_counts_read(sweep->part->records, source->counts, more,
				   source->share, &sweep->sum, err));
	}
	return CTXPROF_OK;
}
