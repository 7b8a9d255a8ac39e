#include "runtime/signals.h"

#include <errno.h>
#include <unistd.h>

#include "runtime/os.h"
#include "runtime/output.h"

/* How long a dying process waits for another thread's dump. */
#define PATIENCE_SECONDS 10

/* What the program believes is set, while one of our handlers is. */
static struct saved_action {
	struct sigaction fatal;
	struct sigaction once;
} saved_actions[2];

static bool started;

bool rt_signals_handles(int number)
{
	return number == SIGTERM || number == SIGINT;
}

static struct saved_action *saved_action_of(int number)
{
	return &saved_actions[number == SIGTERM];
}

static void on_fatal(int number)
{
	struct rt_signal_guard guard;
	struct sigaction action;
	bool locked;
	sigset_t set;

	/* A handler that asked the kernel for the action may be chaining to us.
	 */
	if (__sigaction(number, NULL, &action) || action.sa_handler != on_fatal)
		return;

	/* Keeping the lock stops another thread from exiting first. */
	locked = rt_process_is_ours() && rt_lock(&guard, PATIENCE_SECONDS);
	if (locked)
		rt_output_last();
	__sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	sigemptyset(&set);
	sigaddset(&set, number);
	raise(number);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	if (locked)
		rt_unlock(&guard);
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
	struct saved_action *saved = saved_action_of(number);
	struct sigaction program = saved->once, fatal = fatal_action();

	saved->fatal = program;
	saved->fatal.sa_handler = SIG_DFL;
	__sigaction(number, &fatal, NULL);
	if (program.sa_flags & SA_SIGINFO)
		program.sa_sigaction(number, info, context);
	else
		program.sa_handler(number);
}

int rt_signals_action(int number, const struct sigaction *action,
		      struct sigaction *old)
{
	struct saved_action *saved = saved_action_of(number), before;
	struct sigaction real;

	if (!rt_signals_handles(number) || !load_acquire(&started))
		return __sigaction(number, action, old);
	before = *saved;
	if (action && action->sa_handler == SIG_DFL) {
		saved->fatal = *action;
		real = fatal_action();
		action = &real;
	} else if (action && action->sa_handler != SIG_IGN &&
		   (unsigned)action->sa_flags & SA_RESETHAND) {
		real = saved->once = *action;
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
