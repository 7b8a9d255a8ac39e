#include "ingest/log.h"

#include "query/cli/print.h"
#include "store/base/clock.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void ctxprof_log(const char *format, ...)
{
	const int saved = errno;
	char time[CTXPROF_TIME_TEXT], line[4096];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	flockfile(stderr);
	(void)fprintf(stderr, "%s ", ctxprof_format_time(time, ctxprof_now()));
	ctxprof_print_text(stderr, ctxprof_span_of(line));
	(void)fputc('\n', stderr);
	funlockfile(stderr);
	errno = saved;
}
