/*
 * The symbol files that `symbols` has taught, by build id. Each stays until it
 * has gone unused for as long as taught names wait.
 */
#ifndef STORE_DB_SYMFILES_H
#define STORE_DB_SYMFILES_H

#include "store/db/snapshot.h"
#include "store/db/txn.h"

/* Replaces any that the build has. */
enum ctxprof_status db_txn_put_symfile(struct db_txn *txn, const char *build,
				       struct bytes symfile,
				       struct ctxprof_error *err);
enum ctxprof_status db_txn_use_symfile(struct db_txn *txn, const char *build,
				       struct ctxprof_error *err);

/* Remove those last used before `time`, and then set `*changed`. */
enum ctxprof_status db_txn_expire_symfiles(struct db_txn *txn, uint64_t time,
					   bool *changed,
					   struct ctxprof_error *err);

/* Appends nothing if there is none. */
enum ctxprof_status db_snapshot_symfile(struct db_snapshot *snapshot,
					const char *build,
					struct buffer *symfile,
					struct ctxprof_error *err);

#endif
