#include "runtime/enter.h"

#include <errno.h>

#include "runtime/detect.h"
#include "runtime/grow.h"

/*
 * A module that this thread has run. A caller publishes its slot in its own
 * module, so a callee in another one has to look there.
 */
struct rt_peer {
	struct rt_local *local;
	const struct rt_module *module;
	uint64_t loading;
};

static bool is_loaded(const struct rt_peer *peer)
{
	return load_relaxed(&peer->module->loading) == peer->loading;
}

static void add_peer(struct rt_tree *tree, const struct rt_call *call)
{
	uint64_t loading = load_relaxed(&call->module->loading);
	uint32_t i = 0;

	while (i < tree->peer_count && tree->peers[i].module != call->module)
		i++;
	if (i == tree->peer_capacity) {
		struct rt_peer *peers =
			rt_allocate((2 * i + 2) * sizeof(*peers));

		if (!peers)
			return;
		for (uint32_t old = 0; old < i; old++)
			peers[old] = tree->peers[old];
		tree->peers = peers;
		tree->peer_capacity = 2 * i + 2;
	}
	/* Exit unloads modules, whose code may still run. */
	tree->peers[i] = (struct rt_peer){ call->local, call->module,
					   loading ?: UINT64_MAX };
	if (i == tree->peer_count)
		tree->peer_count++;
	call->local->lease = tree->lease;
}

/* The thread's first call in this module, or with this tree. */
static __attribute__((noinline)) struct rt_tree *
join(const struct rt_call *call)
{
	int error = errno;
	struct rt_tree *tree = rt_thread_borrow();

	if (tree) {
		add_peer(tree, call);
		rt_thread_return(tree);
	}
	errno = error;
	return tree;
}

static struct rt_edge **claim_from(struct rt_local *local, const void *address)
{
	struct rt_edge **slot = load_relaxed(&local->slot[0]);

	if (load_relaxed(&local->expected[0]) != address)
		return NULL;
	store_relaxed(&local->expected[0], NULL);
	return slot;
}

/* The slot that a caller published for this call, if one did. */
static struct rt_edge **claim(struct rt_tree *tree, const struct rt_call *call)
{
	struct rt_edge **slot = claim_from(call->local, call->address);
	uint32_t count = tree->peer_count, i = tree->last_peer;

	if (slot || count < 2)
		return slot;
	for (uint32_t left = count; left--; i++) {
		const struct rt_peer *peer;

		i = i < count ? i : 0;
		peer = &tree->peers[i];
		if (is_loaded(peer) &&
		    (slot = claim_from(peer->local, call->address))) {
			tree->last_peer = i;
			break;
		}
	}
	return slot;
}

/*
 * Roots are left by longjmp() and exceptions with no word to us, so what
 * follows is a good guess. It only decides whether an entry with no known
 * callsite is filed under a root; no count depends on it.
 */

/* How many of the roots that were entered lie above `frame` on the stack. */
static size_t depth_above(const struct rt_tree *tree, uintptr_t frame)
{
	size_t depth = tree->depth;
	size_t known = depth < RT_ACTIVATIONS ? depth : RT_ACTIVATIONS;

	while (known && tree->activations[known - 1].frame <= frame)
		depth = --known;
	return depth;
}

static struct rt_node *current_root(const struct rt_tree *tree,
				    const struct rt_call *call)
{
	size_t depth = depth_above(tree, call->frame);
	const struct rt_activation *top;
	const struct rt_node *last;

	if (!depth)
		return NULL;
	top = &tree->activations[(depth < RT_ACTIVATIONS ? depth
							 : RT_ACTIVATIONS) -
				 1];
	if (top->local != call->local)
		return top->root;
	/* If flat code has made a call since, we are no longer in the root. */
	last = rt_slot_owner(load_relaxed(call->local->slot[0]));
	return last && !last->root ? NULL : top->root;
}

static void activate(struct rt_tree *tree, struct rt_node *root,
		     const struct rt_call *call)
{
	size_t depth = depth_above(tree, call->frame);

	tree->depth = depth + 1;
	if (depth < RT_ACTIVATIONS)
		tree->activations[depth] =
			(struct rt_activation){ root, call->frame,
						call->local };
	store_relaxed(&call->local->slot[0], &rt_no_slot);
	if (call->report_release && !load_relaxed(call->report_release))
		store_relaxed(call->report_release, true);
}

void rt_leave(uint64_t key)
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

static __attribute__((noinline)) struct rt_edge *
grow(struct rt_origin origin, const struct rt_call *call)
{
	static bool reported;
	int error = errno;
	struct rt_tree *tree = rt_thread_borrow();
	struct rt_edge *edge = NULL;

	if (tree) {
		edge = rt_grow(tree, origin, call);
		rt_thread_return(tree);
	}
	if (!edge && !call->is_size && !exchange(&reported, true))
		rt_report(-ENOMEM, "some calls go uncounted");
	errno = error;
	return edge;
}

struct rt_edge *rt_enter(const struct rt_call *call)
{
	struct rt_tree *tree = rt_local.tree;
	struct rt_origin origin = { 0 };
	struct rt_edge *edge;
	struct rt_node *target;

	if (unlikely(!tree || call->local->lease != tree->lease) &&
	    !(tree = join(call)))
		return NULL;
	origin.slot = claim(tree, call);
	if (!origin.slot || !load_relaxed(origin.slot)) {
		if (call->is_size)
			return NULL;
		origin = (struct rt_origin){ NULL, current_root(tree, call) };
	}

	edge = rt_tree_find(tree, rt_origin_anchor(origin), call->callee.key);
	if (unlikely(!edge)) {
		if (!(edge = grow(origin, call)))
			return NULL;
	} else if (origin.slot) {
		store_relaxed(origin.slot, edge);
	}
	edge->count++;

	target = rt_edge_node(edge->target);
	if (target->live.kind == RAW_ROOT)
		activate(tree, target, call);
	else if (unlikely(load_relaxed(&edge->key) & RT_KEY_WATCHED))
		rt_detect_observe(rt_edge_node(edge), call);
	return edge->target;
}
