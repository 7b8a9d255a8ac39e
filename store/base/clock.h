/* Times are nanoseconds since 1970 UTC, and durations are nanoseconds. */
#ifndef STORE_BASE_CLOCK_H
#define STORE_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define CTXPROF_MILLISECOND UINT64_C(1000000)
#define CTXPROF_SECOND (1000 * CTXPROF_MILLISECOND)
#define CTXPROF_MINUTE (60 * CTXPROF_SECOND)
#define CTXPROF_HOUR (60 * CTXPROF_MINUTE)
#define CTXPROF_DAY (24 * CTXPROF_HOUR)

static inline uint64_t ctxprof_time(struct timespec time)
{
	if (time.tv_sec < 0)
		return 0;
	return (uint64_t)time.tv_sec * CTXPROF_SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t ctxprof_clock(clockid_t clock)
{
	struct timespec time = { 0 };

	clock_gettime(clock, &time);
	return ctxprof_time(time);
}

static inline uint64_t ctxprof_now(void)
{
	return ctxprof_clock(CLOCK_REALTIME);
}

/* For deadlines: never steps back. */
static inline uint64_t ctxprof_uptime(void)
{
	return ctxprof_clock(CLOCK_MONOTONIC);
}

#endif
