#include "runtime/enter.h"
#include "runtime/io.h"

#include <errno.h>

#include "runtime/activation.h"
#include "runtime/detect.h"
#include "runtime/grow.h"
#include "runtime/peers.h"
#include "runtime/sample.h"

#define OUT_OF_LINE static __attribute__((noinline))

/* At a rate of 1 nothing is left out, so the profile is no estimate. */
OUT_OF_LINE void count_sample(uint32_t weight)
{
	const int error = errno;
	struct rt_tree *tree = weight > 1 ? rt_thread_borrow() : NULL;

	if (tree) {
		struct rt_node *samples = rt_grow_samples(tree);

		if (samples)
			samples->edge.count++;
		rt_thread_return(tree);
	}
	errno = error;
}

/* The thread's first call in this module, or with this tree. */
OUT_OF_LINE struct rt_tree *join(const struct rt_call *call)
{
	const int error = errno;
	struct rt_tree *tree = rt_thread_borrow();

	if (tree) {
		rt_peers_add(tree, call);
		rt_thread_return(tree);
		if (!exchange(&rt_local.has_weight, true)) {
			rt_local.weight = load_relaxed(&rt_settings.sampling)
						  ? rt_sample_wins(call->local,
								   &rt_settings)
						  : 1;
			count_sample(rt_local.weight);
		}
		rt_peers_set_weight(tree, rt_local.weight);
	}
	errno = error;
	return tree;
}

static inline struct rt_tree *tree_for(const struct rt_call *call)
{
	struct rt_tree *tree = rt_local.tree;

	return likely(tree && call->local->lease == tree->lease) ? tree
								 : join(call);
}

OUT_OF_LINE struct rt_edge *grow(struct rt_origin origin,
				 const struct rt_call *call)
{
	static bool reported;
	const int error = errno;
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

static bool is_callsite(struct rt_edge **slot)
{
	return slot && rt_slot_owner(load_relaxed(slot));
}

/* Count a call on its edge, which is made if need be. */
static inline struct rt_edge *
take(struct rt_tree *tree, struct rt_origin origin, const struct rt_call *call)
{
	struct rt_edge *edge =
		rt_tree_find(tree, rt_origin_anchor(origin), call->callee.key);

	if (unlikely(!edge))
		edge = grow(origin, call);
	else if (origin.slot)
		store_relaxed(origin.slot, edge);
	if (likely(edge) && !call->is_size)
		edge->count++;
	return edge;
}

struct rt_edge *rt_enter(const struct rt_call *call)
{
	struct rt_tree *tree = tree_for(call);
	struct rt_origin origin = { .weight = rt_local.weight };
	struct rt_edge **unclaimed = &call->local->unclaimed;
	struct rt_node *target;
	struct rt_edge *edge;

	if (unlikely(!tree))
		return NULL;
	origin.slot = call->slot ?: rt_peers_claim(tree, call);
	if (origin.slot == unclaimed || !is_callsite(origin.slot)) {
		if (call->is_size)
			return NULL;
		origin.slot = NULL;
		origin.root = rt_activation_root(tree, call);
	}
	if (unlikely(!(edge = take(tree, origin, call))))
		return NULL;
	if (!origin.slot)
		store_relaxed(unclaimed, edge);

	target = rt_edge_node(edge->target);
	if (target->live.kind == RAW_ROOT)
		rt_activation_begin(tree, target, call);
	else if (unlikely(load_relaxed(&edge->key) & RT_KEY_WATCHED))
		rt_detect_observe(rt_edge_node(edge), call);
	return edge->target;
}

/* Code that is not instrumented mostly calls one function back many times. */
static struct rt_edge **slot_for_callback(const struct rt_tree *tree,
					  const struct rt_call *call)
{
	const struct rt_origin origin = { .root = rt_activation_root(tree,
								     call),
					  .weight = rt_local.weight };
	struct rt_edge *last = load_relaxed(&call->local->unclaimed);

	return last && last->anchor.bits == rt_origin_anchor(origin).bits &&
			       rt_edge_node(last)->tree == tree->id &&
			       !tree->on_borrow
		       ? &call->local->unclaimed
		       : &rt_no_slot;
}

uintptr_t rt_open(const struct rt_module *module, struct rt_local *local,
		  const void *address, uintptr_t frame)
{
	const struct rt_call *call = &(struct rt_call){ .address = address,
							.frame = frame,
							.module = module,
							.local = local };
	const uintptr_t nowhere = (uintptr_t)&rt_no_slot;
	struct rt_tree *tree = tree_for(call);
	struct rt_edge **slot;

	if (unlikely(!tree))
		return nowhere | TWIN_PLAIN;
	if ((slot = rt_peers_claim(tree, call)))
		return (uintptr_t)slot;
	if (rt_activation_depth(tree, call->frame) != tree->depth)
		rt_activation_unwind(call->frame);
	if (!rt_local.weight) {
		call->local->counting = 0;
		return nowhere | TWIN_PLAIN;
	}
	if (tree->depth)
		return (uintptr_t)slot_for_callback(tree, call);
	rt_activation_begin(tree, NULL, call);
	return nowhere | TWIN_OUTERMOST;
}

uint32_t rt_draw(const struct rt_call *call)
{
	/* Plain code comes here only once it has won. */
	const bool has_won = !call->local->counting;
	struct rt_tree *tree = tree_for(call);
	struct rt_origin origin = { 0 };
	uint32_t outer, weight;

	if (unlikely(!tree))
		return rt_local.weight;
	origin.slot = rt_peers_claim(tree, call);
	if (is_callsite(origin.slot))
		take(tree, origin, call);
	rt_activation_unwind(call->frame);
	rt_activation_begin(tree, NULL, call);

	outer = rt_local.weight;
	weight = has_won ? (uint32_t)load_relaxed(&rt_settings.sample)
			 : rt_sample_wins(call->local, &rt_settings);
	count_sample(weight);
	rt_peers_set_weight(tree, weight);
	return outer;
}

/* In a sampling build such a function would be the only one that is exact. */
void rt_add_early(const struct rt_call *call, const uint64_t *counters)
{
	struct rt_tree *tree = rt_settings.sampling ? NULL : rt_thread_borrow();
	struct rt_node *flat;

	if (!tree)
		return;
	flat = rt_grow_flat(tree, &call->callee);
	for (uint32_t i = 0; flat && i < call->callee.counters; i++)
		((uint64_t *)((char *)flat + RAW_LIVE_NODE_SIZE))[i] +=
			counters[i];
	rt_thread_return(tree);
}
