/* Where dumps go. These return 0 or a negative errno. */
#ifndef RUNTIME_OUTPUT_H
#define RUNTIME_OUTPUT_H

#include <limits.h>

#include "runtime/dump.h"

/* For the API: they take the lock. */
int rt_output_file(void);
int rt_output_fd(int fd);
int rt_output_buffer(void *bytes, size_t size, size_t *length);

/* A dump that nobody asked for, so a failure is reported. Needs the lock. */
void rt_output_unasked(enum rt_occasion occasion);

/* The names of a file in the making. */
struct rt_names {
	char wanted[PATH_MAX]; /* by the pattern; else the same as `unique` */
	char unique[PATH_MAX];
	char temporary[PATH_MAX];
	bool is_pool;
};

/*
 * Choose names for the file with this id and create the temporary one, and its
 * directory if need be. Returns its descriptor. Needs the lock.
 */
int rt_output_create(struct rt_names *names, const uint8_t *id);

#endif
