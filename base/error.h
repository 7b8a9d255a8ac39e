#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/include/ctxprof-error.h"

#include <stdbool.h>

#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

/* Return the status of `call` from the calling function if it is a failure. */
#define TRY(call)                                    \
	do {                                         \
		enum ctxprof_status tried_ = (call); \
		if (tried_)                          \
			return tried_;               \
	} while (0)

void error_set(struct ctxprof_error *err, enum ctxprof_status status,
	       const char *format, ...) PRINTF_LIKE(3, 4);

/* The message is "FORMAT: strerror(errno)", and errno picks the status. */
void error_set_errno(struct ctxprof_error *err, const char *format, ...)
	PRINTF_LIKE(2, 3);

/* Put "FORMAT: " before the message, to say where it happened. */
void error_prefix(struct ctxprof_error *err, const char *format, ...)
	PRINTF_LIKE(2, 3);

/*
 * Fill `err` and yield its status, for `return fail(...)`. They are
 * macros so that compilers and analysers see that the result is a failure.
 */
#define fail(err, status, ...) \
	(error_set(err, status, __VA_ARGS__), (enum ctxprof_status)(status))
#define fail_errno(err, ...) \
	(error_set_errno(err, __VA_ARGS__), error_status(err))
#define fail_in(err, ...) (error_prefix(err, __VA_ARGS__), error_status(err))
#define fail_nomem(err) fail(err, CTXPROF_NOMEM, "out of memory")

static inline enum ctxprof_status error_status(const struct ctxprof_error *err)
{
	if (!err->status)
		__builtin_unreachable();
	return err->status;
}

/* A stable word for scripts, such as "corrupt". */
const char *status_name(enum ctxprof_status status);

/* Whether the input is at fault, so that trying it again cannot help. */
static inline bool status_rejects(enum ctxprof_status status)
{
	return status >= CTXPROF_CORRUPT;
}

#endif
