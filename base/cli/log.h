/* What a long-running verb tells its operator. */
#ifndef BASE_CLI_LOG_H
#define BASE_CLI_LOG_H

#include "base/error.h"

/*
 * Write the time and the text to stderr as one line, whatever characters the
 * arguments hold. Any thread may call it; errno is kept.
 */
void cli_log(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
