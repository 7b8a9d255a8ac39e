/*
 * A store: a directory with an LMDB environment in it. Write through txn.h,
 * read through snapshot.h and view.h, and look after it through upkeep.h.
 */
#ifndef STORE_DB_STORE_H
#define STORE_DB_STORE_H

#include "store/model/series.h"

/* Any thread may use it, but not after a fork. */
struct ctxprof_db;

enum ctxprof_db_mode {
	CTXPROF_DB_READ,  /* CTXPROF_NOT_FOUND if there is no store */
	CTXPROF_DB_WRITE, /* the same */
	CTXPROF_DB_CREATE,
};

/* $CTXPROF_DB, or else "ctxprof.db". */
const char *ctxprof_db_default_path(void);

/* Opening a store again in one process shares the first handle. */
enum ctxprof_status ctxprof_db_open(struct ctxprof_db **out, const char *path,
				    enum ctxprof_db_mode mode,
				    struct ctxprof_error *err);
void ctxprof_db_close(struct ctxprof_db *db);

const char *ctxprof_db_path(const struct ctxprof_db *db);

/* The record of an input that was not merged. */
struct ctxprof_reject {
	struct ctxprof_id id; /* recording it again replaces the record */
	uint64_t time;
	enum ctxprof_status status;
	const char *name;
	const char *reason;
	const struct ctxprof_series *series; /* as much as was known of it */
};

#endif
