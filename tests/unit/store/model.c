#include "tests/unit/store/fixture.h"

Test(model, merging_does_not_depend_on_order_or_grouping)
{
	struct profile parts[6], forward = { 0 }, backward = { 0 },
				 half = { 0 };

	for (unsigned i = 0; i < 6; i++) {
		fixture_profile(&parts[i], i, 300, 1);
		OK(profile_merge(&forward, &parts[i], 2, &fixture_err));
	}
	for (int i = 6; i--;) {
		OK(profile_merge(&half, &parts[i], 1, &fixture_err));
		profile_release(&parts[i]);
	}
	OK(profile_merge(&backward, &half, 1, &fixture_err));
	cr_assert_not(fixture_same(&forward, &backward));
	OK(profile_merge(&backward, &half, 1, &fixture_err));
	cr_assert(fixture_same(&forward, &backward));
	profile_release(&forward);
	profile_release(&backward);
	profile_release(&half);
}

Test(model, sorting_joins_subtrees_that_have_become_equal)
{
	struct profile sorted, merged = { 0 };
	size_t before;

	fixture_profile(&sorted, 1, 2000, 1);
	before = sorted.nodes.count;
	array_each(node, &sorted.nodes)
		node->site = 0;
	OK(profile_merge(&merged, &sorted, 1, &fixture_err));
	cr_assert_lt(merged.nodes.count, before);
	cr_assert(fixture_same(&sorted, &merged));
	for (uint32_t i = 0; i < sorted.nodes.count; i++)
		each_child(child, &sorted, i)
			cr_assert_eq(sorted.nodes.items[child].parent, i);
	profile_release(&sorted);
	profile_release(&merged);
}

Test(model, a_shared_layout_merges_like_any_profile)
{
	struct profile one, fast = { 0 }, plain = { 0 };

	fixture_profile(&one, 2, 500, 1);
	OK(profile_merge(&plain, &one, 5, &fixture_err));
	one.layout = (struct profile_layout){ 1, one.nodes.count / 2 };
	OK(profile_merge(&fast, &one, 4, &fixture_err));
	OK(profile_merge(&fast, &one, 1, &fixture_err));
	cr_assert(fixture_same(&fast, &plain));
	profile_release(&one);
	profile_release(&fast);
	profile_release(&plain);
}

Test(model, a_sum_meets_more_layouts_than_it_remembers)
{
	struct profile fast = { 0 }, plain = { 0 };

	for (unsigned i = 0; i < 300; i++) {
		const unsigned program = 1 + i * i % (i < 100 ? 5 : 97);
		struct profile one;

		fixture_profile(&one, program, 30, 1);
		OK(profile_merge(&plain, &one, i + 1, &fixture_err));
		one.layout =
			(struct profile_layout){ program, one.nodes.count / 2 };
		OK(profile_merge(&fast, &one, i + 1, &fixture_err));
		if (i == 50)
			OK(profile_sort(&fast, &fixture_err));
		profile_release(&one);
	}
	cr_assert(fixture_same(&fast, &plain));
	profile_release(&fast);
	profile_release(&plain);
}

/* Two workers begin with one program, and each then meets another. */
Test(model, sums_that_outgrew_one_layout_keep_their_own_functions)
{
	struct profile first, sums[2] = { 0 }, plain = { 0 };

	fixture_profile(&first, 1, 3, 1);
	OK(profile_merge(&plain, &first, 2, &fixture_err));
	first.layout = (struct profile_layout){ 1, first.nodes.count };
	for (unsigned i = 0; i < 2; i++) {
		struct profile other;

		fixture_profile(&other, 2 + i, 3, 1);
		array_each(function, &other.functions)
			function->guid += 100 * (i + 1);
		OK(profile_merge(&sums[i], &first, 1, &fixture_err));
		OK(profile_merge(&sums[i], &other, 1, &fixture_err));
		OK(profile_merge(&plain, &other, 1, &fixture_err));
		profile_release(&other);
	}
	OK(profile_merge(&sums[0], &sums[1], 1, &fixture_err));
	cr_assert(fixture_same(&sums[0], &plain));
	profile_release(&first);
	profile_release(&sums[0]);
	profile_release(&sums[1]);
	profile_release(&plain);
}

Test(model, sums_stop_at_the_ceiling_and_say_so)
{
	struct profile one, sum = { 0 };

	fixture_profile(&one, 3, 1, 1);
	one.cells.items[0] = UINT64_C(1) << 63;
	OK(profile_merge(&sum, &one, 1, &fixture_err));
	cr_assert_not(sum.stats.saturated);
	OK(profile_merge(&sum, &one, 1, &fixture_err));
	cr_assert(sum.stats.saturated);
	cr_assert_eq(sum.cells.items[0], COUNT_MAX);
	profile_release(&one);
	profile_release(&sum);
}

Test(model, the_name_that_hashes_to_the_guid_wins_in_any_order)
{
	const struct span texts[] = { span_of("f"), span_of("z.c;f") };
	const uint64_t guid = guid_of(texts[1]);

	for (int first = 0; first < 2; first++) {
		struct names names = { 0 };

		cr_assert(names_set(&names, guid, texts[first]));
		cr_assert(names_set(&names, guid, texts[!first]));
		cr_assert_str_eq(names_get(&names, guid).text, "z.c;f");
		names_release(&names);
	}
}
