/* Ending in good order on SIGTERM or SIGINT. */
#ifndef BASE_CLI_STOP_H
#define BASE_CLI_STOP_H

#include "base/error.h"

#include <stdint.h>

/*
 * From now on those signals ask for a stop, and end the process if it is still
 * there 1.5 s later; a daemon must be safe to kill anyway. Call before any
 * thread.
 */
enum ctxprof_status stop_init(struct ctxprof_error *err);

/* Ask for a stop, as a signal would. Any thread may call these. */
void stop_request(void);
bool stop_requested(void);

/* For poll(): readable for good once a stop has been asked for. */
int stop_descriptor(void);

/* Sleep for `duration` or until a stop, and return whether there is one. */
bool stop_wait(uint64_t duration);

/* A duration as a timeout for poll(), rounded up. */
int poll_timeout(uint64_t duration);

#endif
