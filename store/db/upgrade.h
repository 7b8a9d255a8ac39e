/*
 * A store of an older version is migrated when it is first opened for writing,
 * which needs it alone. A reader never changes it, and reads a migrated copy.
 */
#ifndef STORE_DB_UPGRADE_H
#define STORE_DB_UPGRADE_H

#include "store/db/env.h"

/* As db_open for writing, but CTXPROF_BUSY unless nobody else has it open. */
enum ctxprof_status db_open_alone(struct db **out, const char *path,
				  struct ctxprof_error *err);

/* A migrated copy of an outdated store, which is gone once it is closed. */
enum ctxprof_status db_open_migrated(struct db **out, struct db *old,
				     struct ctxprof_error *err);

#endif
