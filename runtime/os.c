#include "runtime/os.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

/* Where memory comes from without RT_MAP. What lies above `used` is zero. */
static struct map_reserve {
	char *start;
	size_t size;
	size_t used;
} reserve;

void rt_signal_guard_begin(struct rt_signal_guard *guard)
{
	sigset_t all;

	guard->error = errno;
	sigfillset(&all);
	sigdelset(&all, SIGBUS);
	guard->has_blocked = rt_may(RT_SIGNAL);
	if (guard->has_blocked)
		pthread_sigmask(SIG_BLOCK, &all, &guard->mask);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard->cancel_state);
}

void rt_signal_guard_end(const struct rt_signal_guard *guard)
{
	pthread_setcancelstate(guard->cancel_state, NULL);
	if (guard->has_blocked)
		pthread_sigmask(SIG_SETMASK, &guard->mask, NULL);
	errno = guard->error;
}

bool rt_lock(struct rt_signal_guard *guard, unsigned seconds)
{
	const struct timespec limit = { (time_t)(rt_now() / SECOND + seconds),
					0 };

	rt_signal_guard_begin(guard);
	if (seconds ? !pthread_mutex_timedlock(&lock, &limit)
		    : !pthread_mutex_lock(&lock))
		return true;
	rt_signal_guard_end(guard);
	return false;
}

void rt_unlock(const struct rt_signal_guard *guard)
{
	pthread_mutex_unlock(&lock);
	rt_signal_guard_end(guard);
}

void rt_lock_after_fork(void)
{
	lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
}

static void *map(void *fixed_address, size_t size, int flags)
{
	int error = errno;
	long address = syscall(
		SYS_mmap, fixed_address, size, (long)(PROT_READ | PROT_WRITE),
		(long)(MAP_PRIVATE | MAP_ANONYMOUS | flags), -1L, 0L);

	errno = error;
	return address == -1 ? NULL : (void *)address;
}

void *rt_map(void *fixed_address, size_t size)
{
	size_t used;

	if (fixed_address || rt_may(RT_MAP))
		return map(fixed_address, size, fixed_address ? MAP_FIXED : 0);
	size = round_up(size, getauxval(AT_PAGESZ));
	used = load_relaxed(&reserve.used);
	while (size <= reserve.size - used)
		if (compare_exchange(&reserve.used, &used, used + size))
			return reserve.start + used;
	return NULL;
}

/* The reserve takes back only what it gave last. */
void rt_unmap(void *address, size_t size)
{
	size_t end;

	if (rt_may(RT_MAP)) {
		munmap(address, size);
		return;
	}
	size = round_up(size, getauxval(AT_PAGESZ));
	end = load_relaxed(&reserve.used);
	if (end < size || address != reserve.start + end - size)
		return;
	memset(address, 0, size);
	compare_exchange(&reserve.used, &end, end - size);
}

bool rt_has_room(size_t size)
{
	void *room;

	if (!rt_may(RT_MAP))
		return size <= reserve.size - load_relaxed(&reserve.used);
	room = map(NULL, size, 0);
	if (room)
		munmap(room, size);
	return room;
}

/* Where address space is scarce, the program keeps most of it. */
void rt_map_prepare(size_t size)
{
	struct rlimit limit;

	if (rt_may(RT_FILES) && !getrlimit(RLIMIT_AS, &limit) &&
	    size > limit.rlim_cur / 4)
		size = limit.rlim_cur / 4;
	while (size && !(reserve.start = map(NULL, size, MAP_NORESERVE)))
		size /= 4;
	reserve.size = size;
}

uint64_t rt_now(void)
{
	return clock_read(rt_may(RT_FILES) ? CLOCK_REALTIME
					   : CLOCK_REALTIME_COARSE);
}
