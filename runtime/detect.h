/*
 * Root detection. For a while every call in flat code is observed, and some
 * have their stacks sampled into a trie for each thread. The first thread to
 * pass the deadline reads all the tries and chooses the roots, so detection
 * needs no thread of its own and has nothing to finish at exit.
 */
#ifndef RUNTIME_DETECT_H
#define RUNTIME_DETECT_H

#include "runtime/call.h"

/* Detect for this long from now. Loads libunwind; call it with no lock held. */
void rt_detect_start(uint64_t ns);

bool rt_detecting(void);

/* A call has just been counted on `link`, which is watched. */
void rt_detect_observe(const struct rt_node *link, const struct rt_call *call);

#endif
