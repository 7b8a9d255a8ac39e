/*
 * Where files go and what they are called, also once the program has changed
 * its root or its user. Failures are negative errnos. All of these need the
 * lock and RT_FILES.
 */
#ifndef RUNTIME_NAMES_H
#define RUNTIME_NAMES_H

#include <limits.h>
#include <sys/types.h>

#include "base/id.h"

/* The names of a file in the making. */
struct rt_names {
	int at;		       /* as for openat() */
	char wanted[PATH_MAX]; /* by the pattern; else the same as `unique` */
	char unique[PATH_MAX];
	char temporary[PATH_MAX];
	bool is_pool;
};

int rt_names_choose(struct rt_names *names, const struct id *id);
bool rt_names_is_device(const struct rt_names *names);

/* Create the temporary file, and its directory. Returns its descriptor. */
int rt_names_create_temporary(struct rt_names *names);

/*
 * Paths may soon lead elsewhere. From now on, choosing names fails unless they
 * lead to the folder that is in use now.
 */
void rt_names_pin(void);

/*
 * The process is about to become `uid`: give that user a folder in the spool,
 * if it needs one. False if it may be unable to get there.
 */
bool rt_names_admit(uid_t uid);

#endif
