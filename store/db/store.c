/* Opening, creating and closing a store. */
#include "base/file.h"
#include "store/db/catalog.h"
#include "store/db/env.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define DATA "data.mdb"
#define NEW_DATA DATA ".new"

/*
 * Until it has a list of free pages to draw on, LMDB does not reuse the pages
 * of values that a transaction writes and then replaces.
 */
#define FIRST_COMMITS 3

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

void db_copy_permissions(int from, int to)
{
	struct stat original;

	if (fstat(from, &original))
		return;
	/* Only root may give a file away, and only root needs to. */
	(void)!fchown(to, (uid_t)-1, original.st_gid);
	(void)!fchown(to, original.st_uid, (gid_t)-1);
	(void)fchmod(to, (original.st_mode & 0777) | S_IWUSR);
}

enum ctxprof_status db_make_folder_like(const struct db *db, const char *path,
					struct ctxprof_error *err)
{
	if (!mkdir(path, 0777)) {
		const int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW |
						  O_CLOEXEC);

		if (fd >= 0) {
			db_copy_permissions(db->directory, fd);
			close(fd);
		}
	} else if (errno != EEXIST) {
		return fail_errno(err, "cannot create %s", path);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status write_commit(MDB_env *env, const char *path,
					const struct db_meta *meta,
					struct ctxprof_error *err)
{
	struct db_records records = { .path = path, .open = true, .env = env };
	int code = mdb_txn_begin(env, NULL, 0, &records.txn);

	if (code)
		return db_fail_lmdb(err, path, code);
	if (db_env_open_tables(&records, err) ||
	    db_meta_put(&records, meta, err)) {
		mdb_txn_abort(records.txn);
		return error_status(err);
	}
	code = mdb_txn_commit(records.txn);
	return code ? db_records_failed(&records, code, err) : CTXPROF_OK;
}

/* Gives the file its name when it is whole, so an empty one is damage. */
static enum ctxprof_status write_new_file(struct db *db, const char *path,
					  struct ctxprof_error *err)
{
	struct db_meta meta = { .version = DB_VERSION };
	enum ctxprof_status status = CTXPROF_OK;
	MDB_env *env;
	int code;

	id_new(&meta.id);
	TRY(db_env_open(&env, db, path, MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC,
			err));
	for (int i = 0; !status && i < FIRST_COMMITS; i++)
		status = write_commit(env, db->path, &meta, err);
	if (!status && (code = mdb_env_sync(env, true)))
		status = db_fail_lmdb(err, db->path, code);
	mdb_env_close(env);
	TRY(status);
	if (renameat(db->directory, NEW_DATA, db->directory, DATA) ||
	    fsync(db->directory))
		return fail_errno(err, "cannot create %s/" DATA, db->path);
	return file_sync_parent(db->path, err);
}

static bool is_missing(const struct db *db)
{
	return faccessat(db->directory, DATA, F_OK, AT_EACCESS) &&
	       errno == ENOENT;
}

/* Of those who try at once, the one that holds the lock on the new file wins.
 */
static enum ctxprof_status create(struct db *db, struct ctxprof_error *err)
{
	enum ctxprof_status status = CTXPROF_OK;
	struct stat info = { 0 };
	char *path;
	int fd;

	if (asprintf(&path, "%s/" NEW_DATA, db->path) < 0)
		return fail_nomem(err);
	fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) ||
	    fstat(fd, &info))
		status = fail_errno(err, "cannot create %s/" DATA, db->path);
	else if (!is_missing(db))
		(void)unlink(path);
	else if (info.st_size && ftruncate(fd, 0))
		status = fail_errno(err, "cannot empty %s", path);
	else if ((status = write_new_file(db, path, err)) && is_missing(db))
		(void)!ftruncate(fd, 0);
	if (fd >= 0)
		close(fd);
	free(path);
	return status;
}

static enum ctxprof_status open_for_reading(struct db *db, enum db_mode mode,
					    struct ctxprof_error *err)
{
	enum ctxprof_status status;
	struct db_records records;
	struct db_meta meta;

