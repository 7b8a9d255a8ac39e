/*
 * Context-sensitive PGO (CSIR) counts a program in two passes, before and after
 * inlining, and keeps the records of both in one profile. They describe the
 * same work, so whatever adds up functions must take one pass only.
 */
#ifndef QUERY_CSIR_H
#define QUERY_CSIR_H

#include "store/model/profile.h"

/* Whether a function, in a profile of this kind, is from the second pass. */
static inline bool query_function_is_csir(const struct function *function,
					  uint32_t kind)
{
	return kind & KIND_CSIR && function->shape >> CSIR_BIT & 1;
}

/*
 * Keep the second pass if `sensitive` or if there is no other, and otherwise
 * the first, by zeroing all other counts. Returns whether it kept the second.
 */
bool query_keep_pass(struct profile *profile, bool sensitive);

#endif
