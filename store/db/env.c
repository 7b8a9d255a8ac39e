#include "store/db/env.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
	SECONDS_TO_WAIT_FOR_READERS = 10
};

uint64_t db_env_file_size(const struct db *db)
{
	struct stat info;

	return fstatat(db->directory, "data.mdb", &info, 0)
		       ? 0
		       : (uint64_t)info.st_size;
}

static void count_transaction(struct db *db, bool begins)
{
	pthread_mutex_lock(&db->map_lock);
	if (begins)
		db->transactions++;
	else if (!--db->transactions)
		pthread_cond_broadcast(&db->idle);
	pthread_mutex_unlock(&db->map_lock);
}

static enum ctxprof_status remap(struct db *db, struct ctxprof_error *err)
{
	const uint64_t file = db_env_file_size(db);
	MDB_envinfo info;
	size_t size, added;
	void *trial;
	int code;

	mdb_env_info(db->env, &info);
	size = 2 * (file > info.me_mapsize ? file : info.me_mapsize);
	added = size - info.me_mapsize;

	/* LMDB unmaps first, and does not survive if mapping then fails. */
	trial = mmap(NULL, added, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		     0);
	if (trial == MAP_FAILED)
		return fail(err, CTXPROF_FULL,
			    "%s: cannot map %zu MiB; raise the limit on "
			    "address space (ulimit -v)",
			    db->path, size >> 20);
	munmap(trial, added);
	code = mdb_env_set_mapsize(db->env, size);
	return code ? db_fail_lmdb(err, db->path, code) : CTXPROF_OK;
}

enum ctxprof_status db_env_grow(struct db *db, struct ctxprof_error *err)
{
	enum ctxprof_status status;
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += SECONDS_TO_WAIT_FOR_READERS;
	pthread_mutex_lock(&db->map_lock);
	while (db->transactions &&
	       pthread_cond_clockwait(&db->idle, &db->map_lock, CLOCK_MONOTONIC,
				      &deadline) != ETIMEDOUT)
		continue;
	if (db->transactions)
		status = fail(err, CTXPROF_BUSY,
			      "%s: the map cannot grow while this "
			      "process holds a snapshot",
			      db->path);
	else
		status = remap(db, err);
	pthread_mutex_unlock(&db->map_lock);
	return status;
}

enum ctxprof_status db_env_begin(struct db *db, unsigned flags,
				 struct db_records *records,
				 struct ctxprof_error *err)
{
	*records =
		(struct db_records){ .tables = db->tables, .path = db->path };
	for (;;) {
		int code, dead = 0;

		/* A killed reader would keep a writer from reusing pages. */
		if (!(flags & MDB_RDONLY))
			mdb_reader_check(db->env, NULL);
		count_transaction(db, true);
		code = mdb_txn_begin(db->env, NULL, flags, &records->txn);
		if (!code)
			return CTXPROF_OK;
		count_transaction(db, false);
		if (code == MDB_MAP_RESIZED)
			TRY(db_env_grow(db, err));
		else if (code != MDB_READERS_FULL ||
			 mdb_reader_check(db->env, &dead) || !dead)
			return db_fail_lmdb(err, db->path, code);
	}
}

enum ctxprof_status db_env_commit(struct db *db, struct db_records *records,
				  struct ctxprof_error *err)
{
	int code;

	db_records_close_cursors(records);
	code = mdb_txn_commit(records->txn);
	records->txn = NULL;
	records->map_full = code == MDB_MAP_FULL;
	count_transaction(db, false);
	return code ? db_fail_lmdb(err, db->path, code) : CTXPROF_OK;
}

void db_env_abort(struct db *db, struct db_records *records)
{
	if (!records->txn)
		return;
	db_records_close_cursors(records);
	mdb_txn_abort(records->txn);
	records->txn = NULL;
	count_transaction(db, false);
}
