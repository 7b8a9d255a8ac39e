/*
 * The life of the process, as the host sees it: modules, start and end.
 */
#ifndef RUNTIME_PROCESS_H
#define RUNTIME_PROCESS_H

#include "runtime/registry.h"

/*
 * Record a loaded module, the host first; attaching it again does no harm. This
 * may run inside a hook, and is enough for counting. NULL on failure.
 */
struct rt_module *rt_process_attach(const struct rt_image *image,
				    const void *table, size_t table_size);
void rt_process_detach(struct rt_module *module);

/* What a hook cannot do, since it allocates. Every constructor calls it. */
void rt_process_start(void);

/* Bring the live file's header and tables up to date. Takes the lock. */
int rt_process_checkpoint(void);

/* A call is announced (see announce.h), and a departure has not happened. */
void rt_process_before(long number, const long *arguments);
void rt_process_stay(void);

/* Write the last dump. Takes the lock. */
void rt_process_exit(void);

#endif
