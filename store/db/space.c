#include "store/db/space.h"

#include "store/db/audit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)

/* The reserve changes by multiples of this, so most commits leave it alone. */
#define STEP (64 * KIB)

/*
 * A removal rewrites a few pages of each table, and the total of each series
 * that loses a window. On a full disk it goes one series at a time.
 */
static uint64_t reserve_for(uint64_t in_use)
{
	const uint64_t share = MIN(2 * MIB + in_use / 8, 1024 * MIB);

	return STEP + roundup(MIN(in_use, share), STEP);
}

static uint64_t allocated(const struct stat *info)
{
	return MIN((uint64_t)info->st_blocks * S_BLKSIZE,
		   (uint64_t)info->st_size);
}

static uint64_t excess(uint64_t a, uint64_t b)
{
	return a - MIN(a, b);
}

/* A file system that cannot set space aside has no reserve. */
static int allocate(int fd, uint64_t size)
{
	if (!TEMP_FAILURE_RETRY(fallocate(fd, 0, 0, (off_t)size)))
		return 0;
	return errno == EOPNOTSUPP ? 0 : errno;
}

uint64_t db_space_in_use(struct db_records *records)
{
	const struct db_head *head = &records->file.head;
	uint64_t pages = DB_HEAD_PAGES + db_tree_pages(&head->free) +
			 db_tree_pages(&head->tables);
	MDB_stat stat;

	for (enum db_table table = 0; table < DB_TABLES; table++)
		if (records->txn &&
		    !mdb_stat(records->txn, records->tables[table], &stat))
			pages += stat.ms_branch_pages + stat.ms_leaf_pages +
				 stat.ms_overflow_pages;
		else
			pages += db_tree_pages(&records->committed[table].tree);
	return pages * db_page_size(&records->file);
}

static int keep_room(struct db_records *records, int reserve)
{
	const uint64_t in_use = db_space_in_use(records);
	const uint64_t wanted = reserve_for(in_use);
	uint64_t size, needed;
	struct stat data, held;
	int fd;

	if (mdb_env_get_fd(records->env, &fd) || fstat(fd, &data) ||
	    fstat(reserve, &held))
		return errno;

	/* A free page that is a hole needs space again, and may be used first.
	 */
	size = (uint64_t)data.st_size;
	needed = excess(wanted, excess(size, in_use)) + size - allocated(&data);
	needed = MIN(needed, wanted);
	return allocated(&held) >= needed ? 0 : allocate(reserve, needed);
}

enum ctxprof_status db_space_prepare(struct db_records *records, int reserve,
				     struct ctxprof_error *err)
{
	if (records->reserve == DB_RESERVE_SPEND && ftruncate(reserve, 0))
		return fail_errno(err, "%s: cannot free its reserve",
				  records->path);
	if (records->reserve == DB_RESERVE_KEEP &&
	    (errno = keep_room(records, reserve)))
		return fail_errno(
			err, "%s: cannot keep a reserve for delete and prune",
			records->path);
	return CTXPROF_OK;
}

static void restore_reserve(int reserve, uint64_t wanted)
{
	struct stat held;
	uint64_t size;

	if (fstat(reserve, &held))
		return;
	if ((uint64_t)held.st_size > 2 * wanted)
		(void)!ftruncate(reserve, (off_t)wanted);
	size = allocated(&held);
	for (uint64_t more = excess(wanted, size); more && size < wanted;) {
		const uint64_t goal = MIN(size + more, wanted);

		if (!allocate(reserve, goal))
			size = goal;
		else
			more = more > STEP / 4 ? more / 2 : 0;
	}
}

void db_space_restore(MDB_env *env, int reserve, uint64_t in_use)
{
	struct db_head heads[DB_HEAD_PAGES];
	struct ctxprof_error ignored;
	const struct db_head *head;
	struct stat data;
	off_t size;
	int fd;

	if (mdb_env_get_fd(env, &fd) || fstat(fd, &data) ||
	    db_heads_read(heads, fd, "", &ignored))
		return;
	head = &heads[heads[1].commit > heads[0].commit];
	size = (off_t)((head->last_page + 1) * head->free.page_size);
	if (data.st_size != size)
		(void)!ftruncate(fd, size);
	restore_reserve(reserve, reserve_for(in_use));
}

bool db_space_has_holes(const struct db_records *records)
{
	struct stat data;
	int fd;

	return !mdb_env_get_fd(records->env, &fd) && !fstat(fd, &data) &&
	       allocated(&data) < (uint64_t)data.st_size;
}

static void mark(void *is_free, uint64_t page)
{
	((bool *)is_free)[page] = true;
}

static int punch_runs(int fd, const bool *is_free, const struct db_file *file)
{
	const uint64_t pages = file->head.last_page + 1;
	const uint64_t page_size = db_page_size(file);

	for (uint64_t first = 0, end; first < pages; first = end + 1) {
		for (end = first; end < pages && is_free[end];)
			end++;
		if (end > first &&
		    fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			      (off_t)(first * page_size),
			      (off_t)((end - first) * page_size)))
			return errno;
	}
	return 0;
}

enum ctxprof_status db_space_punch(struct db_records *records, uint64_t before,
				   struct ctxprof_error *err)
{
	struct db_file *file = &records->file;
	bool *is_free = calloc(file->head.last_page + 1, sizeof(bool));
	enum ctxprof_status status;
	int fd;

	if (!is_free)
		return fail_nomem(err);
	status = db_each_free_page(file, before, mark, is_free, err);
	if (!status && (errno = mdb_env_get_fd(records->env, &fd)
					?: punch_runs(fd, is_free, file)))
		status = fail_errno(err, "%s: cannot give its free pages back",
				    records->path);
	free(is_free);
	return status;
}
