/* The LMDB environment behind a store, and transactions on it. */
#ifndef STORE_DB_ENV_H
#define STORE_DB_ENV_H

#include "store/db/dictionary.h"
#include "store/db/store.h"

#include <pthread.h>
#include <sys/types.h>

struct db {
	char *path;
	int directory; /* locked: shared by users, exclusively by compaction */
	MDB_env *env;
	MDB_dbi tables[DB_TABLES];

	/* The map may move only while this process has no transaction. */
	pthread_mutex_t map_lock;
	pthread_cond_t idle;
	unsigned transactions;

	pthread_mutex_t write_lock;
	struct db_dictionary *dictionaries; /* the last used first */

	/* LMDB allows a process only one handle on a store. */
	struct db *next;
	unsigned references;
	pid_t process;
	dev_t device;
	ino_t inode;
};

/* As db_open, but CTXPROF_BUSY unless nobody else has it open. */
enum ctxprof_status db_open_alone(struct db **out, const char *path,
				  struct ctxprof_error *err);

/* `flags` is 0 or MDB_RDONLY. */
enum ctxprof_status db_env_begin(struct db *db, unsigned flags,
				 struct db_records *records,
				 struct ctxprof_error *err);

/* Either ends the transaction; aborting one that has ended does nothing. */
enum ctxprof_status db_env_commit(struct db *db, struct db_records *records,
				  struct ctxprof_error *err);
void db_env_abort(struct db *db, struct db_records *records);

/* Make the map twice as large as it, or the file, is now. */
enum ctxprof_status db_env_grow(struct db *db, struct ctxprof_error *err);

uint64_t db_env_file_size(const struct db *db);

#endif
