/*
 * What a collector must know about the files that a process leaves behind.
 * All of them end in ".ctxraw"; unfinished ones do not.
 */
#ifndef CTXPROF_RAW_SPOOL_H
#define CTXPROF_RAW_SPOOL_H

#include "runtime/raw/raw.h"

enum ctxprof_raw_form {
	CTXPROF_RAW_FORM_OTHER,
	CTXPROF_RAW_FORM_PROFILE, /* never changes */
	CTXPROF_RAW_FORM_POOL,	  /* a profile that writers replace (%m) */
	CTXPROF_RAW_FORM_LIVE,	  /* a process's counters (continuous mode) */
};

#define CTXPROF_RAW_PEEK_SIZE 40

/*
 * Tell what a file is from its first CTXPROF_RAW_PEEK_SIZE bytes, checking
 * nothing else. If `id` is not NULL it gets the id of the first profile or, for
 * a live file, one that no profile has.
 */
enum ctxprof_raw_form ctxprof_raw_peek(const void *bytes, size_t size,
				       uint8_t id[CTXPROF_RAW_ID_SIZE]);

enum ctxprof_raw_lock {
	CTXPROF_RAW_LOCKED,
	CTXPROF_RAW_BUSY,     /* its process lives, or is adding to the pool */
	CTXPROF_RAW_REPLACED, /* `name` is now another file, or none */
	CTXPROF_RAW_FAILED,   /* see errno */
};

/*
 * Take the lock of the pool or live file that is open as `fd`, without waiting,
 * and check that `name` in `directory` is still that file. Once LOCKED, no
 * process will change or replace it until `fd` is closed; rename it away before
 * then. `fd` may be read-only.
 */
enum ctxprof_raw_lock ctxprof_raw_lock(int fd, int directory, const char *name);

/*
 * Turn the bytes of a dead process's live file, which are not trusted, into a
 * raw file in `memory`. It holds no profile (`*out_size` is 0), one, or a
 * bundle of two, whose ids depend only on the bytes. The last may repeat,
 * under the same id, a dump that the process published just before it died, so
 * each is merged or skipped by its own id.
 */
enum ctxprof_raw_status
ctxprof_raw_recover(const void **out, size_t *out_size, const void *live,
		    size_t size, const struct ctxprof_raw_memory *memory,
		    struct ZSTD_CCtx_s *zstd, struct ctxprof_raw_error *err);

#endif
