#include "store/merge.h"

#include "tests/unit/store/fixture.h"

TestSuite(merge, .init = fixture_open, .fini = fixture_remove);

static const char good[] = "FlatProfiles: [{Guid: 1, Counters: [1]}]";

/* An input is its text, or NULL if it cannot be read; key 0 is no id. */
struct item {
	const char *text;
	char key;
	enum merge_outcome outcome;
	struct item *meanwhile; /* merged by another merger during the load */
};

static void run(struct item *items, size_t count);

static enum ctxprof_status load(void *context, size_t index,
				struct merge_input *input,
				struct buffer *buffer,
				struct ctxprof_error *err)
{
	struct item *item = (struct item *)context + index;

	(void)buffer;
	input->name = "input";
	if (item->meanwhile)
		run(item->meanwhile, 1);
	item->meanwhile = NULL;
	if (!item->text)
		return fail(err, CTXPROF_IO, "unreadable");
	input->bytes = (struct bytes){ (const uint8_t *)item->text,
				       strlen(item->text) };
	if (item->key)
		id_derive(&input->id, &item->key, 1);
	return CTXPROF_OK;
}

static void report(void *context, size_t index,
		   const struct merge_receipt *receipt)
{
	((struct item *)context)[index].outcome = receipt->outcome;
}

static void run(struct item *items, size_t count)
{
	struct merger *merger = merger_new(fixture_db, 1);
	const struct merge_job job = { count, items, load, report };

	OK(merger_run(merger, &job, &fixture_err));
	merger_free(merger);
}

static void expect_entries(uint64_t entries)
{
	struct profile stored;

	OK(fixture_load(&stored, (struct db_period){ 0 }));
	cr_assert_eq(stored.cells.items[0], entries);
	cr_assert_eq(stored.stats.profiles, entries);
	profile_release(&stored);
}

Test(merge, identity_is_the_id_and_never_the_content)
{
	struct item items[] = {
		{ .text = good },
		{ .text = good },
		{ .text = "\1", .key = 'a' },
		{ .text = good, .key = 'a' },
		{ .text = good, .key = 'a' },
		{ .key = 'b' },
	};
	static const enum merge_outcome outcomes[] = {
		OUTCOME_MERGED, OUTCOME_MERGED,	   OUTCOME_REJECTED,
		OUTCOME_MERGED, OUTCOME_DUPLICATE, OUTCOME_DEFERRED,
	};

	run(items, ARRAY_LENGTH(items));
	for (size_t i = 0; i < ARRAY_LENGTH(items); i++)
		cr_assert_eq(items[i].outcome, outcomes[i], "input %zu", i);
	run(&items[3], 1);
	cr_assert_eq(items[3].outcome, OUTCOME_DUPLICATE);
	expect_entries(3);
}

Test(merge, two_writers_racing_for_one_id_count_it_once)
{
	struct item theirs = { .text = good, .key = 'a' };
	struct item ours[] = {
		{ .text = good, .key = 'a' },
		{ .text = good, .key = 'b', .meanwhile = &theirs },
	};

	run(ours, ARRAY_LENGTH(ours));
	cr_assert_eq(theirs.outcome, OUTCOME_MERGED);
	cr_assert_eq(ours[0].outcome, OUTCOME_DUPLICATE);
	cr_assert_eq(ours[1].outcome, OUTCOME_MERGED);
	expect_entries(2);
}
