#include "runtime/os.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pid_t owner;

void rt_signal_guard_begin(struct rt_signal_guard *guard)
{
	sigset_t all;

	guard->error = errno;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &guard->mask);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard->cancel_state);
}

void rt_signal_guard_end(const struct rt_signal_guard *guard)
{
	pthread_setcancelstate(guard->cancel_state, NULL);
	pthread_sigmask(SIG_SETMASK, &guard->mask, NULL);
	errno = guard->error;
}

bool rt_lock(struct rt_signal_guard *guard, unsigned seconds)
{
	struct timespec limit;

	rt_signal_guard_begin(guard);
	clock_gettime(CLOCK_REALTIME, &limit);
	limit.tv_sec += seconds;
	if (seconds ? !pthread_mutex_timedlock(&lock, &limit)
		    : !pthread_mutex_lock(&lock))
		return true;
	rt_signal_guard_end(guard);
	return false;
}

void rt_unlock(const struct rt_signal_guard *guard)
{
	pthread_mutex_unlock(&lock);
	rt_signal_guard_end(guard);
}

void rt_lock_after_fork(void)
{
	lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
}

void rt_own_process(void)
{
	owner = getpid();
}

bool rt_process_is_ours(void)
{
	return owner == getpid();
}

void *rt_map(void *fixed_address, size_t size)
{
	int error = errno;
	long address = syscall(SYS_mmap, fixed_address, size,
			       (long)(PROT_READ | PROT_WRITE),
			       (long)(MAP_PRIVATE | MAP_ANONYMOUS |
				      (fixed_address ? MAP_FIXED : 0)),
			       -1L, 0L);

	errno = error;
	return address == -1 ? NULL : (void *)address;
}

/* Take back the signal that came with `error`, unless it was there before. */
static int fail_quietly(int error, const sigset_t *before)
{
	int raised = error == EPIPE ? SIGPIPE : error == EFBIG ? SIGXFSZ : 0;
	sigset_t set;

	if (raised && !sigismember(before, raised)) {
		sigemptyset(&set);
		sigaddset(&set, raised);
		sigtimedwait(&set, NULL, &(struct timespec){ 0 });
	}
	return -error;
}

int rt_write_all(int fd, const void *bytes, size_t size)
{
	sigset_t pending;

	sigpending(&pending);
	for (size_t done = 0; done < size;) {
		ssize_t n = write(fd, (const char *)bytes + done, size - done);

		if (n > 0)
			done += (size_t)n;
		else if (n < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, -1);
		else if (!n || errno != EINTR)
			return fail_quietly(n ? errno : EIO, &pending);
	}
	return 0;
}

int rt_reserve(int fd, uint64_t offset, uint64_t size)
{
	sigset_t pending;

	sigpending(&pending);
	return fail_quietly(posix_fallocate(fd, (off_t)offset, (off_t)size),
			    &pending);
}

void rt_report(int error, const char *format, ...)
{
	struct rt_signal_guard guard;
	char text[384], line[512];
	va_list arguments;
	int length;

	rt_signal_guard_begin(&guard);
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (char *c = text; *c; c++)
		if ((unsigned char)*c < ' ')
			*c = '?';
	length = snprintf(line, sizeof(line), "ctxprof: %s%s%.100s\n", text,
			  error ? ": " : "",
			  error ? strerrordesc_np(-error) : "");
	rt_write_all(STDERR_FILENO, line, (size_t)length);
	rt_signal_guard_end(&guard);
}
