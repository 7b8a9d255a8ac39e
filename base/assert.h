/* Invariants, checked in the tests' builds and never in a user's process. */
#ifndef BASE_ASSERT_H
#define BASE_ASSERT_H

#ifdef CTXPROF_ASSERTIONS
#include <assert.h>
#define ASSERT(condition) assert(condition)
#else
#define ASSERT(condition) ((void)sizeof(!(condition)))
#endif

#endif
