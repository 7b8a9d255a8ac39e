/*
 * What the runtime needs of the system, in forms that the host program cannot
 * notice. All of it may be called from a signal handler.
 */
#ifndef RUNTIME_OS_H
#define RUNTIME_OS_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/clock.h"
#include "runtime/rights.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define load_relaxed(from) __atomic_load_n(from, __ATOMIC_RELAXED)
#define load_acquire(from) __atomic_load_n(from, __ATOMIC_ACQUIRE)
#define store_relaxed(to, value) __atomic_store_n(to, value, __ATOMIC_RELAXED)
#define store_release(to, value) __atomic_store_n(to, value, __ATOMIC_RELEASE)
#define exchange(at, value) __atomic_exchange_n(at, value, __ATOMIC_ACQ_REL)
#define fetch_add(to, value) __atomic_fetch_add(to, value, __ATOMIC_ACQ_REL)
#define compare_exchange(at, expected, value)                   \
	__atomic_compare_exchange_n(at, expected, value, false, \
				    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

/*
 * For a large static variable that is seldom touched. The small ones then share
 * a page, and page faults are most of what the start costs.
 */
#define RT_COLD_DATA __attribute__((section(".bss.ctxprof_cold")))

static inline size_t round_up(size_t size, size_t unit)
{
	return (size + unit - 1) / unit * unit;
}

static inline bool is_within(const void *address, const void *start,
			     size_t size)
{
	return start && (uintptr_t)address - (uintptr_t)start < size;
}

/*
 * Between these two errno is kept, and no cancellation arrives. Given
 * RT_SIGNAL, nor does any signal but the SIGBUS of a live file.
 */
struct rt_signal_guard {
	sigset_t mask;
	bool has_blocked;
	int cancel_state;
	int error;
};

void rt_signal_guard_begin(struct rt_signal_guard *guard);
void rt_signal_guard_end(const struct rt_signal_guard *guard);

/*
 * The one lock, for dumps, settings and the list of modules. It is held under
 * a signal guard, so no signal handler can wait for its own thread. Counting
 * never takes it. False, with the guard ended, if this thread holds it already
 * (the runtime called an instrumented part of libc) or `seconds`, unless 0,
 * pass.
 */
bool rt_lock(struct rt_signal_guard *guard, unsigned seconds);
void rt_unlock(const struct rt_signal_guard *guard);
void rt_lock_after_fork(void);

/* Zeroed private pages, or NULL. Calls nothing that a program may replace. */
void *rt_map(void *fixed_address, size_t size);
void rt_unmap(void *address, size_t size);

/* Whether rt_map() could give this much. */
bool rt_has_room(size_t size);

/* Before RT_MAP is lost: set address space aside for rt_map() to hand out. */
void rt_map_prepare(size_t size);

/* Without RT_FILES it is coarse, and so needs neither the kernel nor rdtsc. */
uint64_t rt_now(void);

#endif
