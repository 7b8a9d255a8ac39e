/*
 * Context-sensitive PGO (CSIR) counts a program twice: plain records before
 * inlining, and CSIR records after it. One profile holds both, and they
 * describe the same work, so whatever adds up functions must take only one of
 * the two.
 */
#ifndef QUERY_CSIR_H
#define QUERY_CSIR_H

#include "store/model/profile.h"

/* Whether a function, in a profile of this kind, is a CSIR record. */
static inline bool query_function_is_csir(const struct function *function,
					  uint32_t kind)
{
	return kind & KIND_CSIR && function->shape >> CSIR_BIT & 1;
}

/*
 * Keep the CSIR records if `csir` or if there are no others, and otherwise the
 * plain ones, by zeroing all other counts. Returns whether it kept CSIR.
 */
bool query_keep_csir(struct profile *profile, bool csir);

#endif
