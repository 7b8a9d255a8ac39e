/*
 * How calls of libc reach the host, from any module: announced, or by way of a
 * replacement. Only functions that are plain system calls are replaced, for the
 * sake of callers that ctxprof-cc did not compile.
 */
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "runtime/announce.h"
#include "runtime/module.h"
#include "runtime/signals.h"

/* A program's own definition wins. */
#define REPLACEMENT __attribute__((weak, visibility("default")))

void __ctxprof_before(long number, long first, long second, long third);
void __ctxprof_after(void);

/* Whether a departure was announced in this module. */
static bool may_have_left;

void __ctxprof_before(long number, long first, long second, long third)
{
	const long arguments[ANNOUNCE_ARGUMENTS] = { first, second, third };

	if (!is_announced(number) || !load_acquire(&rt_this_module))
		return;
	if (is_departure(number))
		store_relaxed(&may_have_left, true);
	rt_host->before(number, arguments);
}

void __ctxprof_after(void)
{
	if (load_relaxed(&may_have_left) && exchange(&may_have_left, false))
		rt_host->stay();
}

static int forward(int number, const struct sigaction *action,
		   struct sigaction *old)
{
	return rt_module_host()->sigaction(number, action, old);
}

static sighandler_t set_handler(int number, sighandler_t handler,
				unsigned flags)
{
	struct sigaction old,
		action = { .sa_handler = handler, .sa_flags = (int)flags };

	if (handler == SIG_ERR) {
		errno = EINVAL;
		return SIG_ERR;
	}
	if (!(flags & SA_NODEFER))
		sigaddset(&action.sa_mask, number);
	return forward(number, &action, &old) ? SIG_ERR : old.sa_handler;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's */

REPLACEMENT int sigaction(int number, const struct sigaction *action,
			  struct sigaction *old)
{
	return forward(number, action, old);
}

/* ssignal() is glibc's own signal(), which also heeds siginterrupt(). */
REPLACEMENT sighandler_t signal(int number, sighandler_t handler)
{
	struct sigaction old;

	if (handler == SIG_DFL || number == SIGBUS || number == SIGABRT)
		return set_handler(number, handler, SA_RESTART);
	if (forward(number, NULL, &old) || ssignal(number, handler) == SIG_ERR)
		return SIG_ERR;
	return old.sa_handler;
}

/* What signal() means to a program that is compiled as strict ISO C. */
REPLACEMENT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
	return set_handler(number, handler, SA_RESETHAND | SA_NODEFER);
}

REPLACEMENT void _exit(int status)
{
	__ctxprof_before(SYS_exit_group, status, 0, 0);
	for (;;)
		syscall(SYS_exit_group, status);
}

REPLACEMENT void _Exit(int status)
{
	_exit(status);
}

REPLACEMENT int prctl(int option, ...)
{
	long words[4];
	va_list rest;

	va_start(rest, option);
	for (size_t i = 0; i < 4; i++)
		words[i] = va_arg(rest, long);
	va_end(rest);
	if (option == PR_SET_SECCOMP)
		__ctxprof_before(SYS_prctl, option, words[0], words[1]);
	return (int)syscall(SYS_prctl, option, words[0], words[1], words[2],
			    words[3]);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
