/* Lists of rows in runs, against a plain array. */
#include "store/db/runs.h"
#include "store/db/writer.h"
#include "tests/unit/store/fixture.h"

#include <stdlib.h>

TestSuite(lists, .init = fixture_open, .fini = fixture_remove);

enum {
	KEYS = 6000,
	LARGEST_PAYLOAD = 9000,
};

/* A row follows from its key and its version; 0 means that there is none. */
static uint32_t versions[KEYS];

struct change {
	bool payloads;
	unsigned seed;
	uint32_t first, end, step, removals; /* in 100 */
};

static struct db_list list_of(struct db_txn *txn, bool payloads)
{
	return (struct db_list){ &txn->records,
				 db_key_and32(db_key(DB_TABLE_HASHES), 7),
				 .keys = 2, .columns = 4,
				 .payloads = payloads };
}

/* The last key is the greatest that there can be. */
static struct db_row key_row(uint32_t key)
{
	if (key == KEYS - 1)
		return (struct db_row){ .columns = { UINT32_MAX, UINT32_MAX } };
	return (struct db_row){ .columns = { key / 100,
					     key % 100 * 40000000 } };
}

static struct db_row whole_row(uint32_t key, bool payloads)
{
	static uint8_t noise[LARGEST_PAYLOAD + 256];
	const uint64_t hash = hash_mix(key, versions[key]);
	struct db_row row = key_row(key);

	for (size_t i = 0; !noise[0] && i < sizeof(noise); i++)
		noise[sizeof(noise) - 1 - i] = (uint8_t)(hash_mix(i, 1) | 1);
	row.columns[2] = (uint32_t)(hash >> 32) >> key / 200 % 32;
	row.columns[3] = versions[key];
	if (payloads)
		row.payload = (struct bytes){
			noise + (hash >> 8 & 255),
			(hash >> 16) % (hash % 500 ? 90 : LARGEST_PAYLOAD)
		};
	return row;
}

static void expect_row(const struct db_row *row, bool found, uint32_t key,
		       bool payloads)
{
	const struct db_row expected = whole_row(key, payloads);

	cr_assert_eq(found, versions[key] != 0, "key %u", key);
	if (!found)
		return;
	cr_assert_arr_eq(row->columns, expected.columns, 4 * sizeof(uint32_t));
	cr_assert_eq(row->payload.size, expected.payload.size);
	if (expected.payload.size)
		cr_assert_arr_eq(row->payload.data, expected.payload.data,
				 expected.payload.size);
}

static enum ctxprof_status apply(struct db_txn *txn, void *context,
				 struct ctxprof_error *err)
{
	struct change *change = context;
	struct db_list_edit edit = { .list = list_of(txn, change->payloads) };

	for (uint32_t key = change->first; key < change->end;
	     key += 1 + (uint32_t)rand_r(&change->seed) % change->step) {
		uint32_t *version = versions + key % KEYS;
		struct db_row row = key_row(key);
		bool found, removed;

		OK(db_edit_take(&edit, &row, &found, err));
		expect_row(&row, found, key, change->payloads);
		removed = (uint32_t)rand_r(&change->seed) % 100 <
			  change->removals;
		*version = removed ? 0 : *version + 1;
		row = whole_row(key, change->payloads);
		if (!removed)
			OK(db_edit_put(&edit, &row, err));
	}
	return db_edit_end(&edit, CTXPROF_OK, err);
}

static enum ctxprof_status check(struct db_txn *txn, void *context,
				 struct ctxprof_error *err)
{
	const struct change *change = context;
	struct db_list_finder finder = { .list = list_of(txn,
							 change->payloads) };
	struct db_list_scan scan;

	db_list_scan(&scan, finder.list);
	scan.row = key_row(change->first);
	for (uint32_t key = change->first; key < KEYS; key++)
		if (versions[key])
			expect_row(&scan.row, db_list_next(&scan, err), key,
				   change->payloads);
	cr_assert(!db_list_next(&scan, err) && !scan.status);
	for (uint32_t i = 0; i < 600; i++) {
		const uint32_t key =
			i < 300 ? (change->first + i) % KEYS
				: (KEYS - 1) * (i - 299) % KEYS * 7 % KEYS;
		struct db_row row = key_row(key), same = row;
		bool found;

		OK(db_list_get(&finder.list, &row, &found, err));
		expect_row(&row, found, key, change->payloads);
		OK(db_list_find(&finder, &same, &found, err));
		expect_row(&same, found, key, change->payloads);
	}
	txn->discard = true;
	return CTXPROF_OK;
}

static void change_at_random(bool payloads)
{
	static const uint32_t steps[] = { 1, 3, 40, 900 };
	static const uint32_t removals[] = { 0, 0, 30, 95, 100 };

	for (unsigned round = 0, seed = 1; round < 60; round++) {
		const uint32_t first = (uint32_t)rand_r(&seed) % KEYS;
		struct change change = {
			payloads,
			round,
			round % 3 ? first : 0,
			round % 2 ? KEYS : first + (KEYS - first) / 3,
			steps[rand_r(&seed) % 4],
			removals[rand_r(&seed) % 5],
		};

		OK(db_write(fixture_db, apply, &change, &fixture_err));
		OK(db_write(fixture_db, check, &change, &fixture_err));
	}
}

Test(lists, hold_what_random_edits_leave)
{
	change_at_random(false);
}

Test(lists, hold_payloads_of_any_size)
{
	change_at_random(true);
}

/* A second's ids reach the store over the next minute, in small commits. */
static enum ctxprof_status remember(struct db_txn *txn, void *context,
				    struct ctxprof_error *err)
{
	uint32_t *count = context;

	for (const uint32_t end = *count + 500; *count < end; ++*count) {
		const uint64_t random = hash_mix(*count, 3);
		const struct db_id_record record = {
			.series = (uint32_t)(random % 5000),
			.hour = 500000,
			.epoch = 0x9e3779b9,
			.profiles = 1,
		};
		struct id id;

		id_new(&id);
		id_set_time(&id, 500000 * HOUR + *count * (5 * MILLISECOND) -
					 (random >> 20) % (60 * SECOND));
		TRY(db_txn_remember(txn, &id, 0, record, err));
	}
	return CTXPROF_OK;
}

Test(lists, an_id_takes_no_more_than_24_bytes)
{
	struct db_snapshot *snapshot;
	uint32_t count = 0;

	while (count < 100000)
		OK(db_write(fixture_db, remember, &count, &fixture_err));
	OK(db_snapshot_open(&snapshot, fixture_db, &fixture_err));
	cr_assert_eq(db_snapshot_info(snapshot)->remembered_ids, count);
	cr_assert_leq(db_snapshot_info(snapshot)->file_bytes, 24 * count, "%g",
		      (double)db_snapshot_info(snapshot)->file_bytes / count);
	db_snapshot_close(snapshot);
}
