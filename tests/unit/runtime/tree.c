#include "runtime/tree.h"

#include <criterion/criterion.h>

static struct rt_node *add(struct rt_tree *tree, struct rt_node *parent,
			   uint64_t key, uint32_t counters,
			   struct rt_node *target)
{
	const struct rt_node model = {
		.live = { .guid = key,
			  .counters = counters,
			  .callsites = target ? 0 : 2,
			  .kind = target   ? RAW_LINK_ANCESTOR
				  : parent ? RAW_CALL
					   : RAW_ROOT },
		.parent = parent,
		.edge = { key, target ? &target->edge : NULL,
			  parent ? rt_anchor_at(rt_node_slots(parent))
				 : rt_anchor_in(RT_ROOTS, 1),
			  0 },
	};
	struct rt_node *node = rt_tree_add(tree, &model);

	cr_assert_not_null(node);
	return node;
}

static uint64_t *counters_of(struct rt_node *node)
{
	return (uint64_t *)((char *)node + RAW_LIVE_NODE_SIZE);
}

static struct raw_trees dump(const struct rt_tree *tree)
{
	static struct rt_arena arena;
	const struct raw_memory memory = rt_arena_memory(&arena);
	struct raw_sum sum = { .memory = &memory };
	struct raw_live_scan scan = { .sum = &sum };
	struct raw_profile profile = { 0 };

	cr_assert(rt_tree_sum(tree, &scan));
	cr_assert(raw_sum_finish(&profile, &sum));
	cr_assert(raw_unpack(&profile, &memory));
	return profile.trees;
}

Test(tree, a_slot_leads_back_to_its_node_empty_or_not)
{
	struct rt_tree *tree = rt_tree_new();
	struct rt_node *root = add(tree, NULL, 1, 3, NULL);
	struct rt_node *child = add(tree, root, 2, 1, NULL);

	cr_assert_eq(rt_slot_owner(rt_node_slots(root)[1]), root);
	cr_assert_eq(rt_slot_owner(&child->edge), root);
	cr_assert_eq(rt_slot_owner(&add(tree, child, 1, 1, root)->edge), child);
	cr_assert_null(rt_slot_owner(&rt_no_edge));
}

static bool is_odd(const struct rt_node *node, const void *unused)
{
	(void)unused;
	return node->live.guid % 2;
}

Test(tree, every_target_of_a_slot_is_found_until_it_is_retired)
{
	struct rt_tree *tree = rt_tree_new();
	struct rt_node *root = add(tree, NULL, 0, 1, NULL);
	struct rt_edge **slot = rt_node_slots(root);

	for (uint64_t key = 1; key <= 5000; key++)
		add(tree, root, key, 1, NULL)->edge.count = key;
	rt_tree_change_keys(tree, RT_RETIRE, is_odd, NULL);
	for (uint64_t key = 1; key <= 5000; key++) {
		struct rt_edge *edge =
			rt_tree_find(tree, rt_anchor_at(slot), key);

		cr_assert_eq(edge ? edge->count : 0, key % 2 ? 0 : key);
	}
	cr_assert_null(rt_tree_find(tree, rt_anchor_at(slot + 1), 2));

	/* A retired edge keeps its counts, and its replacement adds to them. */
	add(tree, root, 1, 1, NULL)->edge.count = 10;
	cr_assert_eq(dump(tree).node_count, 5001);
	cr_assert_eq(dump(tree).counters[1], 11);
}

Test(tree, a_node_may_be_larger_than_a_block_and_links_count_entries)
{
	struct rt_tree *tree = rt_tree_new();
	struct rt_node *root = add(tree, NULL, 1, 1, NULL);
	struct rt_node *huge = add(tree, root, 2, 200000, NULL);
	struct raw_trees trees;

	counters_of(huge)[0] = 2;
	counters_of(huge)[199999] = 7;
	add(tree, huge, 2, 1, huge)->edge.count = 3;
	trees = dump(tree);
	cr_assert_eq(trees.counter_count, 200002);
	cr_assert_eq(trees.counters[1], 5);
	cr_assert_eq(trees.counters[200000], 7);
	cr_assert_eq(trees.counters[200001], 3);
}

Test(tree, a_restart_keeps_the_nodes_and_zeroes_their_counters)
{
	struct rt_tree *tree = rt_tree_new();
	struct rt_node *node = NULL;

	for (uint64_t key = 1; key <= 100; key++) {
		node = add(tree, node, key, 4, NULL);
		counters_of(node)[key % 4] = key;
	}
	rt_tree_restart(tree, tree->first_block, 0);
	cr_assert_eq(dump(tree).node_count, 0);
	add(tree, node, 101, 1, NULL)->edge.count = 1;
	cr_assert_eq(dump(tree).node_count, 101);
}
