/* Opening, creating and closing a store. */
#include "base/file.h"
#include "store/db/catalog.h"
#include "store/db/env.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Only address space. It doubles when it is full. */
#define FIRST_MAP_SIZE (UINT64_C(64) << 30)

/* LMDB gives each reader 64 bytes of its lock file. */
enum {
	LOCK_FILE_SIZE = 64 << 10
};

static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static struct db *registry;

const char *db_path(const struct db *db)
{
	return db->path;
}

static enum ctxprof_status no_store(const char *path, struct ctxprof_error *err)
{
	return fail(err, CTXPROF_NOT_FOUND, "there is no store at %s", path);
}

static size_t first_map_size(const struct db *db)
{
	const uint64_t file = db_env_file_size(db);
	uint64_t size = FIRST_MAP_SIZE + file;
	struct rlimit limit;

	if (!getrlimit(RLIMIT_AS, &limit) && limit.rlim_cur / 16 < size)
		size = limit.rlim_cur / 16;
	return size >> 16 << 16;
}

/* LMDB would leave it sparse, and on a full disk a reader would get SIGBUS. */
static int allocate_lock_file(const struct db *db)
{
	const int fd = openat(db->directory, "lock.mdb",
			      O_RDWR | O_CREAT | O_CLOEXEC, 0666);
	struct stat info;
	int code = 0;

	if (fd < 0)
		return errno == EROFS ? 0 : errno;
	if (fstat(fd, &info) || info.st_size < LOCK_FILE_SIZE)
		code = posix_fallocate(fd, 0, LOCK_FILE_SIZE);
	close(fd);
	return code;
}

static enum ctxprof_status open_env(struct db *db, enum db_mode mode,
				    struct ctxprof_error *err)
{
	unsigned flags = MDB_NOTLS;
	int code;

	if (mode != DB_CREATE &&
	    faccessat(db->directory, "data.mdb", F_OK, AT_EACCESS) &&
	    errno == ENOENT)
		return no_store(db->path, err);
	if (mode == DB_READ &&
	    faccessat(db->directory, "data.mdb", W_OK, AT_EACCESS))
		flags |= MDB_RDONLY;
	errno = allocate_lock_file(db);
	if (errno)
		return fail_errno(
			err, "cannot write %s/lock.mdb, as even readers must",
			db->path);
	code = mdb_env_create(&db->env);
	code = code ?: mdb_env_set_maxdbs(db->env, DB_TABLES);
	code = code ?: mdb_env_set_mapsize(db->env, first_map_size(db));
	code = code ?: mdb_env_open(db->env, db->path, flags, 0666);
	return code ? db_fail_lmdb(err, db->path, code) : CTXPROF_OK;
}

static enum ctxprof_status open_table(struct db *db, MDB_txn *txn, int table,
				      unsigned flags, struct ctxprof_error *err)
{
	const char *name = db_table_names[table];
	const int code = mdb_dbi_open(txn, name, flags, &db->tables[table]);

	if (code == MDB_NOTFOUND)
		return fail(err, CTXPROF_DAMAGED,
			    "%s is damaged, or is not a ctxprof store: "
			    "it has no table '%s'",
			    db->path, name);
	return code ? db_fail_lmdb(err, db->path, code) : CTXPROF_OK;
}

static enum ctxprof_status open_tables(struct db *db,
				       struct db_records *records,
				       bool may_create,
				       struct ctxprof_error *err)
{
	struct db_meta meta = { .version = DB_VERSION };
	MDB_stat directory;
	MDB_dbi unnamed;
	const int code = mdb_dbi_open(records->txn, NULL, 0, &unnamed)
				 ?: mdb_stat(records->txn, unnamed, &directory);
	bool fresh;

	if (code)
		return db_fail_lmdb(err, db->path, code);
	fresh = !directory.ms_entries;
	if (fresh && !may_create)
		return no_store(db->path, err);
	for (int table = 0; table < DB_TABLES; table++) {
		TRY(open_table(db, records->txn, table, fresh ? MDB_CREATE : 0,
			       err));
		/* A later version may have other tables. */
		if (table == DB_TABLE_META && !fresh)
			TRY(db_meta_get(records, &meta, err));
	}
	if (!fresh)
		return CTXPROF_OK;
	id_new(&meta.id);
	TRY(db_meta_put(records, &meta, err));
	if (fsync(db->directory))
		return fail_errno(err, "cannot sync %s", db->path);
	return file_sync_parent(db->path, err);
}

