/* Sending a roll-up whose windows need not fit in memory. */
#ifndef STORE_DB_ROLLUP_SEND_H
#define STORE_DB_ROLLUP_SEND_H

#include "store/db/rollup.h"
#include "store/model/tape.h"

/* As db_snapshot_roll_up() with a serial of 0, but each unit is on a tape. */
typedef enum ctxprof_status db_rollup_tape_visitor(void *context,
						   const struct tape *unit,
						   enum db_rollup_next next,
						   struct ctxprof_error *err);
enum ctxprof_status db_snapshot_roll_up_tapes(
	struct db_snapshot *snapshot, const struct db_series_list *series,
	struct db_period period, db_rollup_tape_visitor *visit, void *context,
	struct ctxprof_error *err);

#endif
