/*
 * For LD_PRELOAD: one process's time of day is off by $CLOCK_SHIFT seconds, or
 * by as many as the file $CLOCK_SHIFT_FILE holds just then, in 8 bytes.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const volatile int64_t *moving;

__attribute__((constructor)) static void map_file(void)
{
	const char *path = getenv("CLOCK_SHIFT_FILE");
	const int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	if (fd < 0)
		return;
	moving = mmap(NULL, sizeof(*moving), PROT_READ, MAP_SHARED, fd, 0);
	close(fd);
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	const char *shift = getenv("CLOCK_SHIFT");
	const int result = (int)syscall(SYS_clock_gettime, clock_id, tp);

	if (!result && shift && clock_id == CLOCK_REALTIME)
		tp->tv_sec += moving ? *moving : strtoll(shift, NULL, 10);
	return result;
}
