/*
 * The modules that a thread has run. Each has its own thread-local variables,
 * so a callee may have to look for its caller's slot in another module, and a
 * change of weight must reach them all.
 */
#ifndef RUNTIME_PEERS_H
#define RUNTIME_PEERS_H

#include "runtime/call.h"

/* List the call's module in a borrowed tree. */
void rt_peers_add(struct rt_tree *tree, const struct rt_call *call);

/* The slot that a caller published for this call, if one did. */
struct rt_edge **rt_peers_claim(struct rt_tree *tree,
				const struct rt_call *call);

/* Set this thread's weight, and with it which code a sampling build runs. */
void rt_peers_set_weight(const struct rt_tree *tree, uint32_t weight);

#endif
