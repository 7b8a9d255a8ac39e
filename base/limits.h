/* What one input may hold. ctxprof-limits(7) gives users the same figures. */
#ifndef BASE_LIMITS_H
#define BASE_LIMITS_H

#include "base/error.h"

#include <inttypes.h>

#define MAX_FILE_SIZE (UINT64_C(4) << 30)
#define MAX_DECODED_SIZE (UINT64_C(4) << 30)
#define MAX_FUNCTIONS (UINT32_C(1) << 24)
#define MAX_NODES (UINT32_C(1) << 26)
#define MAX_CELLS (UINT32_C(1) << 28)	 /* all counters together */
#define MAX_COUNTERS (UINT32_C(1) << 24) /* of one function */
#define MAX_SITES (UINT32_C(1) << 24)	 /* of one function */
#define MAX_NAME (UINT32_C(1) << 20)	 /* bytes */
#define MAX_SERVICE 255			 /* bytes */
#define MAX_BUILD 128			 /* characters */
#define MAX_LABELS 32
#define MAX_LABEL_TEXT 1023 /* bytes of all labels together */

/* In one archive, with those inside it. */
#define MAX_ARCHIVE_SIZE (UINT64_C(16) << 30) /* once unpacked */
#define MAX_ARCHIVE_MEMBERS (UINT32_C(1) << 20)
#define MAX_ARCHIVE_DEPTH 3

/* In one store. */
#define MAX_SERIES 100000

/* Fails with CTXPROF_LIMIT, naming `what`, if `count` is over `limit`. */
static inline enum ctxprof_status check_limit(const char *what, uint64_t count,
					      uint64_t limit,
					      struct ctxprof_error *err)
{
	if (count > limit)
		return fail(err, CTXPROF_LIMIT,
			    "%" PRIu64 " %s; the limit is %" PRIu64, count,
			    what, limit);
	return CTXPROF_OK;
}

#endif
