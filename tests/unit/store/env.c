/* The store beside other processes, small maps, other versions and damage. */
#include "store/db/writer.h"
#include "tests/unit/store/fixture.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(env, .init = fixture_open, .fini = fixture_remove);

static struct profile all;

static void commit(unsigned seed, size_t nodes)
{
	struct profile one;

	fixture_profile(&one, seed, nodes, HOUR);
	OK(fixture_commit(&one));
	OK(profile_merge(&all, &one, 1, &fixture_err));
	profile_release(&one);
}

static size_t map_size(void)
{
	MDB_envinfo info;

	mdb_env_info(fixture_db->env, &info);
	return info.me_mapsize;
}

/* In another process, commits `profile`, or else dies holding a snapshot. */
static void elsewhere(const struct profile *profile)
{
	const pid_t child = fork();
	struct fixture_view open;
	int status;

	if (!child) {
		if (db_open(&fixture_db, fixture_path, DB_WRITE, &fixture_err))
			_exit(1);
		_exit(profile ? (int)fixture_commit(profile)
			      : (int)fixture_view_open(
					&open, (struct db_period){ 0 }, 0));
	}
	cr_assert_eq(waitpid(child, &status, 0), child);
	cr_assert_eq(status, 0);
}

Test(env, a_full_map_grows)
{
	cr_assert_eq(mdb_env_set_mapsize(fixture_db->env, 1 << 16), 0);
	commit(1, 10000);
	cr_assert_gt(map_size(), 1 << 19);
	fixture_expect(&all);
}

Test(env, what_another_writer_adds_is_adopted)
{
	struct profile theirs;

	commit(1, 100);
	cr_assert_eq(mdb_env_set_mapsize(fixture_db->env, 1 << 18), 0);
	fixture_profile(&theirs, 2, 10000, HOUR);
	elsewhere(&theirs);
	OK(profile_merge(&all, &theirs, 1, &fixture_err));
	fixture_expect(&all);
	commit(3, 100);
	fixture_expect(&all);
	profile_release(&theirs);
}

Test(env, a_dead_reader_does_not_make_the_file_grow)
{
	uint64_t size;

	for (int i = 0; i < 5; i++)
		commit(1, 500);
	elsewhere(NULL);
	size = db_env_file_size(fixture_db);
	for (int i = 0; i < 40; i++)
		commit(1, 500);
	cr_assert_lt(db_env_file_size(fixture_db), 2 * size);
}

static enum ctxprof_status fail_after_merging(struct db_txn *txn, void *profile,
					      struct ctxprof_error *err)
{
	OK(db_txn_merge(txn, profile, err));
	return fail(err, CTXPROF_IO, "on purpose");
}

Test(env, a_failed_transaction_leaves_no_trace)
{
	struct profile lost;

	commit(1, 300);
	fixture_profile(&lost, 2, 300, HOUR);
	cr_assert_eq(
		db_write(fixture_db, fail_after_merging, &lost, &fixture_err),
		CTXPROF_IO);
	commit(3, 300);
	fixture_expect(&all);
	profile_release(&lost);
}

static enum ctxprof_status raise_version(struct db_txn *txn, void *context,
					 struct ctxprof_error *err)
{
	(void)context, (void)err;
	txn->meta.version++;
	return CTXPROF_OK;
}

Test(env, a_newer_format_is_refused_by_name)
{
	OK(db_write(fixture_db, raise_version, NULL, &fixture_err));
	db_close(fixture_db);
	fixture_db = NULL;
	cr_assert(db_open(&fixture_db, fixture_path, DB_CREATE, &fixture_err));
	cr_assert(strstr(fixture_err.message, "format version 3"));
}

/* Flips a bit of the file at the place that `byte` has in the map. */
static void flip(const uint8_t *map, const uint8_t *byte, unsigned bit)
{
	const uint8_t flipped = (uint8_t)(*byte ^ 1 << bit % 8);
	int fd;

	mdb_env_get_fd(fixture_db->env, &fd);
	cr_assert_eq(pwrite(fd, &flipped, 1, byte - map), 1);
}

static void expect_right_or_damaged(void)
{
	struct profile stored;
	const enum ctxprof_status status =
		fixture_load(&stored, (struct db_period){ 0 });

	if (status)
		cr_assert_eq(status, CTXPROF_DAMAGED, "%s",
			     fixture_err.message);
	else
		cr_assert(fixture_same(&stored, &all) &&
			  stored.names.list.count == all.names.list.count);
	profile_release(&stored);
	cr_assert_eq(fixture_verify(), CTXPROF_DAMAGED);
}

static void damage_each(const uint8_t *map, struct bytes field, size_t stride)
{
	for (size_t i = 0; i < field.size; i += stride) {
		const uint8_t *byte = field.data + i;

		flip(map, byte, (unsigned)i);
		expect_right_or_damaged();
		flip(map, byte, (unsigned)i);
	}
}

Test(env, a_flipped_bit_in_any_key_or_value_is_never_a_wrong_count)
{
	struct db_records records;
	size_t damaged = 0;

	fixture_profile(&all, 5, 60, HOUR);
	array_each(function, &all.functions)
		cr_assert(
			names_set(&all.names, function->guid, span_of("name")));
	OK(fixture_commit(&all));
	OK(db_env_begin(fixture_db, MDB_RDONLY, &records, &fixture_err));
	for (int table = 0; table < DB_TABLES; table++) {
		struct db_cursor *cursor = &records.committed[table];
		struct db_entry entry;

		OK(db_cursor_seek(cursor, (struct bytes){ 0 }, &entry,
				  &fixture_err));
		for (; entry.key.data; damaged++) {
			damage_each(records.file.map, entry.key, 1);
			damage_each(records.file.map, entry.value, 13);
			OK(db_cursor_step(cursor, true, &entry, &fixture_err));
		}
	}
	db_env_abort(fixture_db, &records);
	cr_assert_gt(damaged, 6);
	fixture_expect(&all);
}
