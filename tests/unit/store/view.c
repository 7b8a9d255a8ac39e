/* What a view reads back, against the same sums worked out in memory. */
#include "tests/unit/store/fixture.h"

#include <stdio.h>

enum {
	MOST_NODES = 12 * 400
};

static struct ctxprof_profile all;
static struct fixture_view open;

/* Twelve profiles over three hours, two builds and two sets of labels. */
static void fill(void)
{
	fixture_open();
	for (unsigned i = 0; i < 12; i++) {
		struct ctxprof_profile one;

		fixture_profile(&one, i, 400, (1 + i % 3) * CTXPROF_HOUR);
		(void)sprintf(one.series.build, "%u", i % 2);
		(void)sprintf(one.series.labels, "half=%u", i / 6);
		OK(fixture_commit(&one));
		OK(ctxprof_profile_merge(&all, &one, 1, &fixture_err));
		ctxprof_profile_release(&one);
	}
	OK(ctxprof_profile_sort(&all, &fixture_err));
	OK(fixture_view_open(&open, (struct ctxprof_period){ 0 }, 0));
}

static void empty(void)
{
	fixture_view_close(&open);
	fixture_remove();
}

TestSuite(view, .init = fill, .fini = empty);

/* Asserts that `slice` is the nodes of `all` marked in `keep`, with paths. */
static void expect_slice(struct ctxprof_profile *slice, const bool *keep)
{
	struct ctxprof_profile expected = { 0 };
	uint32_t places[MOST_NODES] = { 0 };

	for (size_t i = all.nodes.count; i--;)
		if ((keep[i] || places[i]) &&
		    all.nodes.items[i].parent != CTXPROF_NONE)
			places[all.nodes.items[i].parent] = true;
	ctxprof_array_each(function, &all.functions)
		ctxprof_profile_intern_function(&expected, function);
	for (size_t i = 0; i < all.nodes.count; i++) {
		struct ctxprof_node node = all.nodes.items[i];

		if (node.parent != CTXPROF_NONE)
			node.parent = places[node.parent];
		if (keep[i])
			places[i] = ctxprof_profile_count(
				&expected, &node,
				ctxprof_node_cells(&all, &node));
		else if (places[i])
			places[i] =
				ctxprof_profile_intern_node(&expected, &node);
	}
	cr_assert_gt(expected.nodes.count, 0);
	cr_assert(fixture_same(slice, &expected), "%zu nodes for %zu",
		  slice->nodes.count, expected.nodes.count);
	ctxprof_profile_release(&expected);
	ctxprof_profile_release(slice);
}

Test(view, holds_the_sum_of_everything)
{
	fixture_expect(&all);
}

Test(view, a_period_selects_its_windows)
{
	const struct ctxprof_period second = { 2 * CTXPROF_HOUR + 5,
					       3 * CTXPROF_HOUR };
	struct ctxprof_profile expected = { 0 }, stored;

	for (unsigned i = 1; i < 12; i += 3) {
		fixture_profile(&stored, i, 400, 1);
		OK(ctxprof_profile_merge(&expected, &stored, 1, &fixture_err));
		ctxprof_profile_release(&stored);
	}
	OK(fixture_load(&stored, second));
	cr_assert(fixture_same(&stored, &expected));
	ctxprof_profile_release(&stored);
	ctxprof_profile_release(&expected);
}

