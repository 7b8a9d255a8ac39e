/*
 * A last dump when a signal is about to kill the process. Our handler stands in
 * for SIG_DFL, and sigaction() and signal() are replaced so that the program
 * sees SIG_DFL there.
 */
#ifndef RUNTIME_SIGNALS_H
#define RUNTIME_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

/* How long a process that ends waits for another thread's dump. */
#define RT_PATIENCE_SECONDS 10

/* glibc's own name for sigaction(), in static and dynamic links alike. */
int __sigaction(int number, const struct sigaction *action,
		struct sigaction *old);

/*
 * Install the handlers that the process needs, and remove those that it does
 * not: at the start and after a fork. Without `may_signal`, remove them all.
 */
void rt_signals_update(bool may_signal);

/* sigaction(), as the host does it for all modules. */
int rt_signals_action(int number, const struct sigaction *action,
		      struct sigaction *old);

#endif
