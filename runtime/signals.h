/*
 * A last dump when SIGTERM or SIGINT is about to kill the process. Our handler
 * stands in for SIG_DFL, and sigaction() and signal() are replaced so that the
 * program sees SIG_DFL there.
 */
#ifndef RUNTIME_SIGNALS_H
#define RUNTIME_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

/* glibc's own name for sigaction(), in static and dynamic links alike. */
int __sigaction(int number, const struct sigaction *action,
		struct sigaction *old);

void rt_signals_start(void);

/* Whether a handler of ours may stand in for SIG_DFL for this signal. */
bool rt_signals_handles(int number);

/* sigaction(), as the host does it for all modules. */
int rt_signals_action(int number, const struct sigaction *action,
		      struct sigaction *old);

#endif
