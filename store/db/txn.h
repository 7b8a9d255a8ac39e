/* Changing a store: all that a transaction does is committed, or none of it. */
#ifndef STORE_DB_TXN_H
#define STORE_DB_TXN_H

#include "store/db/schema.h"
#include "store/db/store.h"

struct db_txn;

typedef enum ctxprof_status db_txn_body(struct db_txn *txn, void *context,
					struct ctxprof_error *err);

/*
 * Wait for the store's one write lock, run `body`, and commit if it succeeds:
 * on return its changes are on disk. When the map has to grow, `body` runs
 * again from the start. Only its own thread may use `txn`.
 */
enum ctxprof_status db_write(struct db *db, db_txn_body *body, void *context,
			     struct ctxprof_error *err);

/*
 * Add a profile to the window that holds `stats.last` and to its series' total,
 * and learn its names and tables. Its id is not looked at. Roll-ups come here
 * through rollup.h.
 */
enum ctxprof_status db_txn_merge(struct db_txn *txn,
				 const struct profile *profile,
				 struct ctxprof_error *err);

/* The same for a profile whose counts have been squeezed out into `cells`. */
struct sparse_cells;
enum ctxprof_status db_txn_merge_sparse(struct db_txn *txn,
					const struct profile *profile,
					const struct sparse_cells *cells,
					struct ctxprof_error *err);

/* Only learn its names and tables, which then wait for their counts. */
enum ctxprof_status db_txn_learn(struct db_txn *txn,
				 const struct profile *profile,
				 struct ctxprof_error *err);

/* Whether a series that it has added to has a count at the ceiling. */
bool db_txn_saturated(const struct db_txn *txn);

/*
 * Record an id as merged, and no longer as rejected if it was. The record gets
 * its time, and the series and epoch of the profile_place() that was merged.
 */
enum ctxprof_status db_txn_remember(struct db_txn *txn, const struct id *id,
				    uint64_t place, struct db_id_record record,
				    struct ctxprof_error *err);

/*
 * Replace the baseline `*number`, unless that is 0, and give the new one's
 * number. The store keeps only the latest baselines, up to a fixed size.
 */
enum ctxprof_status db_txn_put_baseline(struct db_txn *txn, struct bytes bytes,
					uint32_t *number,
					struct ctxprof_error *err);

enum ctxprof_status db_txn_reject(struct db_txn *txn,
				  const struct db_reject *reject,
				  struct ctxprof_error *err);

#endif
