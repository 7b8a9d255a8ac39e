/* What a long-running verb tells its operator. */
#ifndef INGEST_LOG_H
#define INGEST_LOG_H

#include "store/base/error.h"

/*
 * Write the time and the text to stderr as one line, whatever characters the
 * arguments hold. Any thread may call it; errno is kept.
 */
void ctxprof_log(const char *format, ...) CTXPROF_PRINTF(1, 2);

#endif
