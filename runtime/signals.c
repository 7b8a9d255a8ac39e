#include "runtime/signals.h"

#include <errno.h>

#include "runtime/continuous.h"
#include "runtime/identity.h"
#include "runtime/os.h"
#include "runtime/outbox.h"
#include "runtime/output.h"
#include "runtime/settings.h"

/* Sets of signals. */
#define ONE(number) (UINT64_C(1) << ((number) - 1))
#define FAULTS (ONE(SIGSEGV) | ONE(SIGBUS) | ONE(SIGILL) | ONE(SIGFPE))
#define NOT_FATAL                                                    \
	(ONE(SIGCHLD) | ONE(SIGCONT) | ONE(SIGURG) | ONE(SIGWINCH) | \
	 ONE(SIGTSTP) | ONE(SIGTTIN) | ONE(SIGTTOU))
#define UNCATCHABLE (ONE(SIGKILL) | ONE(SIGSTOP))
#define LIBC_OWN (ONE(32) | ONE(33))
#define LAST_SIGNAL 64

/* What the program believes is set, while one of our handlers is. */
static struct saved_action {
	struct sigaction fatal;
	struct sigaction handled;
} saved_actions[LAST_SIGNAL + 1] RT_COLD_DATA;

static uint64_t managed;

static bool is_managed(int number)
{
	return number > 0 && number <= LAST_SIGNAL &&
	       load_acquire(&managed) & ONE(number);
}

/* Whether the instruction that caused it is run again when the handler returns.
 */
static bool is_fault(int number, const siginfo_t *info)
{
	return FAULTS & ONE(number) && info && info->si_code > 0 &&
	       info->si_code != SI_KERNEL;
}

/* Whether it was our own write to a live file, which will now succeed. */
static bool rescue(int number, const siginfo_t *info)
{
	const int error = errno;
	const bool done = number == SIGBUS && is_fault(number, info) &&
			  rt_may(RT_FILES) &&
			  (rt_continuous_rescue(info->si_addr) ||
			   rt_outbox_rescue(info->si_addr));

	errno = error;
	return done;
}

static void on_fatal(int number, siginfo_t *info, void *context)
{
	struct rt_signal_guard guard;
	struct sigaction action;
	bool locked;
	sigset_t set;

	/*
	 * A handler that asked the kernel for the action may be chaining to us,
	 * perhaps with one argument. After a fault it cannot go on.
	 */
	(void)context;
	if (__sigaction(number, NULL, &action))
		return;
	if (action.sa_sigaction != on_fatal) {
		if (!(FAULTS & ONE(number)))
			return;
		info = NULL;
	}
	if (rescue(number, info))
		return;

	/* Keeping the lock stops another thread from exiting first. */
	locked = rt_process_is_ours() && rt_lock(&guard, RT_PATIENCE_SECONDS);
	if (locked && rt_settings.signals)
		rt_output_last(RT_LAST);
	__sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);

	/* A fault comes again by itself, so that a core shows it as it was. */
	if (!is_fault(number, info)) {
		sigemptyset(&set);
		sigaddset(&set, number);
		raise(number);
		pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	}
	if (locked)
		rt_unlock(&guard);
}

static struct sigaction fatal_action(void)
{
	struct sigaction action = { .sa_sigaction = on_fatal,
				    .sa_flags = SA_RESTART | SA_SIGINFO };

	sigfillset(&action.sa_mask);
	sigdelset(&action.sa_mask, SIGBUS);
	return action;
}

/* Stands in front of those handlers of the program's that is_fronted() names.
 */
static void on_handled(int number, siginfo_t *info, void *context)
{
	struct saved_action *saved = &saved_actions[number];
	const struct sigaction program = saved->handled;
	struct rt_signal_guard guard;

	if (rescue(number, info))
		return;
	if ((unsigned)program.sa_flags & SA_RESETHAND) {
		const struct sigaction fatal = fatal_action();

		saved->fatal = program;
		saved->fatal.sa_handler = SIG_DFL;
		__sigaction(number, &fatal, NULL);
	}
	if (program.sa_flags & SA_SIGINFO)
		program.sa_sigaction(number, info, context);
	else
		program.sa_handler(number);

	/* abort() goes on to set SIG_DFL where we cannot see it. */
	if (number == SIGABRT && rt_process_is_ours() &&
	    rt_lock(&guard, RT_PATIENCE_SECONDS)) {
		if (!rt_continuous_is_on())
			rt_output_last(RT_LEAVING);
		rt_unlock(&guard);
	}
}

static bool is_fronted(int number, const struct sigaction *action)
{
	if (action->sa_handler == SIG_IGN)
		return false;
	return (unsigned)action->sa_flags & SA_RESETHAND || number == SIGABRT ||
	       (number == SIGBUS && rt_settings.continuous);
}

/* Turn what the kernel has into what the program believes. */
static void disclose(struct sigaction *action, const struct saved_action *saved)
{
	if (action->sa_sigaction == on_fatal)
		*action = saved->fatal;
	else if (action->sa_sigaction == on_handled)
		*action = saved->handled;
}

int rt_signals_action(int number, const struct sigaction *action,
		      struct sigaction *old)
{
	struct saved_action *saved, before;
	struct sigaction real;

	if (!is_managed(number))
		return __sigaction(number, action, old);
	saved = &saved_actions[number];
	before = *saved;
	if (action && action->sa_handler == SIG_DFL) {
		saved->fatal = *action;
		real = fatal_action();
		action = &real;
	} else if (action && is_fronted(number, action)) {
		real = saved->handled = *action;
		real.sa_sigaction = on_handled;
		real.sa_flags |= SA_SIGINFO;
		if (number == SIGBUS) /* a rescue must not use it up */
			real.sa_flags &= (int)~SA_RESETHAND;
		action = &real;
	}
	if (__sigaction(number, action, old))
		return -1;
	if (old)
		disclose(old, &before);
	return 0;
}

/*
 * The first process of a container ignores what it does not handle, and a
 * handler would interrupt its system calls.
 */
static uint64_t wanted_signals(void)
{
	if (rt_settings.signals && rt_process_id() != 1)
		return ~(NOT_FATAL | UNCATCHABLE | LIBC_OWN);
	return rt_settings.continuous ? ONE(SIGBUS) : 0;
}

void rt_signals_update(bool may_signal)
{
	const uint64_t wanted = may_signal ? wanted_signals() : 0;
	const uint64_t changed = wanted ^ exchange(&managed, wanted);
	const struct sigaction fatal = fatal_action();

	for (int number = 1; number <= LAST_SIGNAL; number++) {
		struct sigaction action;

		if (!(changed & ONE(number)) ||
		    __sigaction(number, NULL, &action))
			continue;
		/* The first two cases spare the start the saved actions' pages.
		 */
		if (action.sa_handler == SIG_IGN)
			continue;
		if (wanted & ONE(number) && action.sa_handler == SIG_DFL) {
			__sigaction(number, &fatal, NULL);
			continue;
		}
		disclose(&action, &saved_actions[number]);
		rt_signals_action(number, &action, NULL);
	}
}
