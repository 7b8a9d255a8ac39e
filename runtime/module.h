/* The part of the runtime that works in every module, host or not. */
#ifndef RUNTIME_MODULE_H
#define RUNTIME_MODULE_H

#include "runtime/core.h"

/* Both are NULL until the module is attached. */
extern const struct rt_core *rt_host;
extern struct rt_module *rt_this_module;

/*
 * Make this module known to the host, which the constructor does unless a hook
 * comes first. NULL if out of memory, or if attaching led back here.
 */
struct rt_module *rt_module_attach(void);

static inline const struct rt_module *rt_module_ready(void)
{
	return load_acquire(&rt_this_module) ?: rt_module_attach();
}

/* The host's table, whether or not this module is attached. */
const struct rt_core *rt_module_host(void);

/* dlopen(), which leaves no error behind and fails in a static program. */
void *rt_dlopen(const char *path, int flags);

#endif
