#include "base/spill.h"

#include "base/quota.h"
#include "base/temporary.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
	MEMORY = 3 << 20, /* the most that needs no file */
	BLOCK = 256 << 10,
};

void spill_release(struct spill *spill)
{
	if (spill->filed)
		close(spill->fd);
	buffer_release(&spill->tail);
	*spill = (struct spill){ 0 };
}

static enum ctxprof_status explain(int error, struct ctxprof_error *err)
{
	if (error == ENOMEM)
		return fail_nomem(err);
	errno = error;
	return fail_errno(err, "cannot keep temporary data in %s (TMPDIR)",
			  temporary_directory());
}

enum ctxprof_status spill_check(const struct spill *spill,
				struct ctxprof_error *err)
{
	if (spill->error)
		return explain(spill->error, err);
	return spill->tail.failed ? fail_nomem(err) : CTXPROF_OK;
}

/* Returns an errno, or 0. */
static int write_at(int fd, uint64_t offset, const uint8_t *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		const ssize_t more = pwrite(fd, data + done, size - done,
					    (off_t)(offset + done));

		if (more < 0 && errno != EINTR)
			return errno;
		done += (size_t)MAX(more, 0);
	}
	return 0;
}

/* A store may be on the same disk, so it leaves as much as it takes. */
static bool write_tail(const struct spill *spill)
{
	struct statvfs disk;

	return (fstatvfs(spill->fd, &disk) || !disk.f_blocks ||
		(uint64_t)disk.f_bavail * disk.f_frsize >= spill_size(spill)) &&
	       !write_at(spill->fd, spill->filed, spill->tail.data,
			 spill->tail.size);
}

bool spill_settle(struct spill *spill)
{
	if (spill->error || spill->tail.failed)
		return false;
	if (spill->without_file ||
	    spill->tail.size < (spill->filed ? BLOCK : MEMORY))
		return true;
	if (!quota_charge(spill->tail.size)) {
		spill->error = ENOMEM;
		return false;
	}
	if (!spill->filed)
		spill->fd = temporary_open();
	spill->without_file = spill->fd < 0 || !write_tail(spill);
	if (!spill->without_file) {
		spill->filed += spill->tail.size;
		spill->tail.size = 0;
	} else if (!spill->filed && spill->fd >= 0) {
		close(spill->fd);
	}
	return true;
}

void spill_patch32(struct spill *spill, uint64_t offset, uint32_t value)
{
	uint8_t word[sizeof(value)];

	if (spill->error || spill->tail.failed)
		return;
	if (offset >= spill->filed) {
		store32(spill->tail.data + (offset - spill->filed), value);
		return;
	}
	store32(word, value);
	spill->error = write_at(spill->fd, offset, word, sizeof(word));
}

enum ctxprof_status spill_read(const struct spill *spill, uint64_t offset,
			       void *to, size_t size, struct ctxprof_error *err)
{
	const uint64_t end = offset + size;
	uint8_t *next = to;

	if (!quota_charge(size))
		return fail_nomem(err);
	while (offset < MIN(end, spill->filed)) {
		const ssize_t got =
			pread(spill->fd, next, MIN(end, spill->filed) - offset,
			      (off_t)offset);

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return explain(got ? errno : EIO, err);
		next += got;
		offset += (uint64_t)got;
	}
	if (offset < end)
		memcpy(next, spill->tail.data + (offset - spill->filed),
		       end - offset);
	return CTXPROF_OK;
}

enum ctxprof_status spill_each_block(const struct spill *spill,
				     bool (*visit)(void *context,
						   struct bytes block),
				     void *context, struct ctxprof_error *err)
{
	const uint64_t end = spill_size(spill);
	uint8_t *block = malloc(MIN(end, BLOCK) + 1);
	enum ctxprof_status status =
		block ? spill_check(spill, err) : fail_nomem(err);

	for (uint64_t at = 0; !status && at < end; at += BLOCK) {
		const size_t size = MIN(end - at, BLOCK);

		status = spill_read(spill, at, block, size, err);
		if (!status && !visit(context, (struct bytes){ block, size }))
			break;
	}
	free(block);
	return status;
}

static bool write_block(void *out, struct bytes block)
{
	return fwrite(block.data, 1, block.size, out) == block.size;
}

enum ctxprof_status spill_copy(const struct spill *spill, FILE *out,
			       struct ctxprof_error *err)
{
	return spill_each_block(spill, write_block, out, err);
}
