#include "runtime/activation.h"

#include "runtime/peers.h"

struct rt_node *rt_activation_root(const struct rt_tree *tree,
				   const struct rt_call *call)
{
	size_t depth = rt_activation_depth(tree, call->frame);
	const struct rt_activation *top;
	const struct rt_node *last;

	if (!depth)
		return NULL;
	depth = depth < RT_ACTIVATIONS ? depth : RT_ACTIVATIONS;
	top = &tree->activations[depth - 1];
	if (top->local != call->local)
		return top->root;

	/* The context that last published a call is the best evidence. */
	last = rt_slot_owner(load_relaxed(call->local->slot[0]));
	if (!last || rt_is_spilled(last))
		return top->root;
	while (last->root && depth--)
		if (tree->activations[depth].root == last->root)
			return last->root;
	return last->root ? top->root : NULL;
}

void rt_activation_begin(struct rt_tree *tree, struct rt_node *root,
			 const struct rt_call *call)
{
	const size_t depth = rt_activation_depth(tree, call->frame);

	tree->depth = depth + 1;
	if (depth < RT_ACTIVATIONS)
		tree->activations[depth] =
			(struct rt_activation){ root, call->frame, call->local,
						rt_local.weight };
	store_relaxed(&call->local->slot[0], &rt_no_slot);
	if (call->report_release && !load_relaxed(call->report_release))
		store_relaxed(call->report_release, true);
}

void rt_activation_leave(uint64_t key)
{
	struct rt_tree *tree = rt_local.tree;
	size_t depth = tree ? tree->depth : 0;

	if (depth > RT_ACTIVATIONS) {
		tree->depth = depth - 1;
		return;
	}
	while (depth--) {
		const struct rt_node *root = tree->activations[depth].root;

		if (root && rt_node_key(root) == key) {
			tree->depth = depth;
			return;
		}
	}
}

void rt_activation_unwind(uintptr_t frame)
{
	struct rt_tree *tree = rt_local.tree;
	const size_t depth = tree ? rt_activation_depth(tree, frame) : 0;

	if (!tree || depth == tree->depth)
		return;
	tree->depth = depth;
	if (rt_local.weight != tree->activations[depth].outer_weight)
		rt_peers_set_weight(tree,
				    tree->activations[depth].outer_weight);
}

void rt_activation_resume(uintptr_t frame, uint32_t weight)
{
	struct rt_tree *tree = rt_local.tree;

	if (!tree)
		return;
	tree->depth -= tree->depth > RT_ACTIVATIONS;
	tree->depth = rt_activation_depth(tree, frame);
	rt_peers_set_weight(tree, weight);
}
