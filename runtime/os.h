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

static inline size_t round_up(size_t size, size_t unit)
{
	return (size + unit - 1) / unit * unit;
}

/* Between these two no signal or cancellation arrives, and errno is kept. */
struct rt_signal_guard {
	sigset_t mask;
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

/* The counts in memory are this process's: at the start, and after a fork. */
void rt_own_process(void);

/*
 * False in a child that had no fork handler, after vfork() or a raw clone(). It
 * cannot tell its parent's counts from its own, and writes nothing.
 */
bool rt_process_is_ours(void);

/* Zeroed private pages, or NULL. Calls nothing that a program may replace. */
void *rt_map(void *fixed_address, size_t size);

/*
 * These two return 0 or a negative errno. Call them under a signal guard: they
 * take back the SIGPIPE or SIGXFSZ that a failure raises.
 */
int rt_write_all(int fd, const void *bytes, size_t size);
int rt_reserve(int fd, uint64_t offset, uint64_t size);

/* One line on standard error. `error` is 0 or a negative errno to append. */
__attribute__((format(printf, 2, 3))) void rt_report(int error,
						     const char *format, ...);

#endif
