/* The LMDB environment behind a store, and transactions on it. */
#ifndef STORE_DB_ENV_H
#define STORE_DB_ENV_H

#include "store/db/dictionary.h"
#include "store/db/store.h"

#include <pthread.h>
#include <sys/types.h>

struct ctxprof_db {
	char *path;
	int directory; /* locked: shared by users, exclusively by compaction */
	MDB_env *env;
	MDB_dbi tables[CTXPROF_TABLES];

	/* The map may move only while this process has no transaction. */
	pthread_mutex_t map_lock;
	pthread_cond_t idle;
	unsigned transactions;

	pthread_mutex_t write_lock;
	struct ctxprof_dictionary *dictionaries; /* the last used first */

	/* LMDB allows a process only one handle on a store. */
	struct ctxprof_db *next;
	unsigned references;
	pid_t process;
	dev_t device;
	ino_t inode;
};

/* As ctxprof_db_open, but CTXPROF_BUSY unless nobody else has it open. */
enum ctxprof_status ctxprof_db_open_alone(struct ctxprof_db **out,
					  const char *path,
					  struct ctxprof_error *err);

/* `flags` is 0 or MDB_RDONLY. */
enum ctxprof_status ctxprof_env_begin(struct ctxprof_db *db, unsigned flags,
				      struct ctxprof_records *records,
				      struct ctxprof_error *err);

/* Either ends the transaction; aborting one that has ended does nothing. */
enum ctxprof_status ctxprof_env_commit(struct ctxprof_db *db,
				       struct ctxprof_records *records,
				       struct ctxprof_error *err);
void ctxprof_env_abort(struct ctxprof_db *db, struct ctxprof_records *records);

/* Make the map twice as large as it, or the file, is now. */
enum ctxprof_status ctxprof_env_grow(struct ctxprof_db *db,
				     struct ctxprof_error *err);

uint64_t ctxprof_env_file_size(const struct ctxprof_db *db);

#endif