	if (mode == DB_CREATE && is_missing(db))
		TRY(create(db, err));
	db->file =
		openat(db->directory, DATA, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (db->file < 0)
		return errno == ENOENT ? no_store(db->path, err)
				       : fail_errno(err, "cannot open %s/" DATA,
						    db->path);
	TRY(db_env_begin(db, MDB_RDONLY, &records, err));
	status = db_meta_get(&records, &meta, err);
	db->outdated = meta.version < DB_VERSION;
	db_env_abort(db, &records);
	return status;
}

static void close_for_writing(struct db *db)
{
	mdb_env_close(db->env);
	db_lock_file_close(&db->lock);
	if (db->reserve >= 0)
		close(db->reserve);
	db->env = NULL;
	db->reserve = -1;
}

static enum ctxprof_status open_for_writing(struct db *db,
					    struct ctxprof_error *err)
{
	int code;

	errno = db_lock_file_open(&db->lock, db->directory, db->file);
	if (errno)
		return fail_errno(err, "cannot write %s/lock.mdb", db->path);
	TRY(db_env_open(&db->env, db, db->path, 0, err));
	code = db_lock_file_map(&db->lock, db->env);
	if (code)
		return db_fail_lmdb(err, db->path, code);
	db->reserve = db_open_beside(db->directory, "reserve", db->file);
	if (db->reserve < 0)
		return fail_errno(err, "cannot write %s/reserve", db->path);
	pthread_mutex_lock(&db->read_lock);
	db->writable = true;
	pthread_mutex_unlock(&db->read_lock);
	return CTXPROF_OK;
}

static void destroy(struct db *db)
{
	ASSERT(!db->pins.count);
	db_dictionary_free(db->dictionaries);
	close_for_writing(db);
	array_each(map, &db->maps)
		munmap((void *)map->data, map->size);
	if (db->file >= 0)
		close(db->file);
	if (db->directory >= 0)
		close(db->directory);
	free(db->maps.items);
	free(db->pins.items);
	free(db->path);
	free(db);
}

static enum ctxprof_status open_directory(struct db *db, enum db_mode mode,
					  int lock, struct ctxprof_error *err)
{
	struct stat info;
	bool failed;

	if (mode == DB_CREATE && mkdir(db->path, 0777) && errno != EEXIST)
		return fail_errno(err, "cannot create %s", db->path);
	db->directory = open(db->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (db->directory < 0 && errno == ENOENT)
		return no_store(db->path, err);
	if (db->directory < 0 || fstat(db->directory, &info))
		return fail_errno(err, "cannot open the store %s", db->path);
	db->device = info.st_dev;
	db->inode = info.st_ino;
	/* NFS leaves the lock of a directory to this kernel, in either mode. */
	failed = TEMP_FAILURE_RETRY(flock(db->directory, lock));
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

	while (known &&
	       (known->process != db->process || known->device != db->device ||
		known->inode != db->inode))
		known = known->next;
	if (!known) {
		TRY(open_for_reading(db, mode, err));
		known = db;
	}
	if (mode != DB_READ && !known->writable && !known->outdated &&
	    open_for_writing(known, err)) {
		close_for_writing(known);
		return error_status(err);
	}
	if (known == db) {
		db->next = registry;
		registry = db;
	}
	known->references++;
	*out = known;
	return CTXPROF_OK;
}

enum ctxprof_status db_open_as_is(struct db **out, const char *path,
				  enum db_mode mode, bool alone,
				  struct ctxprof_error *err)
{
	struct db *db = malloc(sizeof(*db));
	enum ctxprof_status status;

	if (!db)
		return fail_nomem(err);
	*db = (struct db){
		.path = strdup(path),
		.directory = -1,
		.file = -1,
		.lock.fd = -1,
		.reserve = -1,
		.read_lock = PTHREAD_MUTEX_INITIALIZER,
		.write_lock = PTHREAD_MUTEX_INITIALIZER,
		.process = getpid(),
	};
	status = db->path ? open_directory(db, mode,
					   alone ? LOCK_EX | LOCK_NB : LOCK_SH,
					   err)
			  : fail_nomem(err);
	pthread_mutex_lock(&registry_lock);
	status = status ?: share_or_open(out, db, mode, err);
	if (!db->references)
		destroy(db);
	pthread_mutex_unlock(&registry_lock);
	return status;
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
