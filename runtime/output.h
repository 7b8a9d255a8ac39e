/* Where dumps go. These return 0 or a negative errno. */
#ifndef RUNTIME_OUTPUT_H
#define RUNTIME_OUTPUT_H

#include "runtime/dump.h"

/* For the API: they take the lock. */
int rt_output_file(void);
int rt_output_fd(int fd);
int rt_output_buffer(void *bytes, size_t size, size_t *length);

/*
 * Dumps that nobody asked for, so a failure is reported. The second is for
 * RT_LEAVING and RT_LAST. They need the lock.
 */
void rt_output_periodic(void);
void rt_output_last(enum rt_occasion occasion);

#endif
