/*
 * Descriptors, in a process that may close, reuse or run out of them. Results
 * are 0 or a negative errno. Call these under a signal guard.
 */
#ifndef RUNTIME_IO_H
#define RUNTIME_IO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

/* Which file something is. All zeros is none. */
struct rt_inode {
	dev_t device;
	ino_t number;
};

static inline struct rt_inode rt_inode_of(const struct stat *status)
{
	return (struct rt_inode){ status->st_dev, status->st_ino };
}

static inline bool rt_inode_is(struct rt_inode inode, const struct stat *status)
{
	return inode.number == status->st_ino && inode.device == status->st_dev;
}

/* A descriptor that we keep open. It starts as all zeros. */
struct rt_kept {
	int fd;
	struct rt_inode inode;
};

/* Keep a duplicate of `fd`, out of the program's way. */
void rt_keep(struct rt_kept *kept, int fd);

/* The descriptor, or -1 if the program has closed it or RT_FILES is lost. */
int rt_kept_fd(const struct rt_kept *kept);
void rt_kept_close(struct rt_kept *kept);

/* These two take back the SIGPIPE or SIGXFSZ that a failure raises. */
int rt_write_all(int fd, const void *bytes, size_t size);
int rt_reserve(int fd, uint64_t offset, uint64_t size);

/*
 * Call `function` in a task that shares our memory, but has a stack of its own
 * and a copy of our descriptors, and wait for its result.
 */
int rt_run_apart(int (*function)(void *argument), void *argument);

/*
 * Note what standard error is. A library that is loaded `late` may find that
 * the program has put a file of its own there already.
 */
void rt_report_start(bool late);

/*
 * One line on standard error, if descriptor 2 still is that. `error` is 0 or a
 * negative errno to append. Needs no guard.
 */
__attribute__((format(printf, 2, 3))) void rt_report(int error,
						     const char *format, ...);

#endif
