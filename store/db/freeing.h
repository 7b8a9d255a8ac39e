/* Write transactions that make room, and so must work on a full disk. */
#ifndef STORE_DB_FREEING_H
#define STORE_DB_FREEING_H

#include "store/db/txn.h"

/*
 * As db_write, but it may use the reserve that space.h describes, and the pages
 * that it frees are there for the very next commit.
 */
enum ctxprof_status db_write_freeing(struct db *db, db_txn_body *body,
				     void *context, struct ctxprof_error *err);

#endif
