/* The part of the runtime that works in every module, host or not. */
#ifndef CTXPROF_RUNTIME_MODULE_H
#define CTXPROF_RUNTIME_MODULE_H

#include "runtime/core.h"

/* Both are NULL until the module is attached. */
extern const struct ctxprof_core *ctxprof_host;
extern struct ctxprof_module *ctxprof_this_module;

/*
 * Make this module known to the host, which the constructor does unless a hook
 * comes first. NULL if out of memory, or if attaching led back here.
 */
struct ctxprof_module *ctxprof_module_attach(void);

static inline const struct ctxprof_module *ctxprof_module_ready(void)
{
	return load_acquire(&ctxprof_this_module) ?: ctxprof_module_attach();
}

/* The host's table, whether or not this module is attached. */
const struct ctxprof_core *ctxprof_module_host(void);

/* dlopen(), which leaves no error behind and fails in a static program. */
void *ctxprof_dlopen(const char *path, int flags);

#endif
