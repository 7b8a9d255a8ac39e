/*
 * Clang refers to its thread-local variables as hidden, so every instrumented
 * module links a runtime of its own. The first one loaded is the host: it keeps
 * all the state, and the others reach it through its table of functions.
 */
#ifndef RUNTIME_MODULE_H
#define RUNTIME_MODULE_H

#include "runtime/call.h"

/* Raise it when any structure that modules share changes. */
#define RT_CORE_VERSION 3

struct rt_dump;

struct rt_core {
	const struct rt_module *(*attach_host)(void);
	struct rt_module *(*attach)(const struct rt_image *image,
				    const void *table, size_t table_size);
	void (*detach)(struct rt_module *module);
	void (*start)(void);
	void (*before)(long number, const long *arguments);
	void (*stay)(void);

	struct rt_edge *(*enter)(const struct rt_call *call);
	void (*leave)(uint64_t key);
	uintptr_t (*open)(const struct rt_module *module,
			  struct rt_local *local, const void *address,
			  uintptr_t frame);
	void (*unwind)(uintptr_t frame);
	uint32_t (*draw)(const struct rt_call *call);
	void (*resume)(uintptr_t frame, uint32_t weight);
	void (*add_early)(const struct rt_call *call, const uint64_t *counters);
	intptr_t (*counting_offset)(void);

	int (*write_file)(void);
	int (*write_fd)(int fd);
	int (*write_buffer)(void *buffer, size_t size, size_t *length);
	size_t (*buffer_size)(void);
	int (*merge)(const void *buffer, size_t size, bool apply);
	int (*snapshot)(struct rt_dump *dump);
	int (*reset)(bool discard);
	int (*set_pattern)(const char *pattern);
	int (*set_labels)(const char *labels);
	void (*detect)(uint64_t ns);
	int (*sigaction)(int number, const struct sigaction *action,
			 struct sigaction *old);
	struct rt_settings *settings;
};

/* Whether the constructor has attached this module. Doors test it too. */
extern bool rt_started __asm__("__ctxprof_started");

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

#endif
