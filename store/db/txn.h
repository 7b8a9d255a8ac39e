/* Changing a store: all that a transaction does is committed, or none of it. */
#ifndef STORE_DB_TXN_H
#define STORE_DB_TXN_H

#include "store/db/store.h"
#include "store/model/profile.h"

struct ctxprof_txn;

typedef enum ctxprof_status ctxprof_txn_body(struct ctxprof_txn *txn,
					     void *context,
					     struct ctxprof_error *err);

/*
 * Wait for the store's one write lock, run `body`, and commit if it succeeds:
 * on return its changes are on disk. When the map has to grow, `body` runs
 * again from the start. It may lend `txn` to other threads, one at a time.
 */
enum ctxprof_status ctxprof_db_write(struct ctxprof_db *db,
				     ctxprof_txn_body *body, void *context,
				     struct ctxprof_error *err);

/*
 * Add a profile to the window that holds `stats.last` and to its series' total,
 * and learn its names and tables. A roll-up instead replaces the windows that
 * it overlaps, unless those are newer. The profile's id is not looked at.
 */
enum ctxprof_status ctxprof_txn_merge(struct ctxprof_txn *txn,
				      const struct ctxprof_profile *profile,
				      struct ctxprof_error *err);

/* Only learn its names and tables. */
enum ctxprof_status ctxprof_txn_learn(struct ctxprof_txn *txn,
				      const struct ctxprof_profile *profile,
				      struct ctxprof_error *err);

/* Whether a series that it has added to has a count at the ceiling. */
bool ctxprof_txn_saturated(const struct ctxprof_txn *txn);

/* Record an id as merged, and no longer as rejected if it was. */
enum ctxprof_status ctxprof_txn_remember(struct ctxprof_txn *txn,
					 const struct ctxprof_id *id,
					 struct ctxprof_error *err);

enum ctxprof_status ctxprof_txn_reject(struct ctxprof_txn *txn,
				       const struct ctxprof_reject *reject,
				       struct ctxprof_error *err);

#endif
