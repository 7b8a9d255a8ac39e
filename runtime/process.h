/*
 * The life of the process, as the host sees it: modules, start, fork and end.
 */
#ifndef RUNTIME_PROCESS_H
#define RUNTIME_PROCESS_H

#include "runtime/core.h"

/*
 * Record a loaded module, the host first; attaching it again does no harm. This
 * may run inside a hook, and is enough for counting. NULL on failure.
 */
struct rt_module *rt_process_attach(const struct rt_image *image,
				    const void *table, size_t table_size);
void rt_process_detach(struct rt_module *module);

/* The newest module; `next` leads to the others. */
struct rt_module *rt_modules(void);

/* The start of the function that holds `address`, in any module, or 0. */
uintptr_t rt_process_function(uintptr_t address);

/* What a hook cannot do, since it allocates. Every constructor calls it. */
void rt_process_start(void);

/*
 * False in a child that had no fork handler, after vfork() or a raw clone(). It
 * cannot tell its parent's counts from its own, and writes nothing.
 */
bool rt_process_is_ours(void);

/* The last dump. The first needs the lock, and the second takes it. */
void rt_process_end(void);
void rt_process_exit(void);

#endif
