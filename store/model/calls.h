#ifndef STORE_MODEL_CALLS_H
#define STORE_MODEL_CALLS_H

#include "store/model/profile.h"

/* The context that a recursive call was folded into, or NO_INDEX. */
uint32_t link_ancestor(const struct profile *profile, const struct node *link);

/*
 * By node: how often its parent called it from its callsite; 0 where it is no
 * call. That is less than a context's entries if recursion was folded into it.
 * The caller frees the array, which is NULL when memory is out.
 */
uint64_t *profile_calls(const struct profile *profile);

#endif