/* Handles on tables outlive their transaction only if it is committed. */
static enum ctxprof_status attach(struct db *db, bool may_create,
				  struct ctxprof_error *err)
{
	struct db_records records;
	enum ctxprof_status status;

	TRY(db_env_begin(db, may_create ? 0 : MDB_RDONLY, &records, err));
	status = open_tables(db, &records, may_create, err)
			 ?: db_env_commit(db, &records, err);
	db_env_abort(db, &records);
	return status;
}

static void destroy(struct db *db)
{
	db_dictionary_free(db->dictionaries);
	mdb_env_close(db->env);
	if (db->directory >= 0)
		close(db->directory);
	free(db->path);
	free(db);
}

static enum ctxprof_status open_directory(struct db *db, enum db_mode mode,
					  int lock, struct ctxprof_error *err)
{
	struct stat info;
	int failed;

	if (mode == DB_CREATE && mkdir(db->path, 0777) && errno != EEXIST)
		return fail_errno(err, "cannot create %s", db->path);
	db->directory = open(db->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (db->directory < 0 && errno == ENOENT)
		return no_store(db->path, err);
	if (db->directory < 0 || fstat(db->directory, &info))
		return fail_errno(err, "cannot open the store %s", db->path);
	db->device = info.st_dev;
	db->inode = info.st_ino;
	do
		failed = flock(db->directory, lock);
	while (failed && errno == EINTR);
	if (failed && errno == EWOULDBLOCK)
		return fail(err, CTXPROF_BUSY,
			    "%s is in use; stop its daemon and readers",
			    db->path);
	return failed ? fail_errno(err, "cannot lock %s", db->path)
		      : CTXPROF_OK;
}

/* Gives the handle that this process has on the store, which may be `db`. */
static enum ctxprof_status share_or_open(struct db **out, struct db *db,
					 enum db_mode mode,
					 struct ctxprof_error *err)
{
	struct db *known = registry;
	enum ctxprof_status status;

	while (known &&
	       (known->process != db->process || known->device != db->device ||
		known->inode != db->inode))
		known = known->next;
	if (!known) {
		TRY(open_env(db, mode, err));
		status = attach(db, false, err);
		if (status == CTXPROF_NOT_FOUND && mode == DB_CREATE)
			status = attach(db, true, err);
		if (status)
			return status;
		db->next = registry;
		registry = known = db;
	}
	known->references++;
	*out = known;
	return CTXPROF_OK;
}

static enum ctxprof_status open_store(struct db **out, const char *path,
				      enum db_mode mode, int lock,
				      struct ctxprof_error *err)
{
	struct db *db = malloc(sizeof(*db));
	enum ctxprof_status status;

	if (!db)
		return fail_nomem(err);
	*db = (struct db){
		.path = strdup(path),
		.directory = -1,
		.map_lock = PTHREAD_MUTEX_INITIALIZER,
		.idle = PTHREAD_COND_INITIALIZER,
		.write_lock = PTHREAD_MUTEX_INITIALIZER,
		.process = getpid(),
	};
	status = db->path ? open_directory(db, mode, lock, err)
			  : fail_nomem(err);
	pthread_mutex_lock(&registry_lock);
	status = status ?: share_or_open(out, db, mode, err);
	if (!db->references)
		destroy(db);
	pthread_mutex_unlock(&registry_lock);
	return status;
}

enum ctxprof_status db_open(struct db **out, const char *path,
			    enum db_mode mode, struct ctxprof_error *err)
{
	return open_store(out, path, mode, LOCK_SH, err);
}

enum ctxprof_status db_open_alone(struct db **out, const char *path,
				  struct ctxprof_error *err)
{
	return open_store(out, path, DB_WRITE, LOCK_EX | LOCK_NB, err);
}

void db_close(struct db *db)
{
	struct db **link = &registry;

	if (!db)
		return;
	pthread_mutex_lock(&registry_lock);
	if (!--db->references) {
		while (*link != db)
			link = &(*link)->next;
		*link = db->next;
		destroy(db);
	}
	pthread_mutex_unlock(&registry_lock);
}
