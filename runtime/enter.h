/* The slow path: where a call belongs, when its caller's slot does not say. */
#ifndef RUNTIME_ENTER_H
#define RUNTIME_ENTER_H

#include "runtime/call.h"

/* Count the call, and return the node for its counters, or NULL if it fails. */
struct rt_edge *rt_enter(const struct rt_call *call);

/* The slot for a door that could claim none, with bits of enum twin_opening. */
uintptr_t rt_open(const struct rt_module *module, struct rt_local *local,
		  const void *address, uintptr_t frame);

/*
 * Draw lots for an entry of a root, and give the thread the weight that it
 * wins. Returns the weight to resume with afterwards.
 */
uint32_t rt_draw(const struct rt_call *call);

/* Add the counts of a function that ran too early to have a context. */
void rt_add_early(const struct rt_call *call, const uint64_t *counters);

#endif