Test(view, totals_and_lookups_add_up_each_shape)
{
	struct ctxprof_profile totals = { 0 };
	const struct ctxprof_total *found;
	size_t count;

	ctxprof_array_each(node, &all.nodes) {
		if (ctxprof_node_is_context(node))
			*node = (struct ctxprof_node){ node->target,
						       CTXPROF_NONE, 0,
						       CTXPROF_NODE_FLAT,
						       node->cell };
		else
			node->parent = CTXPROF_NONE;
	}
	OK(ctxprof_profile_sort(&all, &fixture_err));
	ctxprof_profile_truncate(&all, all.functions.count);
	OK(ctxprof_view_load_totals(open.view, 0, &totals, &fixture_err));
	cr_assert(fixture_same(&totals, &all));
	ctxprof_array_each(node, &all.nodes) {
		const struct ctxprof_function *function =
			ctxprof_node_function(&all, node);

		OK(ctxprof_view_lookup(open.view, function->guid, &found,
				       &count, &fixture_err));
		cr_assert_eq(count, function->guid == 7 ? 2 : 1);
		found += !ctxprof_function_same(&found->function, function);
		cr_assert_arr_eq(found->counters,
				 ctxprof_node_cells(&all, node),
				 function->counters * sizeof(uint64_t));
	}
	OK(ctxprof_view_lookup(open.view, 41, &found, &count, &fixture_err));
	cr_assert_eq(count, 0);
	ctxprof_profile_release(&totals);
}

Test(view, a_function_comes_with_its_paths_children_and_edges)
{
	for (uint64_t guid = 1; guid <= 40; guid += 3) {
		bool keep[MOST_NODES] = { false };
		struct ctxprof_profile slice = { 0 };

		for (uint32_t i = 0; i < all.nodes.count; i++) {
			if (ctxprof_node_guid(&all, &all.nodes.items[i]) !=
			    guid)
				continue;
			keep[i] = true;
			ctxprof_each_child(child, &all, i)
				keep[child] = true;
		}
		OK(ctxprof_view_load_function(open.view, guid,
					      CTXPROF_LOAD_CHILDREN |
						      CTXPROF_LOAD_EDGES,
					      &slice, &fixture_err));
		expect_slice(&slice, keep);
	}
}

static bool only_roots(void *context, const struct ctxprof_profile *profile,
		       uint32_t node, uint32_t depth)
{
	(void)context, (void)profile, (void)node;
	return depth == 0;
}

Test(view, a_cut_tree_has_the_weights_of_the_whole)
{
	bool keep[MOST_NODES] = { false };
	struct ctxprof_profile slice = { 0 };
	size_t next = 0;

	OK(ctxprof_profile_weigh(&all, &fixture_err));
	OK(ctxprof_view_load_tree(open.view, NULL, only_roots, NULL,
				  CTXPROF_LOAD_FLAT, &slice, &fixture_err));
	for (uint32_t i = 0; i < all.nodes.count; i++) {
		const uint32_t parent = all.nodes.items[i].parent;

		keep[i] = parent == CTXPROF_NONE ||
			  all.nodes.items[parent].parent == CTXPROF_NONE;
		if (keep[i])
			cr_assert_eq(slice.weights[next++], all.weights[i]);
	}
	expect_slice(&slice, keep);
}

Test(view, a_snapshot_does_not_see_later_commits)
{
	struct ctxprof_profile later, seen = { 0 };

	fixture_profile(&later, 99, 400, CTXPROF_HOUR);
	OK(fixture_commit(&later));
	OK(ctxprof_view_load_all(open.view, 0, &seen, &fixture_err));
	cr_assert(fixture_same(&seen, &all));
	ctxprof_profile_release(&later);
	ctxprof_profile_release(&seen);
}

Test(decay, older_windows_count_for_less, .init = fixture_open, .fini = empty)
{
	const struct ctxprof_total *total;
	size_t count;

	fixture_profile(&all, 1, 1, 0);
	all.cells.items[0] = 1000;
	for (uint64_t hour = 1; hour <= 3; hour++) {
		all.stats.last = hour * CTXPROF_HOUR;
		OK(fixture_commit(&all));
	}
	OK(fixture_view_open(&open, (struct ctxprof_period){ 0 },
			     CTXPROF_HOUR));
	OK(ctxprof_view_lookup(open.view, all.functions.items[0].guid, &total,
			       &count, &fixture_err));
	cr_assert_eq(total->counters[0], 1000 + 500 + 250);
}
