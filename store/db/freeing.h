/* Write transactions that make room, and so must work on a full disk. */
#ifndef STORE_DB_FREEING_H
#define STORE_DB_FREEING_H

#include "store/db/txn.h"

/*
 * As db_write, but it need not keep the reserve that space.h describes, and the
 * pages that it frees are there for the very next commit. With `spend`, it may
 * use the reserve: other programs can take that space too, and a failed commit
 * may not give it back, so keep that for the smallest step.
 */
enum ctxprof_status db_write_freeing(struct db *db, db_txn_body *body,
				     void *context, bool spend,
				     struct ctxprof_error *err);

#endif
