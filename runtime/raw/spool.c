#include "runtime/raw/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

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

bool raw_read_boot_id(char id[RAW_BOOT_ID_SIZE])
{
	const int fd =
		open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	const bool found =
		fd >= 0 && read(fd, id, RAW_BOOT_ID_SIZE) == RAW_BOOT_ID_SIZE;

	if (fd >= 0)
		close(fd);
	return found;
}

static bool is_live(int fd)
{
	uint8_t start[RAW_PEEK_SIZE];

	return pread(fd, start, sizeof(start), 0) == sizeof(start) &&
	       raw_peek(start, sizeof(start), NULL) == RAW_FORM_LIVE;
}

/* Out of line, so that a pool's writer does not need the stack for it. */
static __attribute__((noinline)) bool
has_living_owner(int fd, const struct stat *status)
{
	struct raw_live_owners file;
	char boot_id[sizeof(file.boot_id)];

	if (pread(fd, &file, sizeof(file), RAW_LIVE_OWNERS_AT) !=
		    sizeof(file) ||
	    file.inode != status->st_ino ||
	    (raw_read_boot_id(boot_id) &&
	     memcmp(boot_id, file.boot_id, sizeof(boot_id))))
		return false;
	for (size_t i = 0; i < RAW_LIVE_OWNERS; i++)
		if (file.owners[i].futex & FUTEX_TID_MASK)
			return true;
	return false;
}

/*
 * NFS gives an exclusive lock only to a descriptor that is open for writing. To
 * see that a live file's process is gone, a shared one will do.
 */
static int lock(int fd, int directory, const char *name)
{
	int writable;

	if (!flock(fd, LOCK_EX | LOCK_NB))
		return 0;
	if (errno != EBADF)
		return -1;
	if (is_live(fd))
		return flock(fd, LOCK_SH | LOCK_NB);
	writable = openat(directory, name, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (writable < 0)
		return -1;
	dup3(writable, fd, O_CLOEXEC);
	close(writable);
	return flock(fd, LOCK_EX | LOCK_NB);
}

static enum raw_lock failure(void)
{
	if (errno == EWOULDBLOCK)
		return RAW_BUSY;
	return errno == ENOENT || errno == ESTALE ? RAW_REPLACED : RAW_FAILED;
}

enum raw_lock raw_lock(int fd, int directory, const char *name)
{
	struct stat before, held, named;

	if (fstat(fd, &before))
		return RAW_FAILED;
	if (lock(fd, directory, name) || fstat(fd, &held) ||
	    fstatat(directory, name, &named, 0))
		return failure();
	if (held.st_ino != before.st_ino || held.st_dev != named.st_dev ||
	    held.st_ino != named.st_ino)
		return RAW_REPLACED;
	return is_live(fd) && has_living_owner(fd, &held) ? RAW_BUSY
							  : RAW_LOCKED;
}
