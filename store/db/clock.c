#include "store/db/clock.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/sysinfo.h>
#include <unistd.h>
#include <xxhash.h>

static uint32_t this_boot;

static void read_boot_id(void)
{
	const int fd =
		open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	char text[36];

	if (fd < 0)
		return;
	if (read(fd, text, sizeof(text)) == sizeof(text))
		this_boot = (uint32_t)XXH3_64bits(text, sizeof(text));
	close(fd);
}

void db_clock_advance(struct db_clock *clock)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const uint64_t now = clock_now();
	struct sysinfo system = { 0 };
	uint64_t passed;
	uint32_t uptime;

	pthread_once(&once, read_boot_id);
	sysinfo(&system);
	uptime = (uint32_t)system.uptime;

	/* The last writer may have run on another machine a moment ago. */
	if (clock->boot != this_boot || uptime < clock->uptime)
		passed = MIN(uptime * SECOND, DAY / 2);
	else
		passed = (uptime - clock->uptime) * SECOND;
	if (clock->time < EARLIEST_TIME)
		clock->time = now;
	else if (now > clock->time)
		clock->time = MIN(now, clock->time + 2 * passed);
	clock->boot = this_boot;
	clock->uptime = uptime;
}

uint64_t db_clock_past(const struct db_clock *clock)
{
	const uint64_t now = clock_now();

	return now <= clock->time + CLOCK_TOLERANCE ? now : clock->time;
}

uint64_t db_clock_present(const struct db_clock *clock)
{
	const uint64_t now = clock_now();

	return now + CLOCK_TOLERANCE >= clock->time ? now : clock->time;
}
