#include "base/cli/log.h"

#include "base/cli/print.h"
#include "base/clock.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void cli_log(const char *format, ...)
{
	const int saved = errno;
	char time[TIME_TEXT], line[4096];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	flockfile(stderr);
	(void)fprintf(stderr, "%s ", format_time(time, clock_now()));
	cli_print_text(stderr, span_of(line));
	(void)fputc('\n', stderr);
	funlockfile(stderr);
	errno = saved;
}
