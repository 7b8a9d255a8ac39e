/*
 * What a thread has entered and, as far as we know, not left: roots, its
 * outermost function, and the draws of a sampling build.
 *
 * Twins, longjmp() and exceptions leave with no word to us, so an activation
 * is also over once a call comes from no deeper on the stack. That is a good
 * guess. It decides whether an entry with no known callsite is filed under a
 * root, and no exact count depends on it.
 */
#ifndef RUNTIME_ACTIVATION_H
#define RUNTIME_ACTIVATION_H

#include "runtime/call.h"

/* How many activations lie above `frame` on the stack. */
static inline size_t rt_activation_depth(const struct rt_tree *tree,
					 uintptr_t frame)
{
	size_t depth = tree->depth;
	size_t known = depth < RT_ACTIVATIONS ? depth : RT_ACTIVATIONS;

	while (known && tree->activations[known - 1].frame <= frame)
		depth = --known;
	return depth;
}

/* The root under which a call from no known callsite runs, or NULL. */
struct rt_node *rt_activation_root(const struct rt_tree *tree,
				   const struct rt_call *call);

/* The call enters `root` or, if that is NULL, code under no root. */
void rt_activation_begin(struct rt_tree *tree, struct rt_node *root,
			 const struct rt_call *call);

/* The root with this key returns. */
void rt_activation_leave(uint64_t key);

/* End those at `frame` or deeper; the thread gets back its earlier weight. */
void rt_activation_unwind(uintptr_t frame);

/* The same, for a caller that knows that weight. */
void rt_activation_resume(uintptr_t frame, uint32_t weight);

#endif
