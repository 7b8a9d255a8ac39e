/* What a call that takes a new edge gets: a context, or a link to a node. */
#ifndef CTXPROF_RUNTIME_GROW_H
#define CTXPROF_RUNTIME_GROW_H

#include "runtime/core.h"

/* Where a call comes from: a callsite, somewhere under a root, or neither. */
struct ctxprof_origin {
	struct ctxprof_edge **slot;
	struct ctxprof_node *root;
};

static inline uintptr_t ctxprof_origin_anchor(struct ctxprof_origin origin)
{
	return origin.slot ? (uintptr_t)origin.slot : (uintptr_t)origin.root;
}

/*
 * Find or make the edge for a call in a borrowed tree, without counting the
 * call. The origin may lie in another tree. NULL if out of memory.
 */
struct ctxprof_edge *ctxprof_grow(struct ctxprof_tree *tree,
				  struct ctxprof_origin origin,
				  const struct ctxprof_call *call);

/* In the child of a fork, only `tree`, if any, is charged to the budget. */
void ctxprof_grow_after_fork(const struct ctxprof_tree *tree);

#endif
