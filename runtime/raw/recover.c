#include "runtime/raw/layout.h"
#include "runtime/raw/spool.h"

enum ctxprof_raw_status
ctxprof_raw_recover(const void **out, size_t *out_size, const void *live,
		    size_t size, const struct ctxprof_raw_memory *memory,
		    struct ZSTD_CCtx_s *zstd, struct ctxprof_raw_error *err)
{
	(void)out, (void)out_size, (void)live, (void)memory, (void)zstd;
	return raw_fail(err, CTXPROF_RAW_NEWER, 0, "a finished profile", size);
}
