#include "ingest/content/scratch.h"

#include "base/temporary.h"

#include <errno.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* The disk is looked at once for this many bytes. */
#define DISK_STEP (UINT64_C(1) << 20)

static enum ctxprof_status cannot_keep(struct ctxprof_error *err)
{
	return fail_errno(err, "cannot keep it in %s", temporary_directory());
}

enum ctxprof_status scratch_check_room(const struct budget *disk, uint64_t size,
				       struct ctxprof_error *err)
{
	struct statvfs status;

	if (statvfs(temporary_directory(), &status))
		return cannot_keep(err);
	errno = ENOSPC;
	if (size > (uint64_t)status.f_blocks * status.f_frsize / 2)
		return fail(err, CTXPROF_LIMIT,
			    "it would take more than half of the disk of %s",
			    temporary_directory());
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
	if (!file->size && (file->fd = temporary_open()) < 0)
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
