/*
 * A last dump when SIGTERM or SIGINT is about to kill the process. Our handler
 * stands in for SIG_DFL, and sigaction() and signal() are replaced so that the
 * program sees SIG_DFL there.
 */
#ifndef RUNTIME_SIGNALS_H
#define RUNTIME_SIGNALS_H

#include <signal.h>

void rt_signals_start(void);

/* sigaction(), as the host does it for all modules. */
int rt_signals_action(int number, const struct sigaction *action,
		      struct sigaction *old);

#endif
