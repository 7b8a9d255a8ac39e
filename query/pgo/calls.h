#ifndef QUERY_PGO_CALLS_H
#define QUERY_PGO_CALLS_H

#include "store/model/profile.h"

/*
 * By node: how often its parent called it from its callsite; 0 where it is no
 * call. That is less than a context's entries if recursion was folded into it.
 * The caller frees the array, which is NULL when memory is out.
 */
uint64_t *ctxprof_profile_calls(const struct ctxprof_profile *profile);

#endif
