/* What one input may hold. ctxprof-limits(7) gives users the same figures. */
#ifndef STORE_BASE_LIMITS_H
#define STORE_BASE_LIMITS_H

#include "store/base/error.h"

#include <inttypes.h>

#define CTXPROF_MAX_FILE_SIZE (UINT64_C(4) << 30)
#define CTXPROF_MAX_DECODED_SIZE (UINT64_C(4) << 30)
#define CTXPROF_MAX_FUNCTIONS (UINT32_C(1) << 24)
#define CTXPROF_MAX_NODES (UINT32_C(1) << 26)
#define CTXPROF_MAX_CELLS (UINT32_C(1) << 28)	 /* all counters together */
#define CTXPROF_MAX_COUNTERS (UINT32_C(1) << 24) /* of one function */
#define CTXPROF_MAX_SITES (UINT32_C(1) << 24)	 /* of one function */
#define CTXPROF_MAX_NAME (UINT32_C(1) << 20)	 /* bytes */
#define CTXPROF_MAX_SERVICE 255			 /* bytes */
#define CTXPROF_MAX_BUILD 128			 /* characters */
#define CTXPROF_MAX_LABELS 32
#define CTXPROF_MAX_LABEL_TEXT 1023 /* bytes of all labels together */

/* In one store. */
#define CTXPROF_MAX_SERIES 100000

/* Fails with CTXPROF_LIMIT, naming `what`, if `count` is over `limit`. */
static inline enum ctxprof_status ctxprof_check_limit(const char *what,
						      uint64_t count,
						      uint64_t limit,
						      struct ctxprof_error *err)
{
	if (count > limit)
		return ctxprof_fail(err, CTXPROF_LIMIT,
				    "%" PRIu64 " %s; the limit is %" PRIu64,
				    count, what, limit);
	return CTXPROF_OK;
}

#endif
