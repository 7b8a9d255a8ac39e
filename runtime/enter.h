/* Where a call belongs, when the caller's slot does not say. */
#ifndef RUNTIME_ENTER_H
#define RUNTIME_ENTER_H

#include "runtime/call.h"

/* Count the call, and return the node for its counters, or NULL if it fails. */
struct rt_edge *rt_enter(const struct rt_call *call);

/* The root with this key returns. */
void rt_leave(uint64_t key);

#endif
