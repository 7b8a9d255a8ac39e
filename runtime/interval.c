#include "runtime/interval.h"
#include "runtime/io.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/os.h"
#include "runtime/output.h"
#include "runtime/settings.h"

static pthread_t thread;
static bool is_running;
static sem_t stop;

/*
 * A program whose main thread called pthread_exit() ends with its last thread,
 * and ours must not keep it alive. The main thread lingers with no executable,
 * and the folder of threads has two links more than there are threads.
 */
static bool is_last_thread(void)
{
	struct stat threads;
	char byte;

	return readlinkat(AT_FDCWD, "/proc/self/exe", &byte, 1) < 0 &&
	       errno == ENOENT && !stat("/proc/self/task", &threads) &&
	       threads.st_nlink == 4;
}

/* False if the thread is to stop. */
static bool sleep_until(uint64_t ns)
{
	const struct timespec time = { (time_t)(ns / SECOND),
				       (long)(ns % SECOND) };

	return sem_clockwait(&stop, CLOCK_MONOTONIC, &time);
}

static void *run(void *unused)
{
	uint64_t interval = rt_settings.interval_ns;
	uint64_t now = clock_uptime(), due = now + interval;
	struct rt_signal_guard guard;

	pthread_setname_np(pthread_self(), "ctxprof");
	do {
		if (!sleep_until(due < now + SECOND ? due : now + SECOND))
			break;
		now = clock_uptime();
		if (now < due || !rt_lock(&guard, 0))
			continue;
		rt_output_periodic();
		rt_unlock(&guard);

		/* Skip the turns that a slow dump or a suspension missed. */
		now = clock_uptime();
		due = due + interval > now ? due + interval : now + interval;
	} while (!is_last_thread());
	return unused;
}

void rt_interval_start(void)
{
	int error;

	is_running = false;
	if (!rt_settings.interval_ns || !rt_may(RT_FILES))
		return;
	sem_init(&stop, 0, 0);
	error = pthread_create(&thread, NULL, run, NULL);
	if (error)
		rt_report(-error, "CTXPROF_INTERVAL: cannot start a thread");
	is_running = !error;
}

void rt_interval_stop(void)
{
	if (!exchange(&is_running, false))
		return;
	sem_post(&stop);
	pthread_join(thread, NULL);
}
