#include "ingest/server/loop.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

/*
 * While a request lingers, the library always says that it has work. Work that
 * no callback tells of, such as a handshake, then waits this long at most.
 */
#define LINGER_MILLISECONDS 2

static int time_to_sleep(const struct server_loop *loop)
{
	MHD_UNSIGNED_LONG_LONG milliseconds;

	if (loop->unfinished)
		return 0;
	if (!MHD_get_timeout(loop->library, &milliseconds))
		return -1;
	if (loop->lingering && !loop->advanced && !loop->responding)
		return LINGER_MILLISECONDS;
	return (int)MIN(milliseconds, INT_MAX);
}

static void *run(void *argument)
{
	struct server_loop *loop = argument;
	const union MHD_DaemonInfo *info =
		MHD_get_daemon_info(loop->library, MHD_DAEMON_INFO_EPOLL_FD);
	struct pollfd events[] = { { .fd = loop->wake, .events = POLLIN },
				   { .fd = info->epoll_fd, .events = POLLIN } };

	for (loop->woken = false; !loop->ending; loop->woken = false) {
		eventfd_t count;
		int timeout;

		loop->lingering = loop->advanced = loop->unfinished = false;
		(void)MHD_run(loop->library);
		timeout = time_to_sleep(loop);
		if (timeout && poll(events, 2, timeout) > 0 && events->revents)
			(void)eventfd_read(loop->wake, &count);
	}
	return NULL;
}

enum ctxprof_status server_loop_start(struct server_loop *loop,
				      struct ctxprof_error *err)
{
	loop->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (loop->wake < 0)
		return fail_errno(err, "cannot start a thread");
	errno = pthread_create(&loop->thread, NULL, run, loop);
	if (errno) {
		error_set_errno(err, "cannot start a thread");
		close(loop->wake);
		return error_status(err);
	}
	loop->running = true;
	return CTXPROF_OK;
}

void server_loop_wake(struct server_loop *loop)
{
	if (!atomic_exchange(&loop->woken, true))
		(void)eventfd_write(loop->wake, 1);
}

void server_loop_stop(struct server_loop *loop)
{
	if (loop->running) {
		loop->ending = true;
		server_loop_wake(loop);
		pthread_join(loop->thread, NULL);
		close(loop->wake);
	}
	if (loop->library)
		MHD_stop_daemon(loop->library);
}
