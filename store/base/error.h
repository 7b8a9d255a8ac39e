#ifndef STORE_BASE_ERROR_H
#define STORE_BASE_ERROR_H

#include "store/include/ctxprof-error.h"

#include <stdbool.h>

#define CTXPROF_PRINTF(text, first) __attribute__((format(printf, text, first)))

/* Return the status of `call` from the calling function if it is a failure. */
#define CTXPROF_TRY(call)                            \
	do {                                         \
		enum ctxprof_status tried_ = (call); \
		if (tried_)                          \
			return tried_;               \
	} while (0)

void ctxprof_error_set(struct ctxprof_error *err, enum ctxprof_status status,
		       const char *format, ...) CTXPROF_PRINTF(3, 4);

/* The message is "FORMAT: strerror(errno)", and errno picks the status. */
void ctxprof_error_set_errno(struct ctxprof_error *err, const char *format, ...)
	CTXPROF_PRINTF(2, 3);

/* Put "FORMAT: " before the message, to say where it happened. */
void ctxprof_error_prefix(struct ctxprof_error *err, const char *format, ...)
	CTXPROF_PRINTF(2, 3);

/*
 * Fill `err` and yield its status, for `return ctxprof_fail(...)`. They are
 * macros so that compilers and analysers see that the result is a failure.
 */
#define ctxprof_fail(err, status, ...)                \
	(ctxprof_error_set(err, status, __VA_ARGS__), \
	 (enum ctxprof_status)(status))
#define ctxprof_fail_errno(err, ...) \
	(ctxprof_error_set_errno(err, __VA_ARGS__), ctxprof_failure(err))
#define ctxprof_fail_in(err, ...) \
	(ctxprof_error_prefix(err, __VA_ARGS__), ctxprof_failure(err))
#define ctxprof_fail_nomem(err) \
	ctxprof_fail(err, CTXPROF_NOMEM, "out of memory")

static inline enum ctxprof_status
ctxprof_failure(const struct ctxprof_error *err)
{
	if (!err->status)
		__builtin_unreachable();
	return err->status;
}

/* A stable word for scripts, such as "corrupt". */
const char *ctxprof_status_name(enum ctxprof_status status);

/* Whether the input is at fault, so that trying it again cannot help. */
static inline bool ctxprof_status_rejects(enum ctxprof_status status)
{
	return status >= CTXPROF_CORRUPT;
}

#endif
