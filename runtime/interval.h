#ifndef RUNTIME_INTERVAL_H
#define RUNTIME_INTERVAL_H

/*
 * Start the thread that CTXPROF_INTERVAL asks for, if it does. Call this under
 * a signal guard, so that the thread never takes a signal that is meant for the
 * program.
 */
void rt_interval_start(void);

/* End the thread, and wait for that. Call this with no lock held. */
void rt_interval_stop(void);

#endif
