/* Ending in good order on SIGTERM or SIGINT. */
#ifndef INGEST_STOP_H
#define INGEST_STOP_H

#include "store/base/error.h"

#include <stdint.h>

/* From now on those signals only ask for a stop. Call before any thread. */
enum ctxprof_status ctxprof_stop_init(struct ctxprof_error *err);

/* Ask for a stop, as a signal would. Any thread may call these. */
void ctxprof_stop_request(void);
bool ctxprof_stop_requested(void);

/* For poll(): readable for good once a stop has been asked for. */
int ctxprof_stop_descriptor(void);

/* Sleep for `duration` or until a stop, and return whether there is one. */
bool ctxprof_stop_wait(uint64_t duration);

/* A duration as a timeout for poll(), rounded up. */
int ctxprof_poll_timeout(uint64_t duration);

#endif
