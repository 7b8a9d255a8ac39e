#include "runtime/signals.h"

#include <errno.h>
#include <unistd.h>

#include "runtime/module.h"
#include "runtime/process.h"

/* How long a dying process waits for another thread's dump. */
#define PATIENCE_SECONDS 10

/* A program's own definition wins. */
#define REPLACEMENT __attribute__((weak, visibility("default")))

/* glibc's own name for sigaction(), in static and dynamic links alike. */
int __sigaction(int number, const struct sigaction *action,
		struct sigaction *old);

/* What the program believes is set, while one of our handlers is. */
static struct disguise {
	struct sigaction fatal;
	struct sigaction once;
} disguises[2];

static bool started;

static bool is_ours(int number)
{
	return number == SIGTERM || number == SIGINT;
}

static struct disguise *disguise_of(int number)
{
	return &disguises[number == SIGTERM];
}

static void on_fatal(int number)
{
	struct rt_signal_guard shield;
	struct sigaction action;
	bool locked;
	sigset_t set;

	/* A handler that saw past the disguise may be chaining to us. */
	if (__sigaction(number, NULL, &action) || action.sa_handler != on_fatal)
		return;

	/* Keeping the lock stops another thread from exiting first. */
	locked = rt_process_is_ours() && rt_lock(&shield, PATIENCE_SECONDS);
	if (locked)
		rt_process_end();
	__sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	sigemptyset(&set);
	sigaddset(&set, number);
	raise(number);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	if (locked)
		rt_unlock(&shield);
}

static struct sigaction fatal_action(void)
{
	struct sigaction action = { .sa_handler = on_fatal,
				    .sa_flags = SA_RESTART };

	sigfillset(&action.sa_mask);
	return action;
}

/* For SA_RESETHAND: the kernel has just gone back to the real SIG_DFL. */
static void on_once(int number, siginfo_t *info, void *context)
{
	struct disguise *disguise = disguise_of(number);
	struct sigaction program = disguise->once, fatal = fatal_action();

	disguise->fatal = program;
	disguise->fatal.sa_handler = SIG_DFL;
	__sigaction(number, &fatal, NULL);
	if (program.sa_flags & SA_SIGINFO)
		program.sa_sigaction(number, info, context);
	else
		program.sa_handler(number);
}

int rt_signals_action(int number, const struct sigaction *action,
		      struct sigaction *old)
{
	struct disguise *disguise = disguise_of(number), before;
	struct sigaction real;

	if (!is_ours(number) || !load_acquire(&started))
		return __sigaction(number, action, old);
	before = *disguise;
	if (action && action->sa_handler == SIG_DFL) {
		disguise->fatal = *action;
		real = fatal_action();
		action = &real;
	} else if (action && action->sa_handler != SIG_IGN &&
		   (unsigned)action->sa_flags & SA_RESETHAND) {
		real = disguise->once = *action;
		real.sa_sigaction = on_once;
		real.sa_flags |= SA_SIGINFO;
		action = &real;
	}
	if (__sigaction(number, action, old))
		return -1;
	if (old && old->sa_handler == on_fatal)
		*old = before.fatal;
	else if (old && old->sa_sigaction == on_once)
		*old = before.once;
	return 0;
}

void rt_signals_start(void)
{
	static const int numbers[] = { SIGTERM, SIGINT };

	/* The first process of a container ignores what it does not handle. */
	if (getpid() == 1)
		return;
	store_release(&started, true);
	for (size_t i = 0; i < 2; i++) {
		struct sigaction action;

		if (!__sigaction(numbers[i], NULL, &action))
			rt_signals_action(numbers[i], &action, NULL);
	}
}

/* The replacements, which work in every module. */

static int forward(int number, const struct sigaction *action,
		   struct sigaction *old)
{
	if (!is_ours(number))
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

	if (!is_ours(number))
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
