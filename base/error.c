#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Writes "FORMAT: cause". A long FORMAT is cut, so that the cause survives. */
PRINTF_LIKE(3, 0)
static void describe(struct ctxprof_error *err, const char *cause,
		     const char *format, va_list args)
{
	char place[sizeof(err->message) / 2];
	char whole[sizeof(place) + 2 + sizeof(err->message)];

	(void)vsnprintf(place, sizeof(place), format, args);
	(void)snprintf(whole, sizeof(whole), "%s: %s", place, cause);
	whole[sizeof(err->message) - 1] = '\0';
	memcpy(err->message, whole, strlen(whole) + 1);
}

void error_set(struct ctxprof_error *err, enum ctxprof_status status,
	       const char *format, ...)
{
	va_list args;

	err->status = status;
	va_start(args, format);
	(void)vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);
}

void error_set_errno(struct ctxprof_error *err, const char *format, ...)
{
	const int code = errno;
	va_list args;

	if (code == ENOMEM)
		err->status = CTXPROF_NOMEM;
	else if (code == ENOSPC || code == EDQUOT || code == EFBIG)
		err->status = CTXPROF_FULL;
	else
		err->status = CTXPROF_IO;
	va_start(args, format);
	describe(err, strerror(code), format, args);
	va_end(args);
	errno = code;
}

void error_prefix(struct ctxprof_error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	describe(err, err->message, format, args);
	va_end(args);
}

const char *status_name(enum ctxprof_status status)
{
	static const char *const names[] = {
		[CTXPROF_OK] = "ok",
		[CTXPROF_NOMEM] = "out_of_memory",
		[CTXPROF_IO] = "io",
		[CTXPROF_FULL] = "full",
		[CTXPROF_BUSY] = "busy",
		[CTXPROF_USAGE] = "usage",
		[CTXPROF_NOT_FOUND] = "not_found",
		[CTXPROF_MISMATCH] = "hash_mismatch",
		[CTXPROF_AMBIGUOUS] = "ambiguous",
		[CTXPROF_DAMAGED] = "store_damaged",
		[CTXPROF_CORRUPT] = "corrupt",
		[CTXPROF_UNSUPPORTED] = "unsupported",
		[CTXPROF_LIMIT] = "over_limit",
		[CTXPROF_STALE] = "stale",
		[CTXPROF_CONFLICT] = "conflict",
	};

	return (size_t)status < sizeof(names) / sizeof(*names) ? names[status]
							       : "unknown";
}
