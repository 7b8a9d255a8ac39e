/*
 * Root detection. For a while every call in flat code is observed, and some
 * have their stacks sampled into a trie for each thread. The first thread to
 * pass the deadline reads all the tries and chooses the roots, so detection
 * needs no thread of its own and has nothing to finish at exit.
 */
#ifndef CTXPROF_RUNTIME_DETECT_H
#define CTXPROF_RUNTIME_DETECT_H

#include "runtime/core.h"

/* Detect for this long from now. Loads libunwind; call it with no lock held. */
void ctxprof_detect_start(uint64_t ns);

bool ctxprof_detecting(void);

/* A call has just been counted on `link`, which is watched. */
void ctxprof_detect_observe(const struct ctxprof_node *link,
			    const struct ctxprof_call *call);

#endif
