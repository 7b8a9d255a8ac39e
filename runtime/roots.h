/* Roots that are chosen at run time, by CTXPROF_ROOTS or by detection. */
#ifndef RUNTIME_ROOTS_H
#define RUNTIME_ROOTS_H

#include "runtime/call.h"

#define RT_MAX_ROOTS 1024

/*
 * Take in the setting; without one, `host` says whether outermost functions are
 * roots. Returns for how long roots are to be detected, or 0. Needs the lock.
 */
uint64_t rt_roots_configure(const struct rt_module *host);

/* Find the static functions of a module that were named. Needs the lock. */
void rt_roots_resolve(const struct rt_module *module);

/* Report a name that matched nothing. */
void rt_roots_check(void);

/* `outermost` says that it has no known caller and is under no root. */
bool rt_roots_has(const struct rt_call *call, bool outermost);

/* The values of enum raw_roots that have given a root so far. */
uint32_t rt_roots_ways(void);

/* Add a detected root. It takes effect with rt_roots_reconsider(). */
void rt_roots_add(uint64_t guid);

/*
 * Retire the edges that may be wrong now that roots were added or detection has
 * begun or ended. An edge is sound if nothing has changed since an epoch that
 * was read before it was made.
 */
void rt_roots_reconsider(void);
uint64_t rt_roots_epoch(void);
bool rt_roots_changed_since(uint64_t start);

#endif
