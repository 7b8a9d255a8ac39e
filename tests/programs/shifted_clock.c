/* For LD_PRELOAD: one process's time of day is off by $CLOCK_SHIFT seconds. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	const char *shift = getenv("CLOCK_SHIFT");
	const int result = (int)syscall(SYS_clock_gettime, clock_id, tp);

	if (!result && shift && clock_id == CLOCK_REALTIME)
		tp->tv_sec += strtoll(shift, NULL, 10);
	return result;
}
