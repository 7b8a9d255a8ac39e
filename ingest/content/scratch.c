#include "ingest/content/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* The disk is looked at once for this many bytes. */
#define DISK_STEP (UINT64_C(1) << 20)

static const char *directory(void)
{
	return secure_getenv("TMPDIR") ?: "/var/tmp";
}

static enum ctxprof_status cannot_keep(struct ctxprof_error *err)
{
	return fail_errno(err, "cannot keep it in %s", directory());
}

static int open_unnamed(void)
{
	int fd = open(directory(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	char path[PATH_MAX];

	if (fd >= 0 || errno != EOPNOTSUPP)
		return fd;
	(void)snprintf(path, sizeof(path), "%s/ctxprof.XXXXXX", directory());
	fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		(void)unlink(path);
	return fd;
}

enum ctxprof_status scratch_check_room(const struct budget *disk, uint64_t size,
				       struct ctxprof_error *err)
{
	struct statvfs status;

	if (statvfs(directory(), &status))
		return cannot_keep(err);
	errno = ENOSPC;
	if (size > (uint64_t)status.f_blocks * status.f_frsize / 2)
		return fail(err, CTXPROF_LIMIT,
			    "it would take more than half of the disk of %s",
			    directory());
	if (disk->used + 2 * size > (uint64_t)status.f_bavail * status.f_frsize)
		return cannot_keep(err);
	return CTXPROF_OK;
}

static enum ctxprof_status reserve(struct scratch_file *scratch, uint64_t size,
				   struct ctxprof_error *err)
{
	if (size <= scratch->share)
		return CTXPROF_OK;
	errno = ENOSPC;
	if (!budget_raise(scratch->disk, &scratch->share, size + DISK_STEP))
		return cannot_keep(err);
	return scratch_check_room(scratch->disk, 0, err);
}

enum ctxprof_status scratch_append(struct scratch_file *scratch,
				   struct bytes bytes,
				   struct ctxprof_error *err)
{
	struct open_file *file = &scratch->file;

	if (!bytes.size)
		return CTXPROF_OK;
	TRY(reserve(scratch, file->size + bytes.size, err));
	if (!file->size && (file->fd = open_unnamed()) < 0)
		return cannot_keep(err);
	file->size += bytes.size;
	while (bytes.size) {
		const ssize_t written = TEMP_FAILURE_RETRY(
			write(file->fd, bytes.data, bytes.size));

		if (written < 0)
			return cannot_keep(err);
		bytes.data += written;
		bytes.size -= (size_t)written;
	}
	return CTXPROF_OK;
}

void scratch_release(struct scratch_file *scratch)
{
	open_file_close(&scratch->file);
	if (scratch->share)
		budget_return(scratch->disk, &scratch->share);
}
