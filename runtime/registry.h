/* The host's list of the modules that are or were loaded. */
#ifndef RUNTIME_REGISTRY_H
#define RUNTIME_REGISTRY_H

#include "runtime/image.h"

/* The host's record of a module. It outlives the module. */
struct rt_module {
	struct rt_module *next;
	struct rt_image image;
	uint64_t id;
	uint64_t loading; /* new at each load; 0 while unloaded */
	const void *table;
	size_t table_size;
	const void *map; /* its source map, once that has been read */
	size_t map_size;
	bool table_copied, map_tried;
	bool roots_resolved;
};

/*
 * Record that a module is loaded, the host first; doing so again does no harm.
 * NULL if out of memory. Both need the lock.
 */
struct rt_module *rt_registry_load(const struct rt_image *image,
				   const void *table, size_t table_size);
void rt_registry_unload(struct rt_module *module);

/* Whether `map` is there. Only the first call reads it. Needs the lock. */
bool rt_registry_read_map(struct rt_module *module);

/* Changes when a module is added. */
uint64_t rt_registry_digest(void);

/* The newest module; `next` leads to the others. */
struct rt_module *rt_modules(void);

/* The first module, whose build id is that of the process's profiles. */
struct rt_module *rt_registry_host(void);

/* The start of the function that holds `address`, in any module, or 0. */
uintptr_t rt_registry_function(uintptr_t address);

#endif
