/* Compact copies of a store: as a backup, or to take its own place. */
#include "base/file.h"
#include "store/db/env.h"
#include "store/db/upkeep.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The copy is to be as private, and as writable, as the original. */
static void copy_permissions(const struct db *db, int to)
{
	struct stat original;
	int from;

	if (mdb_env_get_fd(db->env, &from) || fstat(from, &original))
		return;
	(void)fchmod(to, original.st_mode & 0777);
	/* Only root may give a file away, and only root needs to. */
	(void)!fchown(to, original.st_uid, original.st_gid);
}

static enum ctxprof_status copy_to(struct db *db, const char *directory,
				   bool replace, struct ctxprof_error *err)
{
	struct db_records pin = { 0 };
	struct output_file output = { 0 };
	enum ctxprof_status status;
	char *path;
	int code;

	if (asprintf(&path, "%s/data.mdb", directory) < 0)
		return fail_nomem(err);
	if (!replace && !access(path, F_OK)) {
		status = fail(err, CTXPROF_USAGE, "%s holds a store already",
			      directory);
		goto done;
	}
	/* LMDB begins its own transaction; this one keeps the map still. */
	status = db_env_begin(db, MDB_RDONLY, &pin, err)
			 ?: output_open(&output, path, err);
	if (status)
		goto done;
	copy_permissions(db, fileno(output.stream));
	code = mdb_env_copyfd2(db->env, fileno(output.stream), MDB_CP_COMPACT);
	status = code ? db_fail_lmdb(err, path, code)
		      : output_commit(&output, err);
done:
	db_env_abort(db, &pin);
	output_release(&output);
	free(path);
	return status;
}

enum ctxprof_status db_backup(struct db *db, const char *path,
			      struct ctxprof_error *err)
{
	if (mkdir(path, 0777) && errno != EEXIST)
		return fail_errno(err, "cannot create %s", path);
	TRY(copy_to(db, path, false, err));
	return file_sync_parent(path, err);
}

enum ctxprof_status db_compact(const char *path, struct ctxprof_error *err)
{
	enum ctxprof_status status;
	struct db *db;

	TRY(db_open_alone(&db, path, err));
	status = copy_to(db, path, true, err);
	db_close(db);
	return status;
}
