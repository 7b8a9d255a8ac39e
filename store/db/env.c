#include "store/db/env.h"

#include "store/db/audit.h"
#include "store/db/catalog.h"
#include "store/db/space.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* Address space for the file to grow into. Valgrind has little more. */
#define HEADROOM (UINT64_C(8) << 30)

/* A longer list of free pages is checked only at some commits. */
#define FREE_LIST_PAGES_A_COMMIT 16

static struct stat stat_file(const struct db *db)
{
	struct stat info;

	return fstat(db->file, &info) ? (struct stat){ 0 } : info;
}

uint64_t db_env_file_size(const struct db *db)
{
	const struct stat info = stat_file(db);

	return (uint64_t)MIN(info.st_size, info.st_blocks * S_BLKSIZE);
}

static enum ctxprof_status cannot_map(const struct db *db, size_t size,
				      struct ctxprof_error *err)
{
	return fail(err, CTXPROF_FULL,
		    "%s: cannot map %zu MiB; raise the limit on "
		    "address space (ulimit -v)",
		    db->path, size >> 20);
}

enum ctxprof_status db_env_open(MDB_env **out, const struct db *db,
				const char *path, unsigned flags,
				struct ctxprof_error *err)
{
	uint64_t size = HEADROOM + (uint64_t)stat_file(db).st_size;
	struct rlimit limit;
	MDB_env *env = NULL;
	int code = mdb_env_create(&env);

	if (!getrlimit(RLIMIT_AS, &limit))
		size = MIN(size, limit.rlim_cur / 16);
	code = code ?: mdb_env_set_maxdbs(env, DB_TABLES);
	code = code ?: mdb_env_set_mapsize(env, size >> 16 << 16);
	code = code ?: mdb_env_open(env, path, flags | MDB_NOTLS, 0666);
	*out = code ? NULL : env;
	if (!code)
		return CTXPROF_OK;
	mdb_env_close(env);
	return db_fail_lmdb(err, db->path, code);
}

enum ctxprof_status db_env_grow(struct db *db, struct ctxprof_error *err)
{
	MDB_envinfo info;
	size_t size, added;
	void *trial;
	int code;

	mdb_env_info(db->env, &info);
	size = 2 * MAX((size_t)stat_file(db).st_size, info.me_mapsize);
	added = size - info.me_mapsize;

	/* LMDB unmaps first, and does not survive if mapping then fails. */
	trial = mmap(NULL, added, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		     0);
	if (trial == MAP_FAILED)
		return cannot_map(db, size, err);
	munmap(trial, added);
	code = mdb_env_set_mapsize(db->env, size);
	return code ? db_fail_lmdb(err, db->path, code) : CTXPROF_OK;
}

/*
 * Pins the last commit. A writer that began before the pin reuses no page of
 * it, so the pin holds if no commit came meanwhile.
 */
static enum ctxprof_status pin_head(struct db *db, struct db_head *head,
				    struct ctxprof_error *err)
{
	struct db_head heads[DB_HEAD_PAGES], before[DB_HEAD_PAGES];

	TRY(db_heads_read(heads, db->file, db->path, err));
	for (;;) {
		bool odd = heads[1].commit > heads[0].commit, same;
		enum ctxprof_status status;
		int code;

		/* An input is a repeat only once its commit is on disk. */
		if (db->writable &&
		    db_lock_file_commit(&db->lock) == heads[!odd].commit)
			odd = !odd;
		*head = heads[odd];
		memcpy(before, heads, sizeof(heads));
		code = db_pin(&db->pins, db->file, head->commit);
		status = db_heads_read(heads, db->file, db->path, err);
		same = !status && !memcmp(before, heads, sizeof(heads));
		if (same)
			status = db_heads_check(heads, db->path, err);
		if (same && !status)
			return code ? db_fail_lmdb(err, db->path, code)
				    : CTXPROF_OK;
		if (!code)
			db_unpin(&db->pins, db->file, head->commit);
		TRY(status);
	}
}

