/*
 * Roll-ups: how one store's counts reach another, once each.
 *
 * The unit is what one epoch (see epoch.h) has added to one window. It travels
 * under an origin that names the store and the epoch, and with the ids of its
 * inputs. The receiver keeps a series for each origin, and in it the largest
 * version of each window. The ids show when two origins hold the same profiles.
 */
#ifndef STORE_DB_ROLLUP_H
#define STORE_DB_ROLLUP_H

#include "store/db/snapshot.h"
#include "store/db/txn.h"

/* Whether an origin is of this store, or of a copy of it. */
bool db_is_origin(const struct db_info *info, const struct id *origin);

/*
 * The unit that follows another. A receiver may need those of one window to
 * resolve a conflict, and more rarely those of one day.
 */
enum db_rollup_next {
	DB_NEXT_NONE,
	DB_NEXT_APART,
	DB_NEXT_SAME_DAY,
	DB_NEXT_SAME_WINDOW,
};

/*
 * Visit the units of these series, as profiles with their names and tables: all
 * those of each window in `period` that has changed since `serial`, as a day
 * has when it is rolled. Their order is by names, origin's store and start,
 * which lets forwarding resume.
 */
typedef enum ctxprof_status db_rollup_visitor(void *context,
					      const struct profile *profile,
					      enum db_rollup_next next,
					      struct ctxprof_error *err);
enum ctxprof_status db_snapshot_roll_up(struct db_snapshot *snapshot,
					const struct db_series_list *series,
					struct db_period period,
					uint32_t serial,
					db_rollup_visitor *visit, void *context,
					struct ctxprof_error *err);

struct db_rollup_result {
	uint64_t profiles; /* that the store has gained */

	/* Units that it could neither add nor pass over, and one of them. */
	size_t conflicts;
	char service[MAX_SERVICE + 1];
	uint64_t time;
};

/*
 * Take what is new in the units of a roll-up, which are reordered, and add to
 * `result`. With `force` a conflict is added too, at the price of its counts
 * being wrong.
 */
enum ctxprof_status db_txn_join(struct db_txn *txn,
				const struct profile **units, size_t count,
				bool force, struct db_rollup_result *result,
				struct ctxprof_error *err);

/* The bytes of an origin before this tell its epoch; the rest, its store. */
#define DB_ORIGIN_STORE 6

static inline int db_origin_compare_stores(const struct id *a,
					   const struct id *b)
{
	return memcmp(a->bytes + DB_ORIGIN_STORE, b->bytes + DB_ORIGIN_STORE,
		      sizeof(a->bytes) - DB_ORIGIN_STORE);
}

#endif
