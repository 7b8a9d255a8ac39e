/*
 * When source maps go with a profile. They are large and never change, so a
 * process sends them once an hour at most, and not while another profile in the
 * same spool still has them. This needs the lock and RT_FILES.
 */
#ifndef RUNTIME_SOURCES_H
#define RUNTIME_SOURCES_H

#include "runtime/dump.h"
#include "runtime/names.h"

/*
 * Write the dump's bytes to `fd`, with the maps if they are due. It will become
 * the file `name` in the folder of `names`. Returns 0 or a negative errno.
 */
int rt_sources_write(int fd, struct rt_dump *dump, const struct rt_names *names,
		     const char *name);

#endif
