/* Which thread has which tree. */
#ifndef CTXPROF_RUNTIME_THREAD_H
#define CTXPROF_RUNTIME_THREAD_H

#include "runtime/tree.h"

/*
 * What each module keeps for each thread. Compiled code knows the first two
 * members by LLVM's names, and uses their second halves only for "scratch"
 * contexts, which we never return.
 */
struct ctxprof_local {
	const void *expected[2];
	struct ctxprof_edge **slot[2];
	struct ctxprof_tree *tree; /* in the host only; NULL while borrowed */
	uint64_t lease;		   /* of the tree that lists this as a peer */
	bool busy;		   /* in code that must not be re-entered */
};

extern __thread struct ctxprof_local ctxprof_local
	__attribute__((visibility("hidden"), tls_model("local-dynamic")));

/* A slot that is always NULL. */
extern struct ctxprof_edge *ctxprof_no_slot;

/*
 * Take this thread's tree in order to change it, and put it back. A signal
 * handler that runs in between finds none and gets another, as a new thread
 * would; so nothing waits, and a handler that never returns does no harm.
 * NULL if out of memory.
 */
struct ctxprof_tree *ctxprof_thread_borrow(void);
void ctxprof_thread_return(struct ctxprof_tree *tree);

/* The newest of all trees; `next` leads to the others. */
struct ctxprof_tree *ctxprof_trees(void);

/* ctxprof_tree_retire() on all of them. */
void ctxprof_trees_retire(bool (*stale)(const struct ctxprof_node *node,
					const void *context),
			  const void *context);

/* Whether every other thread that has counted has also begun to exit. */
bool ctxprof_thread_is_alone(void);

/* In the child of a fork: forget all trees but this thread's, if it has one. */
struct ctxprof_tree *ctxprof_thread_after_fork(void);

#endif
