/* What a view reads back, against the same sums worked out in memory. */
#include "tests/unit/store/fixture.h"

#include <stdio.h>

enum {
	MOST_NODES = 12 * 400
};

static struct profile all;
static struct fixture_view open;

/* Twelve profiles over three hours, two builds and two sets of labels. */
static void fill(void)
{
	fixture_open();
	for (unsigned i = 0; i < 12; i++) {
		struct profile one;

		fixture_profile(&one, i, 400, (1 + i % 3) * HOUR);
		(void)sprintf(one.series.build, "%u", i % 2);
		(void)sprintf(one.series.labels, "half=%u", i / 6);
		OK(fixture_commit(&one));
		OK(profile_merge(&all, &one, 1, &fixture_err));
		profile_release(&one);
	}
	OK(profile_sort(&all, &fixture_err));
	OK(fixture_view_open(&open, (struct db_period){ 0 }, 0));
}

static void empty(void)
{
	fixture_view_close(&open);
	fixture_remove();
}

TestSuite(view, .init = fill, .fini = empty);

/* Asserts that `slice` is the nodes of `all` marked in `keep`, with paths. */
static void expect_slice(struct profile *slice, const bool *keep)
{
	struct profile expected = { 0 };
	uint32_t places[MOST_NODES] = { 0 };

	for (size_t i = all.nodes.count; i--;)
		if ((keep[i] || places[i]) &&
		    all.nodes.items[i].parent != NO_INDEX)
			places[all.nodes.items[i].parent] = true;
	array_each(function, &all.functions)
		profile_intern_function(&expected, function);
	for (size_t i = 0; i < all.nodes.count; i++) {
		struct node node = all.nodes.items[i];

		if (node.parent != NO_INDEX)
			node.parent = places[node.parent];
		if (keep[i])
			places[i] = profile_count(&expected, &node,
						  node_cells(&all, &node));
		else if (places[i])
			places[i] = profile_intern_node(&expected, &node);
	}
	cr_assert_gt(expected.nodes.count, 0);
	cr_assert(fixture_same(slice, &expected), "%zu nodes for %zu",
		  slice->nodes.count, expected.nodes.count);
	profile_release(&expected);
	profile_release(slice);
}

Test(view, holds_the_sum_of_everything)
{
	fixture_expect(&all);
}

Test(view, a_period_selects_its_windows)
{
	const struct db_period second = { .since = 2 * HOUR + 5,
					  .until = 3 * HOUR };
	struct profile expected = { 0 }, stored;

	for (unsigned i = 1; i < 12; i += 3) {
		fixture_profile(&stored, i, 400, 1);
		OK(profile_merge(&expected, &stored, 1, &fixture_err));
		profile_release(&stored);
	}
	OK(fixture_load(&stored, second));
	cr_assert(fixture_same(&stored, &expected));
	profile_release(&stored);
	profile_release(&expected);
}

Test(view, totals_and_lookups_add_up_each_shape)
{
	struct profile totals = { 0 };
	const struct db_total *found;
	size_t count;

	array_each(node, &all.nodes) {
		if (node_is_context(node))
			*node = (struct node){ node->target, NO_INDEX, 0,
					       NODE_FLAT, node->cell };
		else
			node->parent = NO_INDEX;
	}
	OK(profile_sort(&all, &fixture_err));
	profile_truncate(&all, all.functions.count);
	OK(db_view_load_totals(open.view, 0, &totals, &fixture_err));
	cr_assert(fixture_same(&totals, &all));
	array_each(node, &all.nodes) {
		const struct function *function = node_function(&all, node);

		OK(db_view_lookup(open.view, function->guid, &found, &count,
				  &fixture_err));
		cr_assert_eq(count, function->guid == 7 ? 2 : 1);
		found += !function_same(&found->function, function);
		cr_assert_arr_eq(found->counters, node_cells(&all, node),
				 function->counters * sizeof(uint64_t));
	}
	OK(db_view_lookup(open.view, 41, &found, &count, &fixture_err));
	cr_assert_eq(count, 0);
	profile_release(&totals);
}

Test(view, a_function_comes_with_its_paths_children_and_edges)
{
	for (uint64_t guid = 1; guid <= 40; guid += 3) {
		bool keep[MOST_NODES] = { false };
		struct profile slice = { 0 };

		for (uint32_t i = 0; i < all.nodes.count; i++) {
			if (node_guid(&all, &all.nodes.items[i]) != guid)
				continue;
			keep[i] = true;
			each_child(child, &all, i)
				keep[child] = true;
		}
		OK(db_view_load_function(open.view, guid,
					 DB_LOAD_CHILDREN | DB_LOAD_EDGES,
					 &slice, &fixture_err));
		expect_slice(&slice, keep);
	}
}

static bool only_roots(void *context, const struct profile *profile,
		       uint32_t node, uint32_t depth)
{
	(void)context, (void)profile, (void)node;
	return depth == 0;
}

Test(view, a_cut_tree_has_the_weights_of_the_whole)
{
	bool keep[MOST_NODES] = { false };
	struct profile slice = { 0 };
	size_t next = 0;

	fixture_weigh(&all);
	OK(db_view_load_tree(open.view, NULL, only_roots, NULL, DB_LOAD_FLAT,
			     &slice, &fixture_err));
	for (uint32_t i = 0; i < all.nodes.count; i++) {
		const uint32_t parent = all.nodes.items[i].parent;

		keep[i] = parent == NO_INDEX ||
			  all.nodes.items[parent].parent == NO_INDEX;
		if (keep[i])
			cr_assert_eq(slice.weights[next++], all.weights[i]);
	}
	expect_slice(&slice, keep);
}

Test(view, a_snapshot_does_not_see_later_commits)
{
	struct profile later, seen = { 0 };

	fixture_profile(&later, 99, 400, HOUR);
	OK(fixture_commit(&later));
	OK(db_view_load_all(open.view, 0, &seen, &fixture_err));
	cr_assert(fixture_same(&seen, &all));
	profile_release(&later);
	profile_release(&seen);
}

Test(decay, older_windows_count_for_less, .init = fixture_open, .fini = empty)
{
	const struct db_total *total;
	size_t count;

	fixture_profile(&all, 1, 1, 0);
	all.cells.items[0] = 1000;
	for (uint64_t hour = 1; hour <= 3; hour++) {
		all.stats.last = hour * HOUR;
		OK(fixture_commit(&all));
	}
	OK(fixture_view_open(&open, (struct db_period){ 0 }, HOUR));
	OK(db_view_lookup(open.view, all.functions.items[0].guid, &total,
			  &count, &fixture_err));
	cr_assert_eq(total->counters[0], 1000 + 500 + 250);
}
