#include "store/db/upgrade.h"

#include "base/temporary.h"
#include "store/db/migrate.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* In the store's folder, until its data file takes the place of the old one. */
#define WORK_FOLDER "migrating"

/* Time for queries to end. A writer that is migrating is waited for anyway. */
#define PATIENCE (3 * SECOND)
#define RETRY_MICROSECONDS 50000

static void remove_store(const char *path)
{
	static const char *const files[] = { "data.mdb", "data.mdb.new",
					     "lock.mdb", "reserve", "stamp" };
	const int directory =
		open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (directory < 0)
		return;
	for (size_t i = 0; i < ARRAY_LENGTH(files); i++)
		(void)unlinkat(directory, files[i], 0);
	close(directory);
	(void)rmdir(path);
}

enum ctxprof_status db_open_migrated(struct db **out, struct db *old,
				     struct ctxprof_error *err)
{
	enum ctxprof_status status;
	char *path;

	*out = NULL;
	if (asprintf(&path, "%s/ctxprof.XXXXXX", temporary_directory()) < 0)
		return fail_nomem(err);
	status = mkdtemp(path) ? db_open_as_is(out, path, DB_CREATE, false, err)
			       : fail_errno(err, "cannot create %s", path);
	remove_store(path);
	free(path);
	status = status ?: db_migrate(old, *out, err);
	if (!status)
		return CTXPROF_OK;
	db_close(*out);
	return status == CTXPROF_DAMAGED
		       ? status
		       : fail_in(err,
				 "%s has store format version 1, and is read "
				 "through a copy",
				 old->path);
}

static enum ctxprof_status replace_file(struct db *old, const char *work,
					struct ctxprof_error *err)
{
	struct db *new;
	enum ctxprof_status status;

	TRY(db_make_folder_like(old, work, err));
	TRY(db_open_as_is(&new, work, DB_CREATE, false, err));
	status = db_migrate(old, new, err);
	db_copy_permissions(old->file, new->file);
	if (!status &&
	    (fsync(new->file) ||
	     renameat(new->directory, "data.mdb", old->directory, "data.mdb") ||
	     fsync(old->directory)))
		status = fail_errno(err, "cannot replace %s/data.mdb",
				    old->path);
	db_close(new);
	return status;
}

/* Also clears away what a migration that was killed has left. */
static enum ctxprof_status upgrade(struct db *db, struct ctxprof_error *err)
{
	enum ctxprof_status status = CTXPROF_OK;
	char *work;

	if (asprintf(&work, "%s/" WORK_FOLDER, db->path) < 0)
		return fail_nomem(err);
	remove_store(work);
	if (db->outdated) {
		status = replace_file(db, work, err);
		remove_store(work);
	}
	free(work);
	return status;
}

static enum ctxprof_status upgrade_alone(const char *path,
					 struct ctxprof_error *err)
{
	enum ctxprof_status status;
	struct db *db;

	TRY(db_open_as_is(&db, path, DB_READ, true, err));
	status = upgrade(db, err);
	db_close(db);
	return status;
}

static enum ctxprof_status open_current(struct db **out, const char *path,
					enum db_mode mode, bool alone,
					struct ctxprof_error *err)
{
	const uint64_t deadline = clock_uptime() + PATIENCE;
	enum ctxprof_status status;
	struct db *db;

	for (;;) {
		TRY(db_open_as_is(&db, path, mode, alone, err));
		if (mode == DB_READ || !db->outdated)
			break;
		db_close(db);
		status = upgrade_alone(path, err);
		if (status == CTXPROF_BUSY && clock_uptime() < deadline)
			usleep(id_random() % RETRY_MICROSECONDS);
		else if (status)
			return fail_in(err,
				       "cannot migrate %s from store format "
				       "version 1",
				       path);
	}
	status = mode == DB_READ ? CTXPROF_OK : upgrade(db, err);
	if (status)
		db_close(db);
	else
		*out = db;
	return status;
}

enum ctxprof_status db_open(struct db **out, const char *path,
			    enum db_mode mode, struct ctxprof_error *err)
{
	return open_current(out, path, mode, false, err);
}

enum ctxprof_status db_open_alone(struct db **out, const char *path,
				  struct ctxprof_error *err)
{
	return open_current(out, path, DB_WRITE, true, err);
}
