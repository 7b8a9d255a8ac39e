#include "runtime/interval.h"

#include <errno.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/os.h"
#include "runtime/output.h"
#include "runtime/settings.h"

/*
 * A program whose main thread called pthread_exit() ends with its last thread,
 * and ours must not keep it alive. The main thread lingers with no executable,
 * and the folder of threads has two links more than there are threads.
 */
static bool is_last_thread(void)
{
	struct stat threads;
	char byte;

	return readlink("/proc/self/exe", &byte, 1) < 0 && errno == ENOENT &&
	       !stat("/proc/self/task", &threads) && threads.st_nlink == 4;
}

static void sleep_until(uint64_t ns)
{
	const struct timespec time = { (time_t)(ns / SECOND),
				       (long)(ns % SECOND) };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

static void *run(void *unused)
{
	uint64_t interval = rt_settings.interval_ns;
	uint64_t now = clock_uptime(), due = now + interval;
	struct rt_signal_guard guard;

	pthread_setname_np(pthread_self(), "ctxprof");
	do {
		sleep_until(due < now + SECOND ? due : now + SECOND);
		now = clock_uptime();
		if (now < due || !rt_lock(&guard, 0))
			continue;
		rt_output_unasked(RT_PERIODIC);
		rt_unlock(&guard);

		/* Skip the turns that a slow dump or a suspension missed. */
		now = clock_uptime();
		due = due + interval > now ? due + interval : now + interval;
	} while (!is_last_thread());
	return unused;
}

void rt_interval_start(void)
{
	pthread_t thread;
	int error;

	if (!rt_settings.interval_ns)
		return;
	error = pthread_create(&thread, NULL, run, NULL)
			?: pthread_detach(thread);
	if (error)
		rt_report(-error, "CTXPROF_INTERVAL: cannot start a thread");
}
