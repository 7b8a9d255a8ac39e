#include "runtime/io.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/os.h"

/* Programs expect the lowest free descriptors to be theirs. */
#define HIGH_DESCRIPTOR 512

#define APART_STACK ((size_t)256 << 10)

static struct rt_kept standard_error;

void rt_keep(struct rt_kept *kept, int fd)
{
	struct rlimit limit;
	struct stat status;
	int lowest = HIGH_DESCRIPTOR;

	*kept = (struct rt_kept){ 0 };
	if (fstat(fd, &status))
		return;
	if (!getrlimit(RLIMIT_NOFILE, &limit) &&
	    limit.rlim_cur / 2 < HIGH_DESCRIPTOR)
		lowest = (int)(limit.rlim_cur / 2);
	kept->inode = rt_inode_of(&status);
	kept->fd = fcntl(fd, F_DUPFD_CLOEXEC, lowest);
}

int rt_kept_fd(const struct rt_kept *kept)
{
	struct stat status;

	if (!kept->inode.number || !rt_may(RT_FILES) ||
	    fstat(kept->fd, &status))
		return -1;
	return rt_inode_is(kept->inode, &status) ? kept->fd : -1;
}

void rt_kept_close(struct rt_kept *kept)
{
	if (rt_kept_fd(kept) >= 0)
		close(kept->fd);
	*kept = (struct rt_kept){ 0 };
}

static sigset_t pending_signals(void)
{
	sigset_t pending;

	sigemptyset(&pending);
	if (rt_may(RT_FILES))
		sigpending(&pending);
	return pending;
}

/* Take back the signal that came with `error`, unless it was there before. */
static int fail_quietly(int error, const sigset_t *before)
{
	int raised = error == EPIPE ? SIGPIPE : error == EFBIG ? SIGXFSZ : 0;
	sigset_t set;

	if (raised && rt_may(RT_FILES) && !sigismember(before, raised)) {
		sigemptyset(&set);
		sigaddset(&set, raised);
		sigtimedwait(&set, NULL, &(struct timespec){ 0 });
	}
	return -error;
}

int rt_write_all(int fd, const void *bytes, size_t size)
{
	const sigset_t pending = pending_signals();

	for (size_t done = 0; done < size;) {
		ssize_t n = write(fd, (const char *)bytes + done, size - done);

		if (n > 0)
			done += (size_t)n;
		else if (n < 0 && errno == EAGAIN)
			ppoll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, NULL,
			      NULL);
		else if (!n || errno != EINTR)
			return fail_quietly(n ? errno : EIO, &pending);
	}
	return 0;
}

int rt_reserve(int fd, uint64_t offset, uint64_t size)
{
	const sigset_t pending = pending_signals();

	return fail_quietly(posix_fallocate(fd, (off_t)offset, (off_t)size),
			    &pending);
}

struct apart_call {
	int (*function)(void *argument);
	void *argument;
	int result;
};

static int make_call(void *opaque)
{
	struct apart_call *call = opaque;

	call->result = call->function(call->argument);
	return 0;
}

/* The task ends with no signal, so the program's wait() never sees it. */
int rt_run_apart(int (*function)(void *argument), void *argument)
{
	struct apart_call call = { function, argument, -ECHILD };
	char *stack = rt_map(NULL, APART_STACK);
	pid_t task;

	if (!stack)
		return -ENOMEM;
	task = clone(make_call, stack + APART_STACK, CLONE_VM | CLONE_VFORK,
		     &call);
	if (task < 0)
		call.result = -errno;
	else
		waitpid(task, NULL, __WALL);
	rt_unmap(stack, APART_STACK);
	return call.result;
}

void rt_report_start(bool late)
{
	struct stat status;

	if (fstat(STDERR_FILENO, &status))
		return;
	/* A shell opens a log for writing only. */
	if (late && S_ISREG(status.st_mode) &&
	    (fcntl(STDERR_FILENO, F_GETFL) & O_ACCMODE) != O_WRONLY)
		return;
	standard_error =
		(struct rt_kept){ STDERR_FILENO, rt_inode_of(&status) };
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
	if (rt_kept_fd(&standard_error) >= 0)
		rt_write_all(STDERR_FILENO, line, (size_t)length);
	rt_signal_guard_end(&guard);
}
