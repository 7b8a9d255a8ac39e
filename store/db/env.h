/* The files behind a store, and transactions on them. */
#ifndef STORE_DB_ENV_H
#define STORE_DB_ENV_H

#include "store/db/dictionary.h"
#include "store/db/locks.h"
#include "store/db/store.h"

#include <pthread.h>
#include <sys/types.h>

struct db {
	char *path;
	int directory; /* locked: shared by users, exclusively by compaction */
	int file;      /* data.mdb, for reading */
	bool outdated; /* it is of an older version: see upgrade.h */

	/* Guards the next three. */
	pthread_mutex_t read_lock;
	db_pins pins;
	ARRAY(struct bytes) maps; /* it outgrows them; snapshots keep theirs */
	bool writable;

	/* Guards the rest of this block, which only a writable store has. */
	pthread_mutex_t write_lock;
	MDB_env *env;
	struct db_lock_file lock;
	int reserve;
	uint64_t free_list_due; /* the commit at which to check it again */
	struct db_dictionary *dictionaries; /* the last used first */

	/* LMDB allows a process only one handle on a store. */
	struct db *next;
	unsigned references;
	pid_t process;
	dev_t device;
	ino_t inode;
};

/*
 * As db_open, but an outdated store is only opened for reading. With `alone`,
 * CTXPROF_BUSY unless nobody else has it open.
 */
enum ctxprof_status db_open_as_is(struct db **out, const char *path,
				  enum db_mode mode, bool alone,
				  struct ctxprof_error *err);

/* A copy is to be as private, and as writable, as the original. */
void db_copy_permissions(int from, int to);
enum ctxprof_status db_make_folder_like(const struct db *db, const char *path,
					struct ctxprof_error *err);

/* Open LMDB on `path` with these flags; on failure, `*out` is NULL. */
enum ctxprof_status db_env_open(MDB_env **out, const struct db *db,
				const char *path, unsigned flags,
				struct ctxprof_error *err);

/* Give LMDB's handles on the tables to a write transaction that has begun. */
enum ctxprof_status db_env_open_tables(struct db_records *records,
				       struct ctxprof_error *err);

/* `flags` is 0 or MDB_RDONLY. */
enum ctxprof_status db_env_begin(struct db *db, unsigned flags,
				 struct db_records *records,
				 struct ctxprof_error *err);

/* Abort after a failed commit too. To abort one that has ended does nothing. */
enum ctxprof_status db_env_commit(struct db *db, struct db_records *records,
				  struct ctxprof_error *err);
void db_env_abort(struct db *db, struct db_records *records);

/* Make the writer's map twice as large as it, or the file, is now. */
enum ctxprof_status db_env_grow(struct db *db, struct ctxprof_error *err);

/* The bytes that data.mdb takes on its disk. */
uint64_t db_env_file_size(const struct db *db);

#endif