static enum ctxprof_status map_file(struct db *db, struct db_file *file,
				    struct ctxprof_error *err)
{
	const size_t size = (size_t)stat_file(db).st_size;
	struct bytes map = { 0 };

	if (db->maps.count)
		map = db->maps.items[db->maps.count - 1];
	if (map.size < size) {
		if (!array_reserve(&db->maps, 1))
			return fail_nomem(err);
		map.size = MAX(size, 2 * map.size);
		map.data = mmap(NULL, map.size, PROT_READ, MAP_SHARED, db->file,
				0);
		if (map.data == MAP_FAILED)
			return errno == ENOMEM
				       ? cannot_map(db, map.size, err)
				       : fail_errno(err, "cannot map %s",
						    db->path);
		db->maps.items[db->maps.count++] = map;
	}
	file->map = map.data;
	file->pages = size / db_page_size(file);
	return CTXPROF_OK;
}

static enum ctxprof_status find_tables(struct db_records *records,
				       struct ctxprof_error *err)
{
	struct db_cursor tables;
	struct db_meta meta = { .version = DB_VERSION };

	TRY(db_cursor_of_tables(&tables, &records->file, err));
	for (enum db_table table = 0; table < DB_TABLES; table++) {
		const enum ctxprof_status status =
			db_cursor_of_table(&records->committed[table], &tables,
					   db_table_names[table], err);

		if (status == CTXPROF_NOT_FOUND && meta.version < DB_VERSION)
			continue;
		if (status == CTXPROF_NOT_FOUND) {
			err->status = CTXPROF_DAMAGED;
			return fail_in(
				err, "%s is damaged, or is not a ctxprof store",
				records->path);
		}
		TRY(status);
		/* Another version may have other tables. */
		if (table == DB_TABLE_META)
			TRY(db_meta_get(records, &meta, err));
	}
	return CTXPROF_OK;
}

/* Makes `records` a snapshot of the last commit. */
static enum ctxprof_status begin_reading(struct db *db,
					 struct db_records *records,
					 struct ctxprof_error *err)
{
	struct db_file *file = &records->file;
	enum ctxprof_status status;

	pthread_mutex_lock(&db->read_lock);
	status = pin_head(db, &file->head, err);
	records->open = !status;
	status = status ?: map_file(db, file, err);
	pthread_mutex_unlock(&db->read_lock);
	TRY(status);
	if (file->pages <= file->head.last_page &&
	    db_each_free_page(file, 0, NULL, NULL, err))
		return fail(err, CTXPROF_DAMAGED,
			    "%s is damaged: data.mdb is cut short, to %" PRIu64
			    " of %" PRIu64 " pages",
			    db->path, file->pages, file->head.last_page + 1);
	return find_tables(records, err);
}

static void end_reading(struct db *db, struct db_records *records)
{
	pthread_mutex_lock(&db->read_lock);
	if (records->open)
		db_unpin(&db->pins, db->file, records->file.head.commit);
	records->open = false;
	pthread_mutex_unlock(&db->read_lock);
	memset((void *)records->sound, 0, sizeof(records->sound));
	db_codec_release(&records->codec);
}

enum ctxprof_status db_env_open_tables(struct db_records *records,
				       struct ctxprof_error *err)
{
	for (enum db_table table = 0; table < DB_TABLES; table++) {
		const int code =
			mdb_dbi_open(records->txn, db_table_names[table],
				     MDB_CREATE, &records->tables[table]);

		if (code)
			return db_records_failed(records, code, err);
	}
	return CTXPROF_OK;
}

static void count_page(void *count, uint64_t page)
{
	(void)page;
	++*(uint64_t *)count;
}

/* LMDB overwrites the pages in that list, and all past the head's last. */
static enum ctxprof_status check_free_list(struct db *db,
					   struct db_records *records,
					   struct ctxprof_error *err)
{
	struct db_file *file = &records->file;
	uint64_t pages = db_space_in_use(records) / db_page_size(file);

