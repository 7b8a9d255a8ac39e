/* Which thread has which tree. */
#ifndef RUNTIME_THREAD_H
#define RUNTIME_THREAD_H

#include "runtime/tree.h"

/*
 * What each module keeps for each thread. Compiled code knows the first three
 * members. Clang's own uses the second halves of two only for "scratch"
 * contexts, which we never return.
 */
struct rt_local {
	const void *expected[2];
	struct rt_edge **slot[2];
	uintptr_t counting; /* 0 sends the calls of a sampling build to plain
			       code */
	uint64_t lease;	    /* of the tree that lists this as a peer */
	struct rt_edge *unclaimed; /* a slot for calls from no known callsite */
	uint64_t draws;
	bool has_drawn; /* for the root that is entered next */
	bool busy;	/* in code that must not be re-entered */

	/* In the host only. */
	bool has_weight;
	uint32_t weight;      /* see sample.h */
	struct rt_tree *tree; /* NULL while borrowed */
};

extern __thread struct rt_local rt_local
	__attribute__((visibility("hidden"), tls_model("local-dynamic")));

/* A slot that always holds rt_no_edge. */
extern struct rt_edge *rt_no_slot;

/* The slot that a caller in one module published for this callee, or NULL. */
static inline struct rt_edge **rt_local_claim(struct rt_local *local,
					      const void *callee)
{
	struct rt_edge **slot = load_acquire(&local->slot[0]);

	if (load_relaxed(&local->expected[0]) != callee)
		return NULL;
	store_relaxed(&local->expected[0], NULL);
	return slot;
}

/*
 * Another of the edges from a slot, which then holds it. NULL if it takes
 * rt_enter(), as it always does in a module that is not the host.
 */
static inline struct rt_edge *rt_thread_find(struct rt_edge **slot,
					     uint64_t key)
{
	const struct rt_tree *tree = rt_local.tree;
	struct rt_edge *edge =
		tree ? rt_tree_find(tree, rt_anchor_at(slot), key) : NULL;

	if (!edge || load_relaxed(&edge->key) != key)
		return NULL;
	store_relaxed(slot, edge);
	return edge;
}

/*
 * Take this thread's tree in order to change it, and put it back. A signal
 * handler that runs in between finds none and gets another, as a new thread
 * would; so nothing waits, and a handler that never returns does no harm.
 * NULL if out of memory.
 */
struct rt_tree *rt_thread_borrow(void);
void rt_thread_return(struct rt_tree *tree);

/* The newest of all trees; `next` leads to the others. */
struct rt_tree *rt_trees(void);

/* rt_tree_change_keys() on all of them. */
void rt_trees_change_keys(enum rt_key_change change,
			  bool (*applies)(const struct rt_node *node,
					  const void *context),
			  const void *context);

/* Whether every other thread that has counted has also begun to exit. */
bool rt_thread_is_alone(void);

/* In the child of a fork: forget all trees but this thread's, if it has one. */
struct rt_tree *rt_thread_after_fork(void);

#endif
