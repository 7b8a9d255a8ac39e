/* Compact copies of a store: as a backup, or to take its own place. */
#include "base/file.h"
#include "store/db/audit.h"
#include "store/db/space.h"
#include "store/db/upgrade.h"
#include "store/db/upkeep.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* LMDB copies a commit no older than the caller's, whose pin covers it. */
static enum ctxprof_status write_copy(struct db *db, const char *path,
				      struct ctxprof_error *err)
{
	struct output_file output = { 0 };
	enum ctxprof_status status;
	MDB_env *env;
	int code;

	TRY(db_env_open(&env, db, db->path, MDB_RDONLY | MDB_NOLOCK, err));
	status = output_open(&output, path, err);
	if (!status) {
		db_copy_permissions(db->file, fileno(output.stream));
		code = mdb_env_copyfd2(env, fileno(output.stream),
				       MDB_CP_COMPACT);
		status = code ? db_fail_lmdb(err, path, code)
			      : output_commit(&output, err);
	}
	output_release(&output);
	mdb_env_close(env);
	return status;
}

static enum ctxprof_status copy_to(struct db *db, const char *directory,
				   bool replace, struct ctxprof_error *err)
{
	struct db_records records = { 0 };
	struct db_audit audit = { 0 };
	enum ctxprof_status status;
	char *path;

	if (asprintf(&path, "%s/data.mdb", directory) < 0)
		return fail_nomem(err);
	if (!replace && !access(path, F_OK))
		status = fail(err, CTXPROF_USAGE, "%s holds a store already",
			      directory);
	else
		status = db_env_begin(db, MDB_RDONLY, &records, err);
	status = status ?: db_audit(&audit, &records, err);
	status = status ?: write_copy(db, path, err);
	db_env_abort(db, &records);
	free(path);
	return status;
}

enum ctxprof_status db_backup(struct db *db, const char *path,
			      struct ctxprof_error *err)
{
	TRY(db_make_folder_like(db, path, err));
	TRY(copy_to(db, path, false, err));
	return file_sync_parent(path, err);
}

/* With no room for a copy, free pages become holes, which may make room. */
static enum ctxprof_status compact_full(struct db *db,
					struct ctxprof_error *err)
{
	struct db_records records;
	enum ctxprof_status status;
	struct stat info;

	/* If only the last step failed, the copy has taken the file's place. */
	if (fstat(db->file, &info) || !info.st_nlink)
		return error_status(err);
	TRY(db_env_begin(db, 0, &records, err));
	status = db_space_punch(&records, UINT64_MAX, err);
	db_env_abort(db, &records);
	TRY(status);
	(void)!ftruncate(db->reserve, 0);
	status = copy_to(db, db->path, true, err);
	return status == CTXPROF_FULL ? CTXPROF_OK : status;
}

/* Any write transaction does that as it ends. */
static enum ctxprof_status restore_reserve(const char *path,
					   struct ctxprof_error *err)
{
	struct db_records records = { 0 };
	enum ctxprof_status status;
	struct db *db;

	TRY(db_open(&db, path, DB_WRITE, err));
	pthread_mutex_lock(&db->write_lock);
	status = db_env_begin(db, 0, &records, err);
	db_env_abort(db, &records);
	pthread_mutex_unlock(&db->write_lock);
	db_close(db);
	return status;
}

enum ctxprof_status db_compact(const char *path, struct ctxprof_error *err)
{
	enum ctxprof_status status;
	struct db *db;

	TRY(db_open_alone(&db, path, err));
	status = copy_to(db, path, true, err);
	if (status == CTXPROF_FULL)
		status = compact_full(db, err);
	db_close(db);
	return status ?: restore_reserve(path, err);
}
