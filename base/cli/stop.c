#include "base/cli/stop.h"

#include "base/clock.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

static atomic_bool requested;
static int event = -1;

void stop_request(void)
{
	const int saved = errno;

	requested = true;
	(void)eventfd_write(event, 1);
	errno = saved;
}

static void on_signal(int number)
{
	(void)number;
	stop_request();
}

enum ctxprof_status stop_init(struct ctxprof_error *err)
{
	const struct sigaction action = { .sa_handler = on_signal,
					  .sa_flags = SA_RESTART };

	event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (event < 0 || sigaction(SIGTERM, &action, NULL) ||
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
