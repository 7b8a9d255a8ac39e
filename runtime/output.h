/* Where dumps go. These return 0 or a negative errno. */
#ifndef CTXPROF_RUNTIME_OUTPUT_H
#define CTXPROF_RUNTIME_OUTPUT_H

#include <limits.h>

#include "runtime/dump.h"

/* For the API: they take the lock. */
int ctxprof_output_file(void);
int ctxprof_output_fd(int fd);
int ctxprof_output_buffer(void *bytes, size_t size, size_t *length);

/* A dump that nobody asked for, so a failure is reported. Needs the lock. */
void ctxprof_output_unasked(enum ctxprof_occasion occasion);

/* The names of a file in the making. */
struct ctxprof_names {
	char wanted[PATH_MAX]; /* by the pattern; else the same as `unique` */
	char unique[PATH_MAX];
	char temporary[PATH_MAX];
	bool is_pool;
};

/*
 * Choose names for the file with this id and create the temporary one, and its
 * directory if need be. Returns its descriptor. Needs the lock.
 */
int ctxprof_output_create(struct ctxprof_names *names, const uint8_t *id);

#endif
