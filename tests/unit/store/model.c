#include "tests/unit/store/fixture.h"

Test(model, merging_does_not_depend_on_order_or_grouping)
{
	struct ctxprof_profile parts[6], forward = { 0 }, backward = { 0 },
					 half = { 0 };

	for (unsigned i = 0; i < 6; i++) {
		fixture_profile(&parts[i], i, 300, 1);
		OK(ctxprof_profile_merge(&forward, &parts[i], 2, &fixture_err));
	}
	for (int i = 6; i--;) {
		OK(ctxprof_profile_merge(&half, &parts[i], 1, &fixture_err));
		ctxprof_profile_release(&parts[i]);
	}
	OK(ctxprof_profile_merge(&backward, &half, 1, &fixture_err));
	cr_assert_not(fixture_same(&forward, &backward));
	OK(ctxprof_profile_merge(&backward, &half, 1, &fixture_err));
	cr_assert(fixture_same(&forward, &backward));
	ctxprof_profile_release(&forward);
	ctxprof_profile_release(&backward);
	ctxprof_profile_release(&half);
}

Test(model, sorting_joins_subtrees_that_have_become_equal)
{
	struct ctxprof_profile sorted, merged = { 0 };
	size_t before;

	fixture_profile(&sorted, 1, 2000, 1);
	before = sorted.nodes.count;
	ctxprof_array_each(node, &sorted.nodes)
		node->site = 0;
	OK(ctxprof_profile_merge(&merged, &sorted, 1, &fixture_err));
	cr_assert_lt(merged.nodes.count, before);
	cr_assert(fixture_same(&sorted, &merged));
	for (uint32_t i = 0; i < sorted.nodes.count; i++)
		ctxprof_each_child(child, &sorted, i)
			cr_assert_eq(sorted.nodes.items[child].parent, i);
	ctxprof_profile_release(&sorted);
	ctxprof_profile_release(&merged);
}

Test(model, a_shared_layout_merges_like_any_profile)
{
	struct ctxprof_profile one, fast = { 0 }, plain = { 0 };

	fixture_profile(&one, 2, 500, 1);
	OK(ctxprof_profile_merge(&plain, &one, 5, &fixture_err));
	one.layout = 1;
	one.layout_nodes = one.nodes.count / 2;
	OK(ctxprof_profile_merge(&fast, &one, 4, &fixture_err));
	OK(ctxprof_profile_merge(&fast, &one, 1, &fixture_err));
	cr_assert_eq(fast.layout, 1);
	cr_assert(fixture_same(&fast, &plain));
	ctxprof_profile_release(&one);
	ctxprof_profile_release(&fast);
	ctxprof_profile_release(&plain);
}

/* Two workers begin with one program, and each then meets another. */
Test(model, sums_that_outgrew_one_layout_keep_their_own_functions)
{
	struct ctxprof_profile first, sums[2] = { 0 }, plain = { 0 };

	fixture_profile(&first, 1, 3, 1);
	OK(ctxprof_profile_merge(&plain, &first, 2, &fixture_err));
	first.layout = 1;
	first.layout_nodes = first.nodes.count;
	for (unsigned i = 0; i < 2; i++) {
		struct ctxprof_profile other;

		fixture_profile(&other, 2 + i, 3, 1);
		ctxprof_array_each(function, &other.functions)
			function->guid += 100 * (i + 1);
		OK(ctxprof_profile_merge(&sums[i], &first, 1, &fixture_err));
		OK(ctxprof_profile_merge(&sums[i], &other, 1, &fixture_err));
		OK(ctxprof_profile_merge(&plain, &other, 1, &fixture_err));
		ctxprof_profile_release(&other);
	}
	OK(ctxprof_profile_merge(&sums[0], &sums[1], 1, &fixture_err));
	cr_assert(fixture_same(&sums[0], &plain));
	ctxprof_profile_release(&first);
	ctxprof_profile_release(&sums[0]);
	ctxprof_profile_release(&sums[1]);
	ctxprof_profile_release(&plain);
}

Test(model, sums_stop_at_the_ceiling_and_say_so)
{
	struct ctxprof_profile one, sum = { 0 };

	fixture_profile(&one, 3, 1, 1);
	one.cells.items[0] = UINT64_C(1) << 63;
	OK(ctxprof_profile_merge(&sum, &one, 1, &fixture_err));
	cr_assert_not(sum.stats.saturated);
	OK(ctxprof_profile_merge(&sum, &one, 1, &fixture_err));
	cr_assert(sum.stats.saturated);
	cr_assert_eq(sum.cells.items[0], CTXPROF_COUNT_MAX);
	ctxprof_profile_release(&one);
	ctxprof_profile_release(&sum);
}

Test(model, the_name_that_hashes_to_the_guid_wins_in_any_order)
{
	const struct ctxprof_span texts[] = { ctxprof_span_of("f"),
					      ctxprof_span_of("z.c;f") };
	const uint64_t guid = ctxprof_guid(texts[1]);

	for (int first = 0; first < 2; first++) {
		struct ctxprof_names names = { 0 };

		cr_assert(ctxprof_names_set(&names, guid, texts[first]));
		cr_assert(ctxprof_names_set(&names, guid, texts[!first]));
		cr_assert_str_eq(ctxprof_names_get(&names, guid).text, "z.c;f");
		ctxprof_names_release(&names);
	}
}
