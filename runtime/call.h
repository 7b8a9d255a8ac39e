/* What the hooks tell the slow path about a call. */
#ifndef RUNTIME_CALL_H
#define RUNTIME_CALL_H

#include "runtime/registry.h"
#include "runtime/thread.h"

/* What a node must know of its function. */
struct rt_callee {
	uint64_t key;
	uint64_t guid;
	uint64_t module;
	uint32_t counters;
	uint32_t callsites;
};

/*
 * An entry to a function that the hooks could not count by themselves. A size
 * is counted as if it were a callee, whose key and GUID are that size.
 */
struct rt_call {
	struct rt_callee callee;
	const void *address;
	uintptr_t frame;
	uint32_t size_site;
	bool is_size;
	bool is_root;	 /* compiled as one */
	bool tail_calls; /* it has a musttail call, and is never released */
	bool *report_release; /* set it to be told of returns; may be NULL */
	const struct rt_module *module;
	struct rt_local *local;
};

#endif
