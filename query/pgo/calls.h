#ifndef QUERY_PGO_CALLS_H
#define QUERY_PGO_CALLS_H

#include "store/model/profile.h"

/* The context that a recursive call was folded into, or CTXPROF_NONE. */
uint32_t ctxprof_link_ancestor(const struct ctxprof_profile *profile,
			       const struct ctxprof_node *link);

/*
 * By node: how often its parent called it from its callsite; 0 where it is no
 * call. That is less than a context's entries if recursion was folded into it.
 * The caller frees the array, which is NULL when memory is out.
 */
uint64_t *ctxprof_profile_calls(const struct ctxprof_profile *profile);

#endif
