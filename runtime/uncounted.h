/* Memory for the counters of a call that cannot be counted. */
#ifndef RUNTIME_UNCOUNTED_H
#define RUNTIME_UNCOUNTED_H

#include "runtime/call.h"

/* A context that nobody reads, and whose slots lead nowhere. Never fails. */
struct rt_edge *rt_uncounted(const struct rt_callee *callee);

#endif
