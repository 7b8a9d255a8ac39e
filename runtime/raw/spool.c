#include "runtime/raw/spool.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "runtime/raw/layout.h"
#include "runtime/raw/live.h"

_Static_assert(offsetof(struct raw_file_header, origin) == RAW_PEEK_SIZE,
	       "a peek ends with the id");
_Static_assert(sizeof(struct raw_live_header) == RAW_PEEK_SIZE,
	       "a live file has its id in the same place");

enum raw_form raw_peek(const void *bytes, size_t size, uint8_t id[RAW_ID_SIZE])
{
	struct raw_file_header header;
	enum raw_form form;

	if (size < RAW_PEEK_SIZE)
		return RAW_FORM_OTHER;
	memcpy(&header, bytes, RAW_PEEK_SIZE);
	if (!memcmp(header.magic, RAW_LIVE_MAGIC, RAW_MAGIC_SIZE))
		form = RAW_FORM_LIVE;
	else if (memcmp(header.magic, RAW_MAGIC, RAW_MAGIC_SIZE))
		return RAW_FORM_OTHER;
	else if (header.flags & RAW_POOL)
		form = RAW_FORM_POOL;
	else
		form = RAW_FORM_PROFILE;
	if (id)
		memcpy(id, header.id, sizeof(header.id));
	return form;
}

enum raw_lock raw_lock(int fd, int directory, const char *name)
{
	struct stat held, named;

	if (flock(fd, LOCK_EX | LOCK_NB))
		return errno == EWOULDBLOCK ? RAW_BUSY : RAW_FAILED;
	if (fstat(fd, &held))
		return RAW_FAILED;
	if (fstatat(directory, name, &named, 0))
		return errno == ENOENT ? RAW_REPLACED : RAW_FAILED;
	return held.st_dev == named.st_dev && held.st_ino == named.st_ino
		       ? RAW_LOCKED
		       : RAW_REPLACED;
}
