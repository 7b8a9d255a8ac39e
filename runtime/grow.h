/* What a call that takes a new edge gets: a context, or a link to a node. */
#ifndef RUNTIME_GROW_H
#define RUNTIME_GROW_H

#include "runtime/call.h"

/* Where a call comes from: a callsite, somewhere under a root, or neither. */
struct rt_origin {
	struct rt_edge **slot;
	struct rt_node *root;
	uint32_t weight; /* the thread's */
};

static inline struct rt_anchor rt_origin_anchor(struct rt_origin origin)
{
	if (origin.slot)
		return rt_anchor_at(origin.slot);
	return origin.root ? rt_anchor_at(origin.root)
			   : rt_anchor_in(RT_ENTRIES, origin.weight);
}

/*
 * Find or make the edge for a call in a borrowed tree, without counting the
 * call. The origin may lie in another tree. NULL if out of memory.
 */
struct rt_edge *rt_grow(struct rt_tree *tree, struct rt_origin origin,
			const struct rt_call *call);

/* A function's flat context, and the node that counts samples; or NULL. */
struct rt_node *rt_grow_flat(struct rt_tree *tree,
			     const struct rt_callee *callee);
struct rt_node *rt_grow_samples(struct rt_tree *tree);

/* In the child of a fork, only `tree`, if any, is charged to the budget. */
void rt_grow_after_fork(const struct rt_tree *tree);

#endif
