/*
 * Context-sensitive PGO (CSIR) counts a program in two passes, before and after
 * inlining, and keeps the records of both in one profile. They describe the
 * same work, so whatever adds up functions must take one pass only.
 */
#ifndef QUERY_PASS_H
#define QUERY_PASS_H

#include "store/model/profile.h"

/* Whether a function, in a profile of this kind, is from the second pass. */
static inline bool
ctxprof_function_is_sensitive(const struct ctxprof_function *function,
			      uint32_t kind)
{
	return kind & CTXPROF_KIND_CSIR &&
	       function->shape >> CTXPROF_SENSITIVE_BIT & 1;
}

/*
 * Keep the second pass if `sensitive` or if there is no other, and otherwise
 * the first, by zeroing all other counts. Returns whether it kept the second.
 */
bool ctxprof_profile_keep_pass(struct ctxprof_profile *profile, bool sensitive);

#endif
