/*
 * The life of the process, as the host sees it: modules, start, fork and end.
 */
#ifndef CTXPROF_RUNTIME_PROCESS_H
#define CTXPROF_RUNTIME_PROCESS_H

#include "runtime/core.h"

/*
 * Record a loaded module, the host first; attaching it again does no harm. This
 * may run inside a hook, and is enough for counting. NULL on failure.
 */
struct ctxprof_module *ctxprof_process_attach(const struct ctxprof_image *image,
					      const void *table,
					      size_t table_size);
void ctxprof_process_detach(struct ctxprof_module *module);

/* The newest module; `next` leads to the others. */
struct ctxprof_module *ctxprof_modules(void);

/* The start of the function that holds `address`, in any module, or 0. */
uintptr_t ctxprof_process_function(uintptr_t address);

/* What a hook cannot do, since it allocates. Every constructor calls it. */
void ctxprof_process_start(void);

/*
 * False in a child that had no fork handler, after vfork() or a raw clone(). It
 * cannot tell its parent's counts from its own, and writes nothing.
 */
bool ctxprof_process_is_ours(void);

/* The last dump. The first needs the lock, and the second takes it. */
void ctxprof_process_end(void);
void ctxprof_process_exit(void);

#endif
