/* A child of fork() starts with no counts, and writes only its own. */
#ifndef RUNTIME_FORK_H
#define RUNTIME_FORK_H

/* Install the handlers. */
void rt_fork_start(void);

#endif
