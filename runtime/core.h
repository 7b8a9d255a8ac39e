/*
 * Clang refers to its thread-local variables as hidden, so every instrumented
 * module links a runtime of its own. The first one loaded is the host: it keeps
 * all the state, and the others reach it through this table.
 */
#ifndef RUNTIME_CORE_H
#define RUNTIME_CORE_H

#include "runtime/image.h"
#include "runtime/thread.h"

/* Raise it when any structure that modules share changes. */
#define RT_CORE_VERSION 2

struct rt_dump;

/* The host's record of a module. It outlives the module. */
struct rt_module {
	struct rt_module *next;
	struct rt_image image;
	uint64_t id;
	uint64_t loading; /* new at each load; 0 while unloaded */
	const void *table;
	size_t table_size;
	bool table_copied;
	bool table_written;
	bool roots_resolved;
};

/* What a node must know of its function. */
struct rt_callee {
	uint64_t key;
	uint64_t guid;
	uint64_t module;
	uint32_t counters;
	uint32_t callsites;
};

/*
 * An entry to a function that the hooks could not settle by themselves. A size
 * is counted as if it were a callee, whose key and GUID are that size.
 */
struct rt_call {
	struct rt_callee callee;
	const void *address;
	uintptr_t frame;
	uint32_t size_site;
	bool is_size;
	bool is_root;	 /* compiled as one */
	bool tail_calls; /* it has a musttail call, and is never released */
	bool *report_release; /* set it to be told of returns; may be NULL */
	const struct rt_module *module;
	struct rt_local *local;
};

struct rt_core {
	const struct rt_module *(*attach_host)(void);
	struct rt_module *(*attach)(const struct rt_image *image,
				    const void *table, size_t table_size);
	void (*detach)(struct rt_module *module);
	void (*start)(void);

	struct rt_edge *(*enter)(const struct rt_call *call);
	void (*leave)(uint64_t key);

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

/* This module's own, which is in use only if it is the host. */
extern const struct rt_core rt_core;

#endif
