/*
 * Keeping room for a removal on a full disk.
 *
 * LMDB copies each page that it changes, so to remove takes space too. A file
 * beside data.mdb holds some in reserve, and a commit that adds must leave that
 * much in the reserve and in free pages together.
 */
#ifndef STORE_DB_SPACE_H
#define STORE_DB_SPACE_H

#include "store/db/records.h"

/* Each needs the writer's lock. `reserve` is a descriptor of that file. */

/* Do as `records->reserve` says. Call just before the commit. */
enum ctxprof_status db_space_prepare(struct db_records *records, int reserve,
				     struct ctxprof_error *err);

/* The bytes that the tables take, with what the transaction has changed. */
uint64_t db_space_in_use(struct db_records *records);

/*
 * After a write transaction: give back what a failed commit wrote,
 * and take as much of the reserve as the disk has room for.
 */
void db_space_restore(MDB_env *env, int reserve, uint64_t in_use);

bool db_space_has_holes(const struct db_records *records);

/*
 * Give back, as holes, the pages that commits below `before` freed. Call it
 * before the transaction has changed anything.
 */
enum ctxprof_status db_space_punch(struct db_records *records, uint64_t before,
				   struct ctxprof_error *err);

#endif
