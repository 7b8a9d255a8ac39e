/* The two stored forms of counts, and totals that leave out the open window. */
#include "store/db/frame.h"
#include "tests/unit/store/fixture.h"

#include <stdlib.h>

TestSuite(counts, .init = fixture_open, .fini = fixture_remove);

enum {
	CELLS = DB_FRAME_CHUNKS * DB_CHUNK_CELLS
};

/* Of any width and density, with repeats and with zeros that are stored. */
static void draw(struct db_vector *vector, uint64_t seed)
{
	uint64_t count = 0;

	for (uint32_t cell = 0; cell < CELLS; cell++) {
		const uint64_t word = hash_mix(cell / 64, seed);
		const uint64_t random = hash_mix(cell, seed + 100);

		if (random >> 8 & 3)
			count = hash_mix(random, 1) >> (word >> 8) % 64;
		if (random % (UINT64_C(1) << word % 9) == 0)
			cr_assert(db_vector_count(vector, cell, count));
	}
}

static void expect_same(const struct db_vector *a, const struct db_vector *b)
{
	cr_assert_eq(a->used, b->used);
	for (size_t i = 0; i < a->chunks.count; i++)
		if (a->chunks.items[i])
			cr_assert_arr_eq(a->chunks.items[i],
					 db_vector_chunk(b, i),
					 sizeof(struct db_chunk));
}

static void expect_cells(const struct db_packed *packed,
			 const struct db_chunk *chunk)
{
	for (uint32_t cell = 0; cell < DB_CHUNK_CELLS; cell++) {
		uint64_t counts[64];

		cr_assert_eq(db_word_read(db_packed_word(packed, cell / 64),
					  cell % 64, 64 - cell % 64, counts),
			     chunk->stored[cell / 64] >> cell % 64 & 1);
		cr_assert_arr_eq(counts, chunk->cells + cell,
				 (64 - cell % 64) * sizeof(*counts));
	}
}

Test(counts, a_packed_sum_reads_as_the_sum)
{
	for (uint64_t seed = 0; seed < 12; seed += 2) {
		struct db_vector a = { 0 }, b = { 0 }, both = { 0 };
		bool wide = false, saturated = false;

		draw(&a, seed), draw(&both, seed);
		draw(&b, seed + 1), draw(&both, seed + 1);
		for (size_t i = 0; i < DB_FRAME_CHUNKS; i++) {
			uint8_t bytes[2][DB_PACKED_MAX] = { 0 };
			struct db_packed packed = db_packed_empty;
			struct db_chunk added = { 0 };
			struct bytes last = { 0 };

			for (int turn = 0; turn < 2; turn++) {
				last.data = bytes[turn];
				last.size = db_chunk_pack(
					db_vector_intern(turn ? &b : &a, i),
					&packed, bytes[turn], &wide,
					&saturated);
				cr_assert(db_packed_open(&packed, last));
			}
			expect_cells(&packed, both.chunks.items[i]);
			db_chunk_add(&added, &packed, 1);
			cr_assert_arr_eq(&added, both.chunks.items[i],
					 sizeof(added));
			last.size--;
			cr_assert_not(db_packed_open(&packed, last));
		}
		cr_assert(wide && saturated == both.saturated);
		db_vector_release(&a);
		db_vector_release(&b);
		db_vector_release(&both);
	}
}

Test(counts, a_frame_reads_whole_or_chunk_by_chunk)
{
	struct db_codec codec = { 0 };

	for (uint64_t seed = 0; seed < 20; seed++) {
		struct db_vector drawn = { 0 }, whole = { 0 }, parts = { 0 };
		struct buffer frame = { 0 };

		draw(&drawn, seed);
		db_vector_drop(&drawn, (struct db_chunk_range){
					       (uint32_t)seed % 8, 9 });
		db_frame_compress(&codec, &drawn, 0, &frame);
		OK(db_frame_add(&codec, buffer_bytes(&frame), 0, DB_ALL_CHUNKS,
				1, &whole));
		for (uint32_t i = 0; i < DB_FRAME_CHUNKS; i++)
			OK(db_frame_add(&codec, buffer_bytes(&frame), 0,
					(struct db_chunk_range){ i, i + 1 }, 1,
					&parts));
		expect_same(&drawn, &whole);
		expect_same(&drawn, &parts);
		frame.size--;
		cr_assert_eq(db_frame_add(&codec, buffer_bytes(&frame), 0,
					  DB_ALL_CHUNKS, 1, &whole),
			     CTXPROF_DAMAGED);
		buffer_release(&frame);
		db_vector_release(&drawn);
		db_vector_release(&whole);
		db_vector_release(&parts);
	}
	db_codec_release(&codec);
}

static struct db_sum total_sum(void)
{
	struct db_snapshot *snapshot;
	struct db_series_list list;
	struct db_sum total;

	OK(db_snapshot_open(&snapshot, fixture_db, &fixture_err));
	OK(db_snapshot_series(snapshot, NULL, &list, &fixture_err));
	total = list.items[0]->total;
	free((void *)list.items);
	db_snapshot_close(snapshot);
	return total;
}

static void expect_total(struct profile *all)
{
	uint64_t contexts = 0;

	fixture_expect(all);
	array_each(node, &all->nodes)
		contexts += node_is_context(node);
	cr_assert_eq(total_sum().contexts, contexts);
}

Test(counts, a_total_is_right_whatever_the_order_of_the_hours)
{
	static const unsigned hours[] = { 5, 5, 3, 6, 5, 6, 30, 1, 30, 29 };
	const uint64_t start = day_of(clock_now()).start - 20 * DAY;
	struct profile all = { 0 }, next;
	struct db_removal removal;

	for (unsigned i = 0; i < 2 * ARRAY_LENGTH(hours); i++) {
		fixture_profile(&next, i, 80,
				start + hours[i % ARRAY_LENGTH(hours)] * HOUR);
		OK(fixture_commit(&next));
		OK(profile_merge(&all, &next, 1, &fixture_err));
		profile_release(&next);
		if (i + 1 == ARRAY_LENGTH(hours)) {
			OK(db_prune(fixture_db, &db_default_retention, false,
				    &removal, &fixture_err));
			cr_assert_eq(removal.rolled_hours, 6);
		}
		expect_total(&all);
	}
	profile_release(&all);
}

Test(counts, a_total_says_when_two_windows_together_saturate_it)
{
	for (unsigned hour = 1; hour <= 3; hour++) {
		struct profile profile;

		fixture_profile(&profile, 1, 1, hour * HOUR);
		profile.cells.items[0] = UINT64_C(3) << 61;
		OK(fixture_commit(&profile));
		profile_release(&profile);
		cr_assert_eq(total_sum().stats.saturated, hour == 3);
	}
	OK(fixture_verify());
}
