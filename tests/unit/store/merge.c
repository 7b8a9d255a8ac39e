#include "store/merge.h"

#include "tests/unit/store/fixture.h"

TestSuite(merge, .init = fixture_open, .fini = fixture_remove);

static const char good[] = "FlatProfiles: [{Guid: 1, Counters: [1]}]";

/* An input is its text, or NULL if it cannot be read; key 0 is no id. */
struct item {
	const char *text;
	char key;
	enum ctxprof_outcome outcome;
	struct item *meanwhile; /* merged by another merger during the load */
};

static void run(struct item *items, size_t count);

static enum ctxprof_status load(void *context, size_t index,
				struct ctxprof_input *input,
				struct ctxprof_buffer *buffer,
				struct ctxprof_error *err)
{
	struct item *item = (struct item *)context + index;

	(void)buffer;
	input->name = "input";
	if (item->meanwhile)
		run(item->meanwhile, 1);
	item->meanwhile = NULL;
	if (!item->text)
		return ctxprof_fail(err, CTXPROF_IO, "unreadable");
	input->bytes = (struct ctxprof_bytes){ (const uint8_t *)item->text,
					       strlen(item->text) };
	if (item->key)
		ctxprof_id_derive(&input->id, &item->key, 1);
	return CTXPROF_OK;
}

static void settle(void *context, size_t index,
		   const struct ctxprof_receipt *receipt)
{
	((struct item *)context)[index].outcome = receipt->outcome;
}

static void run(struct item *items, size_t count)
{
	struct ctxprof_merger *merger = ctxprof_merger_new(fixture_db, 1);
	const struct ctxprof_job job = { count, items, load, settle };

	OK(ctxprof_merger_run(merger, &job, &fixture_err));
	ctxprof_merger_free(merger);
}

static void expect_entries(uint64_t entries)
{
	struct ctxprof_profile stored;

	OK(fixture_load(&stored, (struct ctxprof_period){ 0 }));
	cr_assert_eq(stored.cells.items[0], entries);
	cr_assert_eq(stored.stats.profiles, entries);
	ctxprof_profile_release(&stored);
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
	static const enum ctxprof_outcome outcomes[] = {
		CTXPROF_MERGED, CTXPROF_MERGED,	   CTXPROF_REJECTED,
		CTXPROF_MERGED, CTXPROF_DUPLICATE, CTXPROF_DEFERRED,
	};

	run(items, CTXPROF_LENGTH(items));
	for (size_t i = 0; i < CTXPROF_LENGTH(items); i++)
		cr_assert_eq(items[i].outcome, outcomes[i], "input %zu", i);
	run(&items[3], 1);
	cr_assert_eq(items[3].outcome, CTXPROF_DUPLICATE);
	expect_entries(3);
}

Test(merge, two_writers_racing_for_one_id_count_it_once)
{
	struct item theirs = { .text = good, .key = 'a' };
	struct item ours[] = {
		{ .text = good, .key = 'a' },
		{ .text = good, .key = 'b', .meanwhile = &theirs },
	};

	run(ours, CTXPROF_LENGTH(ours));
	cr_assert_eq(theirs.outcome, CTXPROF_MERGED);
	cr_assert_eq(ours[0].outcome, CTXPROF_DUPLICATE);
	cr_assert_eq(ours[1].outcome, CTXPROF_MERGED);
	expect_entries(2);
}
