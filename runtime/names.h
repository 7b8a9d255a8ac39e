/* The names of a file in the making. Failures are negative errnos. */
#ifndef RUNTIME_NAMES_H
#define RUNTIME_NAMES_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct rt_names {
	char wanted[PATH_MAX]; /* by the pattern; else the same as `unique` */
	char unique[PATH_MAX];
	char temporary[PATH_MAX];
	bool is_pool;
};

/* Choose names for the file with this id. Needs the lock. */
int rt_names_choose(struct rt_names *names, const uint8_t *id);

/* Create the temporary file, and its directory. Returns its descriptor. */
int rt_names_create_temporary(struct rt_names *names);

#endif
