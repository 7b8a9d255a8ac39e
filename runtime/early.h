/*
 * Counting before the module's constructor has run. An ifunc resolver may run
 * before there is thread-local storage or a usable libc, so its counts wait in
 * static memory.
 */
#ifndef RUNTIME_EARLY_H
#define RUNTIME_EARLY_H

#include "runtime/call.h"

/* Count a call, and return the function's one early context. */
struct rt_edge *rt_early_enter(const struct twin_function *function);

/* Hand each early context to `add`, with the call that it stands for. */
void rt_early_flush(const struct rt_module *module,
		    void (*add)(const struct rt_call *call,
				const uint64_t *counters));

#endif
