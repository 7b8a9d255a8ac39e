/* What twins and hooks tell the slow path about a call. */
#ifndef RUNTIME_CALL_H
#define RUNTIME_CALL_H

#include "runtime/registry.h"
#include "runtime/thread.h"
#include "runtime/twin.h"

/* What a node must know of its function. */
struct rt_callee {
	uint64_t key;
	uint64_t guid;
	uint64_t module;
	uint32_t counters;
	uint32_t callsites;
	uint32_t indirect_sites; /* how many of the counters are theirs */
};

/*
 * An entry to a function that its own code could not count. A size site asks
 * for its histogram as if that were a callee.
 */
struct rt_call {
	struct rt_callee callee;

	/* A twin is given its caller's slot; a hook or a door has to claim it.
	 */
	struct rt_edge **slot;
	const void *address;   /* of the function, to claim by */
	const void *twin_code; /* some address within a twin */

	uintptr_t frame;
	uint32_t size_site;
	bool is_size;
	bool is_root; /* compiled as one */
	bool draws;   /* count only the link: the root is about to draw lots */
	bool tail_calls; /* it has a musttail call, and is never released */
	bool *report_release; /* set it to be told of returns; may be NULL */
	const struct rt_module *module;
	struct rt_local *local;
};

static inline struct rt_callee
rt_twin_callee(const struct twin_function *function,
	       const struct rt_module *module)
{
	return (struct rt_callee){
		(uintptr_t)function, function->guid,  module->id,
		function->counters,  function->slots, function->indirect_sites
	};
}

#endif
