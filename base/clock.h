/* Times are nanoseconds since 1970 UTC, and durations are nanoseconds. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

static inline uint64_t clock_ns_of(struct timespec time)
{
	if (time.tv_sec < 0)
		return 0;
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_read(clockid_t clock)
{
	struct timespec time = { 0 };

	clock_gettime(clock, &time);
	return clock_ns_of(time);
}

static inline uint64_t clock_now(void)
{
	return clock_read(CLOCK_REALTIME);
}

/* For deadlines: never steps back. */
static inline uint64_t clock_uptime(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

#endif
