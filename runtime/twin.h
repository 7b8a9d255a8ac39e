/*
 * What the plug-in's code and the runtime agree on.
 *
 * A function's twin is a copy that counts. It takes one more argument: the
 * address of the slot that its caller has for the call. It begins with
 *
 *	edge = *slot;
 *	if (edge->key == &function)
 *		edge->count++, context = edge->target;
 *	else
 *		context = __ctxprof_enter(slot, &function);
 *
 * From TWIN_COUNTERS on, a context has LLVM's counters, a counter for each
 * indirect callsite, and then a slot for each callsite and each size site.
 *
 * The slot of a size site leads to a histogram, with a counter for each class:
 *
 *	edge = *slot;
 *	if (edge->key != TWIN_SIZES_KEY)
 *		edge = __ctxprof_sizes(slot, site);
 *	edge->counters[__ctxprof_size_classes[min(size, TWIN_LARGE_SIZE)]]++;
 *
 * A caller that cannot name the twin publishes its slot and the callee's
 * address in __ctxprof_local. The function's own symbol is a door, which claims
 * that slot and calls the twin.
 */
#ifndef RUNTIME_TWIN_H
#define RUNTIME_TWIN_H

#include <stdint.h>

/* A constant for each twin, whose address is the key of its edges. */
struct twin_function {
	uint64_t guid;
	uint32_t counters; /* with those of the indirect callsites */
	uint32_t indirect_sites;
	uint32_t slots;
	uint32_t flags;
};

enum twin_flag {
	TWIN_ROOT = 1,
	TWIN_TAIL_CALLS = 2, /* it has a musttail call */
};

/* Offsets in an edge. Its count is also counter 0 of a context. */
#define TWIN_KEY 0
#define TWIN_TARGET 8
#define TWIN_COUNTERS 24

#define TWIN_SIZES_KEY 1
#define TWIN_LARGE_SIZE 513

/* Offsets in the thread-local __ctxprof_local. */
#define TWIN_EXPECTED 0
#define TWIN_SLOT 16
#define TWIN_COUNTING 32

/* The low bits of the slot that __ctxprof_open() gives a door. */
enum twin_opening {
	TWIN_OUTERMOST = 1, /* call __ctxprof_close() when the twin returns */
	TWIN_PLAIN = 2,	    /* run the plain body, if there is one */
	TWIN_OPENING_BITS = 3,
};

#endif
