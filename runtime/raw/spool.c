#include "runtime/raw/spool.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "runtime/raw/layout.h"
#include "runtime/raw/live.h"

_Static_assert(offsetof(struct raw_header, origin) == CTXPROF_RAW_PEEK_SIZE,
	       "a peek ends with the id");
_Static_assert(sizeof(struct ctxprof_live_header) == CTXPROF_RAW_PEEK_SIZE,
	       "a live file has its id in the same place");

enum ctxprof_raw_form ctxprof_raw_peek(const void *bytes, size_t size,
				       uint8_t id[CTXPROF_RAW_ID_SIZE])
{
	struct raw_header header;
	enum ctxprof_raw_form form;

	if (size < CTXPROF_RAW_PEEK_SIZE)
		return CTXPROF_RAW_FORM_OTHER;
	memcpy(&header, bytes, CTXPROF_RAW_PEEK_SIZE);
	if (!memcmp(header.magic, CTXPROF_LIVE_MAGIC, RAW_MAGIC_SIZE))
		form = CTXPROF_RAW_FORM_LIVE;
	else if (memcmp(header.magic, RAW_MAGIC, RAW_MAGIC_SIZE))
		return CTXPROF_RAW_FORM_OTHER;
	else if (header.flags & RAW_POOL)
		form = CTXPROF_RAW_FORM_POOL;
	else
		form = CTXPROF_RAW_FORM_PROFILE;
	if (id)
		memcpy(id, header.id, sizeof(header.id));
	return form;
}

enum ctxprof_raw_lock ctxprof_raw_lock(int fd, int directory, const char *name)
{
	struct stat held, named;

	if (flock(fd, LOCK_EX | LOCK_NB))
		return errno == EWOULDBLOCK ? CTXPROF_RAW_BUSY
					    : CTXPROF_RAW_FAILED;
	if (fstat(fd, &held))
		return CTXPROF_RAW_FAILED;
	if (fstatat(directory, name, &named, 0))
		return errno == ENOENT ? CTXPROF_RAW_REPLACED
				       : CTXPROF_RAW_FAILED;
	return held.st_dev == named.st_dev && held.st_ino == named.st_ino
		       ? CTXPROF_RAW_LOCKED
		       : CTXPROF_RAW_REPLACED;
}
