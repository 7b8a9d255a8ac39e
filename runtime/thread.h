/* Which thread has which tree. */
#ifndef RUNTIME_THREAD_H
#define RUNTIME_THREAD_H

#include "runtime/tree.h"

/*
 * What each module keeps for each thread. Compiled code knows the first two
 * members by LLVM's names, and uses their second halves only for "scratch"
 * contexts, which we never return.
 */
struct rt_local {
	const void *expected[2];
	struct rt_edge **slot[2];
	struct rt_tree *tree; /* in the host only; NULL while borrowed */
	uint64_t lease;	      /* of the tree that lists this as a peer */
	bool busy;	      /* in code that must not be re-entered */
};

extern __thread struct rt_local rt_local
	__attribute__((visibility("hidden"), tls_model("local-dynamic")));

/* A slot that is always NULL. */
extern struct rt_edge *rt_no_slot;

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

/* rt_tree_retire() on all of them. */
void rt_trees_retire(bool (*stale)(const struct rt_node *node,
				   const void *context),
		     const void *context);

/* Whether every other thread that has counted has also begun to exit. */
bool rt_thread_is_alone(void);

/* In the child of a fork: forget all trees but this thread's, if it has one. */
struct rt_tree *rt_thread_after_fork(void);

#endif
