/* Our cursors against LMDB's, and both beside damaged pages. */
#include "store/db/audit.h"
#include "store/db/writer.h"
#include "tests/unit/store/fixture.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

TestSuite(btree, .init = fixture_open, .fini = fixture_remove);

/* Enough for a tree of three levels. */
#define KEYS 3000

static unsigned seed = 1;
static struct db_records snapshot;

static uint32_t pick(uint64_t limit)
{
	return (uint32_t)((uint64_t)rand_r(&seed) % limit);
}

static struct db_key key_of(uint32_t number)
{
	const struct db_key key = db_key_and32(db_key(DB_TABLE_NAMES), number);

	return db_key_and64(db_key_and64(key, 0), 0);
}

struct change {
	uint32_t first, count;
	bool remove, discard;
};

static enum ctxprof_status apply(struct db_txn *txn, void *context,
				 struct ctxprof_error *err)
{
	static const char zeros[9000];
	const struct change *change = context;

	txn->discard = change->discard;
	for (uint32_t i = change->first; i < change->first + change->count;
	     i++) {
		const struct db_key key = key_of(i);
		const size_t size = i % 97 ? 100 + i % 300 : sizeof(zeros);
		struct bytes old;

		TRY(db_record_get(&txn->records, &key, &old, err));
		TRY(change->remove ? db_records_remove(&txn->records, &key, err)
				   : db_record_put(&txn->records, &key, zeros,
						   size, err));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status change(struct change change)
{
	return db_write(fixture_db, apply, &change, &fixture_err);
}

/* A write transaction reads through LMDB. */
static enum ctxprof_status compare(struct db_txn *txn, void *context,
				   struct ctxprof_error *err)
{
	struct db_scan ours = db_scan(&snapshot, db_key(DB_TABLE_NAMES));
	struct db_scan theirs = db_scan(&txn->records, db_key(DB_TABLE_NAMES));
	bool same = true;

	(void)context;
	txn->discard = true;
	while (db_scan_next(&theirs, err))
		same &= db_scan_next(&ours, err) &&
			!memcmp(&ours.key, &theirs.key, sizeof(ours.key)) &&
			ours.value.size == theirs.value.size;
	same &= !db_scan_next(&ours, err);
	for (int i = 0; i < 300; i++) {
		const struct db_key key = key_of(pick(KEYS + 100));

		TRY(db_record_get(&snapshot, &key, &ours.value, err));
		TRY(db_record_get(&txn->records, &key, &theirs.value, err));
		same &= ours.value.size == theirs.value.size;
	}
	cr_assert(same);
	return ours.status ?: theirs.status;
}

static enum ctxprof_status audit(void)
{
	struct db_audit audit = { .checksums = true };
	enum ctxprof_status status;

	status = db_env_begin(fixture_db, MDB_RDONLY, &snapshot, &fixture_err)
			 ?: db_audit(&audit, &snapshot, &fixture_err);
	db_env_abort(fixture_db, &snapshot);
	return status;
}

Test(btree, reads_what_lmdb_reads)
{
	OK(change((struct change){ .count = KEYS }));
	for (int round = 0; round < 30; round++) {
		const uint32_t first = pick(KEYS);

		OK(change((struct change){ first, pick(KEYS - first), pick(3),
					   false }));
		OK(db_env_begin(fixture_db, MDB_RDONLY, &snapshot,
				&fixture_err));
		OK(db_write(fixture_db, compare, NULL, &fixture_err));
		db_env_abort(fixture_db, &snapshot);
		OK(audit());
	}
}

Test(btree, a_snapshot_outlasts_the_commits_and_snapshots_after_it)
{
	struct db_audit old = { .checksums = true };
	struct db_records first, twin;

	OK(change((struct change){ .count = KEYS }));
	OK(db_env_begin(fixture_db, MDB_RDONLY, &first, &fixture_err));
	OK(db_env_begin(fixture_db, MDB_RDONLY, &twin, &fixture_err));
	db_env_abort(fixture_db, &twin);
	for (int round = 0; round < 6; round++) {
		OK(change(
			(struct change){ .count = KEYS, .remove = round % 2 }));
		OK(audit());
	}
	OK(db_audit(&old, &first, &fixture_err));
	cr_assert_gt(old.records, KEYS);
	db_env_abort(fixture_db, &first);
}

static void mark_free(void *is_free, uint64_t page)
{
	((bool *)is_free)[page] = true;
}

static void expect_verdict(enum ctxprof_status status)
{
	if (status && status != CTXPROF_DAMAGED)
		cr_assert_fail("%s", fixture_err.message);
}

/* Overwrites a page, or a few bytes where its header and offsets are. */
static void spoil(int fd, off_t page, size_t size, bool whole)
{
	const size_t start = whole ? 0 : pick(24), count = whole ? size : 2;
	const bool zero = whole && pick(2);
	uint8_t *bytes = malloc(count);

	for (size_t i = 0; bytes && i < count; i++)
		bytes[i] = zero ? 0 : (uint8_t)pick(256);
	cr_assert_eq(pwrite(fd, bytes, count, page + (off_t)start),
		     (ssize_t)count);
	free(bytes);
}

Test(btree, a_damaged_page_is_a_verdict_for_readers_and_writers)
{
	const int fd = openat(fixture_db->directory, "data.mdb", O_RDWR);
	uint8_t saved[32 << 10];
	uint64_t pages, size, refused = 0;
	bool *is_free;

	OK(change((struct change){ .count = KEYS }));
	for (uint32_t first = 0; first < KEYS; first += KEYS / 4)
		OK(change((struct change){ first, 40, true, false }));
	OK(db_env_begin(fixture_db, MDB_RDONLY, &snapshot, &fixture_err));
	cr_assert_geq(snapshot.committed[DB_TABLE_NAMES].tree.depth,
		      db_page_size(&snapshot.file) == 4096 ? 3 : 2);
	pages = snapshot.file.pages;
	size = db_page_size(&snapshot.file);
	is_free = calloc(pages, sizeof(*is_free));
	OK(db_each_free_page(&snapshot.file, UINT64_MAX, mark_free, is_free,
			     &fixture_err));
	db_env_abort(fixture_db, &snapshot);

	for (uint64_t i = 0; i < 2 * pages; i++) {
		const off_t offset = (off_t)(i / 2 * size);
		const bool whole = i % 2;
		enum ctxprof_status status;

		cr_assert_eq(pread(fd, saved, size, offset), (ssize_t)size);
		spoil(fd, offset, size, whole);
		status = audit();
		expect_verdict(status);
		if (whole && memcmp(saved, (uint8_t[64]){ 0 }, 64))
			cr_assert_eq(!status, is_free[i / 2], "page %d",
				     (int)i / 2);
		status = change(
			(struct change){ pick(KEYS), 600, pick(3), true });
		expect_verdict(status);
		refused += status != CTXPROF_OK;
		cr_assert_eq(pwrite(fd, saved, size, offset), (ssize_t)size);
	}
	cr_assert_gt(refused, pages / 10);
	OK(audit());
	free(is_free);
	close(fd);
}
