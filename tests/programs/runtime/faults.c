/*
 * Linked with --wrap for the calls below, this spoils the FAULT_AT-th of them
 * that changes a file. FAULT is "error", or "before" or "after" to be killed
 * there. It writes "fault" to standard output when it strikes.
 */
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

ssize_t __real_write(int fd, const void *bytes, size_t size);

static const char *next_fault(void)
{
	static long calls;
	const char *at = getenv("FAULT_AT"), *fault = getenv("FAULT");

	if (!at || !fault || ++calls != strtol(at, NULL, 10))
		return "";
	__real_write(1, "fault\n", 6);
	if (!strcmp(fault, "before"))
		raise(SIGKILL);
	return fault;
}

#define WRAP(type, name, parameters, arguments, applies, failure)  \
	type __real_##name parameters;                             \
	type __wrap_##name parameters                              \
	{                                                          \
		const char *fault = (applies) ? next_fault() : ""; \
		type result;                                       \
                                                                   \
		if (!strcmp(fault, "error")) {                     \
			errno = ENOSPC;                            \
			return failure;                            \
		}                                                  \
		result = __real_##name arguments;                  \
		if (*fault)                                        \
			raise(SIGKILL);                            \
		return result;                                     \
	}

WRAP(ssize_t, write, (int fd, const void *bytes, size_t size),
     (fd, bytes, size), fd > 2, -1)
WRAP(int, renameat, (int a, const char *from, int b, const char *to),
     (a, from, b, to), true, -1)
WRAP(int, renameat2,
     (int a, const char *from, int b, const char *to, unsigned flags),
     (a, from, b, to, flags), true, -1)
WRAP(int, unlinkat, (int at, const char *path, int flags), (at, path, flags),
     true, -1)
WRAP(int, fsync, (int fd), (fd), true, -1)
WRAP(int, posix_fallocate, (int fd, off_t offset, off_t size),
     (fd, offset, size), true, ENOSPC)
