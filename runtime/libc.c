/* Replacements for functions of libc. They work in every module. */
#include <errno.h>

#include "runtime/module.h"
#include "runtime/signals.h"

/* A program's own definition wins. */
#define REPLACEMENT __attribute__((weak, visibility("default")))

static int forward(int number, const struct sigaction *action,
		   struct sigaction *old)
{
	if (!rt_signals_handles(number))
		return __sigaction(number, action, old);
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

	if (!rt_signals_handles(number))
		return ssignal(number, handler);
	if (handler == SIG_DFL)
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

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
