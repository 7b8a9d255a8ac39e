/* Tapes of many runs, against the same nodes sorted in memory. */
#include "store/model/calls.h"
#include "store/model/walk.h"
#include "tests/unit/store/fixture.h"

#include <stdlib.h>

#define NODES 60000

TestSuite(tape, .init = fixture_open, .fini = fixture_remove);

static void expect_node(const struct walk *walk, const struct profile *sorted,
			size_t number)
{
	const struct node *ours = walk->node;
	const struct node *theirs = &sorted->nodes.items[number];
	const size_t parent =
		walk->depth ? walk_level(walk)[-1].number : NO_INDEX;

	if (number >= sorted->nodes.count || ours->kind != theirs->kind ||
	    ours->site != theirs->site || ours->target != theirs->target ||
	    parent != theirs->parent ||
	    walk->width != node_width(sorted, theirs) ||
	    memcmp(walk_cells(walk), node_cells(sorted, theirs),
		   walk->width * sizeof(uint64_t)) != 0)
		cr_assert_fail("node %zu differs", number);
}

/* Releases both. */
static void expect_same(struct tape *tape, struct profile *sorted)
{
	uint64_t *calls = profile_calls(sorted);
	size_t entered = 0, left = 0;
	struct walk walk;

	cr_assert_gt(tape->runs.count, 1);
	cr_assert_eq(tape->profile.functions.count, sorted->functions.count);
	for (size_t i = 0; i < sorted->functions.count; i++)
		cr_assert(function_same(&tape->profile.functions.items[i],
					&sorted->functions.items[i]));
	walk_start(&walk, tape, WALK_LEAVE | WALK_CALLS, 0);
	while (walk_next(&walk)) {
		const size_t number = walk_level(&walk)->number;

		expect_node(&walk, sorted, number);
		entered += !walk.leaving;
		left += walk.leaving;
		if (walk.leaving && (entered != sorted->ends[number] ||
				     walk_level(&walk)->calls != calls[number]))
			cr_assert_fail("node %zu ends wrongly", number);
	}
	OK(walk_end(&walk, true, &fixture_err));
	cr_assert_eq(entered, sorted->nodes.count);
	cr_assert_eq(left, entered);
	free(calls);
	tape_release(tape);
	profile_release(sorted);
}

/* Two builds and three hours, each of which adds nodes all over the trees. */
static void fill_store(void)
{
	for (unsigned i = 0; i < 3; i++) {
		struct profile profile;

		fixture_profile(&profile, i, NODES, clock_now() - i * HOUR);
		memcpy(profile.series.build, i < 2 ? "old" : "new", 4);
		array_each(node, &profile.nodes)
			if (node->kind == NODE_LINK_FLAT && node->site)
				node->kind = NODE_LINK_ANCESTOR;
		array_each(function, &profile.functions)
			function->shape += function->guid % 3 ? 2 : 0;
		OK(fixture_commit(&profile));
		profile_release(&profile);
	}
}

static void expect_selection(struct db_selection selection)
{
	struct profile sorted = { 0 };
	struct db_snapshot *snapshot;
	struct db_series_list series;
	struct tape tape = { 0 };
	struct db_view *view;

	OK(db_snapshot_open(&snapshot, fixture_db, &fixture_err));
	OK(db_snapshot_series(snapshot, NULL, &series, &fixture_err));
	selection.series = series.items;
	selection.count = series.count;
	OK(db_view_open(&view, snapshot, &selection, &fixture_err));
	OK(db_view_load_tape(view, 0, &tape, &fixture_err));
	OK(db_view_load_all(view, 0, &sorted, &fixture_err));
	db_view_close(view);
	db_snapshot_close(snapshot);
	free((void *)series.items);
	expect_same(&tape, &sorted);
}

Test(tape, a_view_gives_a_tape_what_it_gives_a_profile)
{
	fill_store();
	expect_selection((struct db_selection){ 0 });
	expect_selection((struct db_selection){ .half_life = HOUR });
	expect_selection((struct db_selection){ .module = 2 });
	expect_selection(
		(struct db_selection){ .period.until = clock_now() - HOUR });
}

/* Goes on below the node at `*depth`, or beside one of those above that. */
static bool add_random_node(struct tape *tape, unsigned *seed, uint32_t *depth,
			    unsigned climb_one_in)
{
	const uint64_t counts[] = { (unsigned)rand_r(seed), COUNT_MAX / 3 };
	const struct function function = { .guid = (unsigned)rand_r(seed) % 900,
					   .shape = (unsigned)rand_r(seed) % 2,
					   .counters = 2 };
	struct node node = { .site = (unsigned)rand_r(seed) % 3 };

	if (*depth && (unsigned)rand_r(seed) % climb_one_in == 0)
		*depth = 1 + (unsigned)rand_r(seed) % *depth;
	node.kind = *depth ? NODE_CALL : NODE_ROOT;
	node.parent = tape_held(tape, *depth - 1);
	node.target = profile_intern_function(&tape->profile, &function);
	if (rand_r(seed) % 100 == 0 &&
	    array_push(&tape->profile.functions, function))
		node.target = tape->profile.functions.count - 1;
	return tape_hold(tape, (*depth)++,
			 profile_append(&tape->profile, &node, counts, 2));
}

static void expect_tree(unsigned climb_one_in)
{
	struct tape tapes[] = { { .in_memory = false }, { .in_memory = true } };

	for (size_t i = 0; i < ARRAY_LENGTH(tapes); i++) {
		unsigned seed = 1;
		uint32_t depth = 0;
		bool fine = true;

		for (int node = 0; fine && node < 3 * NODES; node++)
			fine = add_random_node(&tapes[i], &seed, &depth,
					       climb_one_in);
		OK(tape_finish(&tapes[i], fine, &fixture_err));
	}
	expect_same(&tapes[0], &tapes[1].profile);
}

Test(tape, repeats_add_up_across_runs)
{
	expect_tree(1);
}

Test(tape, a_path_may_be_longer_than_a_batch)
{
	expect_tree(RAND_MAX);
}
