/*
 * What a collector must know about the files that a process leaves behind.
 * All of them end in ".ctxraw"; unfinished ones do not.
 */
#ifndef RUNTIME_RAW_SPOOL_H
#define RUNTIME_RAW_SPOOL_H

#include "runtime/raw/raw.h"

enum raw_form {
	RAW_FORM_OTHER,
	RAW_FORM_PROFILE, /* never changes */
	RAW_FORM_POOL,	  /* a profile that writers replace (%m) */
	RAW_FORM_LIVE,	  /* mapped by a process: see live.h */
};

#define RAW_PEEK_SIZE 40

/*
 * Tell what a file is from its first RAW_PEEK_SIZE bytes, checking
 * nothing else. If `id` is not NULL it gets the id of the first profile or, for
 * a live file, one that no profile has.
 */
enum raw_form raw_peek(const void *bytes, size_t size, uint8_t id[RAW_ID_SIZE]);

enum raw_lock {
	RAW_LOCKED,
	RAW_BUSY,     /* its process lives, or is adding to the pool */
	RAW_REPLACED, /* `name` is now another file, or none */
	RAW_FAILED,   /* see errno */
};

/*
 * Take the lock of the pool or live file that is open as `fd`, without waiting,
 * and check that `name` in `directory` is still that file. Once LOCKED, no
 * process will change or replace it until `fd` is closed; rename it away before
 * then. `fd` may be read-only, and may be opened again in place.
 */
enum raw_lock raw_lock(int fd, int directory, const char *name);

/* What tells this run of the kernel from all others. */
#define RAW_BOOT_ID_SIZE 36
bool raw_read_boot_id(char id[RAW_BOOT_ID_SIZE]);

/* With a uid after it, the folder of a spool for a process that gave up root.
 */
#define RAW_USER_FOLDER "ctxprof-"

/* An empty file with this ending says that a process could not write its
 * counts. */
#define RAW_LOST_SUFFIX ".lost.ctxraw"

/*
 * Turn the bytes of a dead process's live file, which are not trusted, into a
 * raw file in `memory`. It holds no profile (`*out_size` is 0), one, or a
 * bundle, whose ids depend only on the bytes. The last may repeat,
 * under the same id, a dump that the process published just before it died, so
 * each is merged or skipped by its own id. A tally gives nothing, or RAW_LOST.
 */
enum raw_status raw_recover(const void **out, size_t *out_size,
			    const void *live, size_t size,
			    const struct raw_memory *memory,
			    const struct raw_codec *codec,
			    struct raw_error *err);

#endif