	if (file->head.commit < db->free_list_due)
		return CTXPROF_OK;
	TRY(db_each_free_page(file, UINT64_MAX, count_page, &pages, err));
	if (pages > file->head.last_page + 1)
		return fail(err, CTXPROF_DAMAGED,
			    "%s is damaged: it has more pages than its header "
			    "gives",
			    db->path);
	db->free_list_due =
		file->head.commit +
		db_tree_pages(&file->head.free) / FREE_LIST_PAGES_A_COMMIT;
	return CTXPROF_OK;
}

/* With the writer's lock held. On failure it ends no transaction. */
static enum ctxprof_status begin_writing(struct db *db,
					 struct db_records *records,
					 MDB_txn **txn,
					 struct ctxprof_error *err)
{
	int code;

	/* LMDB reads the heads through its map, so they must be there. */
	TRY(begin_reading(db, records, err));
	while ((code = mdb_txn_begin(db->env, NULL, 0, txn)) == MDB_MAP_RESIZED)
		TRY(db_env_grow(db, err));
	code = code ?: db_writer_heed_pins(&db->lock, *txn, &records->oldest);
	if (code)
		return db_fail_lmdb(err, db->path, code);

	/* LMDB may have found one more commit, of a writer that died. */
	if (mdb_txn_id(*txn) != records->file.head.commit + 1) {
		end_reading(db, records);
		records->file = (struct db_file){ .path = db->path };
		TRY(begin_reading(db, records, err));
	}
	if (mdb_txn_id(*txn) != records->file.head.commit + 1)
		return fail(err, CTXPROF_DAMAGED,
			    "%s: data.mdb was overwritten while it was open",
			    db->path);
	TRY(check_free_list(db, records, err));
	records->env = db->env;
	records->txn = *txn;
	return db_env_open_tables(records, err);
}

enum ctxprof_status db_env_begin(struct db *db, unsigned flags,
				 struct db_records *records,
				 struct ctxprof_error *err)
{
	enum ctxprof_status status;
	MDB_txn *txn = NULL;

	*records =
		(struct db_records){ .path = db->path, .file.path = db->path };
	if (flags & MDB_RDONLY) {
		status = begin_reading(db, records, err);
	} else if ((errno = db_writer_lock(&db->lock))) {
		status = fail_errno(err, "cannot lock %s/lock.mdb", db->path);
	} else if ((status = begin_writing(db, records, &txn, err))) {
		records->txn = NULL;
		mdb_txn_abort(txn);
		db_writer_unlock(&db->lock);
	}
	if (status)
		end_reading(db, records);
	return status;
}

static void end_writing(struct db *db, struct db_records *records)
{
	db_writer_unlock(&db->lock);
	end_reading(db, records);
}

enum ctxprof_status db_env_commit(struct db *db, struct db_records *records,
				  struct ctxprof_error *err)
{
	const uint64_t in_use = db_space_in_use(records);
	enum ctxprof_status status;
	int code;

	ASSERT(records->txn);
	TRY(db_space_prepare(records, db->reserve, err));
	db_records_close_cursors(records);
	code = mdb_txn_commit(records->txn);
	records->txn = NULL;
	status = code ? db_records_failed(records, code, err) : CTXPROF_OK;

	/* After an error of the disk, either head may be the one that it has.
	 */
	if (status != CTXPROF_IO)
		db_space_restore(db->env, db->reserve,
				 code ? db_space_in_use(records) : in_use);
	end_writing(db, records);
	return status;
}

void db_env_abort(struct db *db, struct db_records *records)
{
	if (!records->txn) {
		end_reading(db, records);
		return;
	}
	db_records_close_cursors(records);
	mdb_txn_abort(records->txn);
	records->txn = NULL;
	db_space_restore(db->env, db->reserve, db_space_in_use(records));
	end_writing(db, records);
}
