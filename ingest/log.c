#include "ingest/log.h"

#include "store/base/clock.h"
#include "store/base/text.h"

#include <ctype.h>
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
	for (char *c = line; *c; c++)
		if (iscntrl((unsigned char)*c))
			*c = '?';
	(void)fprintf(stderr, "%s %s\n",
		      ctxprof_format_time(time, ctxprof_now()), line);
	errno = saved;
}
