/*
 * Stores of version 1, whose layout nothing else knows. One is migrated by
 * writing a new store, so that a failure at any point leaves it as it was.
 */
#ifndef STORE_DB_MIGRATE_H
#define STORE_DB_MIGRATE_H

#include "store/db/env.h"

/* Write all that `old` holds into the new store `to`. */
enum ctxprof_status db_migrate(struct db *old, struct db *to,
			       struct ctxprof_error *err);

#endif
