/*
 * A store: a directory with an LMDB environment in it. Write through txn.h,
 * read through snapshot.h and view.h, and look after it through upkeep.h.
 */
#ifndef STORE_DB_STORE_H
#define STORE_DB_STORE_H

#include "store/model/series.h"

/* Any thread may use it, but not after a fork. */
struct db;

enum db_mode {
	DB_READ,  /* CTXPROF_NOT_FOUND if there is no store */
	DB_WRITE, /* the same */
	DB_CREATE,
};

/* Opening a store again in one process shares the first handle. */
enum ctxprof_status db_open(struct db **out, const char *path,
			    enum db_mode mode, struct ctxprof_error *err);
void db_close(struct db *db);

const char *db_path(const struct db *db);

/* The record of an input that was not merged. */
struct db_reject {
	struct id id; /* recording it again replaces the record */
	uint64_t time;
	enum ctxprof_status status;
	const char *name;
	const char *reason;
	const struct series *series; /* as much as was known of it */
};

#endif
