/* Where a call belongs, when the caller's slot does not say. */
#ifndef CTXPROF_RUNTIME_ENTER_H
#define CTXPROF_RUNTIME_ENTER_H

#include "runtime/core.h"

/* Count the call, and return the node for its counters, or NULL if it fails. */
struct ctxprof_edge *ctxprof_enter(const struct ctxprof_call *call);

/* The root with this key returns. */
void ctxprof_leave(uint64_t key);

#endif
