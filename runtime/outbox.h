/*
 * The way out for a process that can no longer make files: a live file, mapped
 * beforehand, to which it and its descendants append whole profiles. That takes
 * no system call and, unlike an open folder, is no way out of a jail. A
 * collector takes the file once all of them are gone.
 *
 * A second file tallies the processes whose counts are still to come, and is
 * rejected unless it ends at zero. So the store knows of a loss.
 *
 * These need the lock, and do nothing unless the outbox is open.
 */
#ifndef RUNTIME_OUTBOX_H
#define RUNTIME_OUTBOX_H

#include <stdbool.h>
#include <stddef.h>

/* Room for the counts of about a million contexts. */
#define RT_OUTBOX_SIZE ((size_t)4 << 20)

/* With room for `extra` bytes more. It may be open already. Needs RT_FILES. */
int rt_outbox_open(size_t extra);
bool rt_outbox_is_open(void);

/* Returns 0 or a negative errno. */
int rt_outbox_put(const void *profile, size_t size);

/* Whether this process has counts that would be lost if it ended now. */
void rt_outbox_await(bool awaited);

/* From now on the files are shared. The first needs no lock. */
void rt_outbox_before_fork(void);
void rt_outbox_after_fork(void);

/* The process ends: give back the room that nobody can use any more. */
void rt_outbox_close(void);

/* As rt_mapped_rescue(), if the address is ours. Needs no lock. */
bool rt_outbox_rescue(void *address);

#endif
