#include "store/db/txn.h"
#include "tests/unit/store/fixture.h"

#include <unistd.h>

TestSuite(upkeep, .init = fixture_open, .fini = fixture_remove);

static struct profile kept;
static struct db_removal removal;

/* Commits a profile from that many hours before today began. */
static void commit_aged(unsigned hours, bool keep)
{
	const uint64_t today = clock_now() / DAY * DAY;
	struct profile one;

	fixture_profile(&one, hours, 200, today - hours * HOUR);
	OK(fixture_commit(&one));
	if (keep)
		OK(profile_merge(&kept, &one, 1, &fixture_err));
	profile_release(&one);
}

static enum ctxprof_status prune(struct db_retention retention, bool dry_run)
{
	return db_prune(fixture_db, &retention, dry_run, &removal,
			&fixture_err);
}

Test(upkeep, retention_rebuilds_the_total_from_what_remains)
{
	const struct db_retention month = { .counts = 30 * DAY };

	commit_aged(40 * 24, false);
	commit_aged(35 * 24, false);
	commit_aged(20 * 24, true);
	commit_aged(1, true);
	for (int dry_run = 1; dry_run >= 0; dry_run--) {
		OK(prune(month, dry_run));
		cr_assert_eq(removal.windows, 2);
	}
	fixture_expect(&kept);
}

Test(upkeep, old_hours_become_days_that_late_profiles_join)
{
	for (unsigned hours = 10 * 24 - 2; hours <= 10 * 24 + 2; hours++)
		commit_aged(hours, true);
	commit_aged(1, true);
	OK(prune(db_default_retention, false));
	cr_assert_eq(removal.rolled_hours, 5);
	commit_aged(10 * 24 + 9, true);
	fixture_expect(&kept);
	OK(db_delete(fixture_db, NULL, (struct db_period){ 0 }, false, &removal,
		     &fixture_err));
	cr_assert_eq(removal.windows, 3);
	cr_assert_eq(removal.profiles, 7);
}

Test(upkeep, a_deleted_series_leaves_nothing_and_can_start_again)
{
	uint64_t records;

	commit_aged(1, false);
	OK(db_delete(fixture_db, NULL, (struct db_period){ 0 }, false, &removal,
		     &fixture_err));
	cr_assert_eq(removal.series, 1);
	OK(db_verify(fixture_db, NULL, NULL, &records, &fixture_err));
	cr_assert_eq(records, 1);
	commit_aged(2, true);
	fixture_expect(&kept);
}

Test(upkeep, deleting_the_unknown_build_spares_the_known)
{
	const struct series wanted = { .build = NO_BUILD };

	commit_aged(1, false);
	fixture_profile(&kept, 2, 200, DAY);
	strcpy(kept.series.build, "known");
	OK(fixture_commit(&kept));
	OK(db_delete(fixture_db, &wanted, (struct db_period){ 0 }, false,
		     &removal, &fixture_err));
	cr_assert_eq(removal.series, 1);
	fixture_expect(&kept);
}

static enum ctxprof_status remember(struct db_txn *txn, void *id,
				    struct ctxprof_error *err)
{
	return db_txn_remember(txn, id, 0, (struct db_id_record){ 0 }, err);
}

static enum ctxprof_status has_id(const struct id *id, bool *merged)
{
	struct db_snapshot *snapshot;
	struct db_id_record record;
	enum ctxprof_status status;

	OK(db_snapshot_open(&snapshot, fixture_db, &fixture_err));
	OK(db_snapshot_id(snapshot, id, &record, &fixture_err));
	*merged = record.merged;
	status = *merged ? CTXPROF_OK
			 : db_snapshot_check_age(snapshot, id, 0, &fixture_err);
	db_snapshot_close(snapshot);
	return status;
}

Test(upkeep, a_forgotten_id_is_stale_and_a_newer_one_is_not)
{
	struct id id;
	bool merged;

	id_new(&id);
	OK(db_write(fixture_db, remember, &id, &fixture_err));
	OK(prune(db_default_retention, false));
	OK(has_id(&id, &merged));
	cr_assert(merged);
	usleep(1100 * 1000); /* the time of a merge is kept in seconds */
	OK(prune((struct db_retention){ .ids = 1 }, false));
	cr_assert_eq(has_id(&id, &merged), CTXPROF_STALE);
	id_new(&id);
	OK(has_id(&id, &merged));
	cr_assert_not(merged);
}

Test(upkeep, compaction_waits_for_every_user_to_leave)
{
	commit_aged(1, true);
	cr_assert_eq(db_compact(fixture_path, &fixture_err), CTXPROF_BUSY);
	db_close(fixture_db);
	OK(db_compact(fixture_path, &fixture_err));
	OK(db_open(&fixture_db, fixture_path, DB_WRITE, &fixture_err));
	commit_aged(2, true);
	fixture_expect(&kept);
}
