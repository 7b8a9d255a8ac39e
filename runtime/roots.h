/* Roots that are chosen at run time, by CTXPROF_ROOTS or by detection. */
#ifndef CTXPROF_RUNTIME_ROOTS_H
#define CTXPROF_RUNTIME_ROOTS_H

#include "runtime/core.h"

#define CTXPROF_MAX_ROOTS 1024

/*
 * Take in the setting; without one, `host` says whether outermost functions are
 * roots. Returns for how long roots are to be detected, or 0. Needs the lock.
 */
uint64_t ctxprof_roots_configure(const struct ctxprof_module *host);

/* Find the static functions of a module that were named. Needs the lock. */
void ctxprof_roots_resolve(const struct ctxprof_module *module);

/* Report a name that matched nothing. */
void ctxprof_roots_check(void);

/* `outermost` says that it has no known caller and is under no root. */
bool ctxprof_roots_has(const struct ctxprof_call *call, bool outermost);

/* The values of enum ctxprof_raw_roots that have given a root so far. */
uint32_t ctxprof_roots_ways(void);

/* Add a detected root. It takes effect with ctxprof_roots_reconsider(). */
void ctxprof_roots_add(uint64_t guid);

/*
 * Retire the edges that may be wrong now that roots were added or detection has
 * begun or ended. An edge is sound if nothing has changed since an epoch that
 * was read before it was made.
 */
void ctxprof_roots_reconsider(void);
uint64_t ctxprof_roots_epoch(void);
bool ctxprof_roots_changed_since(uint64_t start);

#endif
