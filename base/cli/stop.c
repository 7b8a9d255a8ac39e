#include "base/cli/stop.h"

#include "base/clock.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

static atomic_bool requested;
static int event = -1;
static timer_t grace;

void stop_request(void)
{
	const int saved = errno;

	requested = true;
	(void)eventfd_write(event, 1);
	errno = saved;
}

static void on_signal(int number)
{
	static const struct itimerspec limit = {
		.it_value = { 1, 500 * MILLISECOND }
	};

	(void)number;
	if (!requested)
		(void)timer_settime(grace, 0, &limit, NULL);
	stop_request();
}

static void on_alarm(int number)
{
	static const char text[] =
		"stopping now; unfinished work will be sent again\n";

	(void)number;
	(void)!write(STDERR_FILENO, text, sizeof(text) - 1);
	_exit(0);
}

enum ctxprof_status stop_init(struct ctxprof_error *err)
{
	const struct sigaction action = { .sa_handler = on_signal,
					  .sa_flags = SA_RESTART };

	event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (event < 0 || timer_create(CLOCK_MONOTONIC, NULL, &grace) ||
	    signal(SIGALRM, on_alarm) == SIG_ERR ||
	    sigaction(SIGTERM, &action, NULL) ||
	    sigaction(SIGINT, &action, NULL) ||
	    signal(SIGPIPE, SIG_IGN) == SIG_ERR)
		return fail_errno(err, "cannot handle signals");
	return CTXPROF_OK;
}

bool stop_requested(void)
{
	return requested;
}

int stop_descriptor(void)
{
	return event;
}

bool stop_wait(uint64_t duration)
{
	struct pollfd stop = { .fd = event, .events = POLLIN };

	(void)poll(&stop, 1, poll_timeout(duration));
	return requested;
}

int poll_timeout(uint64_t duration)
{
	const uint64_t whole = duration / MILLISECOND;

	if (whole >= INT_MAX)
		return INT_MAX;
	return (int)whole + (duration % MILLISECOND != 0);
}
