#include "ingest/server/response_buffer.h"

#include "base/bytes.h"
#include "base/quota.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <xxhash.h>

#define DISK_STEP (UINT64_C(1) << 20)

struct server_response_buffer {
	FILE *stream;
	struct server_answer_room *room;
	uint64_t memory_share, disk_share;
	struct buffer bytes;
	FILE *file; /* if set, it has everything */
	uint64_t size;
	XXH3_state_t *hash;
	int error;
};

static const char *temporary_directory(void)
{
	return secure_getenv("TMPDIR") ?: "/var/tmp";
}

/* The store may be on the same disk, so answers leave as much as they take. */
static bool reserve_disk(struct server_response_buffer *buffer, uint64_t size)
{
	struct budget *disk = &buffer->room->disk;
	struct statvfs status;

	if (size <= buffer->disk_share)
		return true;
	if (statvfs(temporary_directory(), &status))
		return false;
	errno = ENOSPC;
	return budget_raise(disk, &buffer->disk_share, size + DISK_STEP) &&
	       disk->used <= (uint64_t)status.f_bavail * status.f_frsize;
}

static bool move_to_file(struct server_response_buffer *buffer)
{
	struct buffer *bytes = &buffer->bytes;
	const int fd = open(temporary_directory(),
			    O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	if (fd < 0)
		return false;
	buffer->file = fdopen(fd, "w");
	if (!buffer->file) {
		close(fd);
		return false;
	}
	if (bytes->size && !fwrite(bytes->data, bytes->size, 1, buffer->file))
		return false;
	buffer_release(bytes);
	budget_return(&buffer->room->memory, &buffer->memory_share);
	return true;
}

static bool keep(struct server_response_buffer *buffer, const char *data,
		 size_t size)
{
	const uint64_t total = buffer->size + size;

	errno = ENOMEM;
	if (!quota_charge(size))
		return false;
	if (!buffer->file &&
	    budget_raise(&buffer->room->memory, &buffer->memory_share, total)) {
		buffer_put(&buffer->bytes, data, size);
		return !buffer->bytes.failed;
	}
	return reserve_disk(buffer, total) &&
	       (buffer->file || move_to_file(buffer)) &&
	       fwrite(data, 1, size, buffer->file) == size;
}

static ssize_t on_write(void *cookie, const char *data, size_t size)
{
	struct server_response_buffer *buffer = cookie;

	if (!buffer->error && !keep(buffer, data, size))
		buffer->error = errno;
	if (buffer->error) {
		errno = buffer->error;
		return 0;
	}
	XXH3_128bits_update(buffer->hash, data, size);
	buffer->size += size;
	return (ssize_t)size;
}

struct server_response_buffer *
server_response_buffer_new(struct server_answer_room *room, FILE **stream)
{
	struct server_response_buffer *buffer = calloc(1, sizeof(*buffer));

	if (!buffer)
		return NULL;
	buffer->room = room;
	buffer->hash = XXH3_createState();
	buffer->stream = fopencookie(
		buffer, "w", (cookie_io_functions_t){ .write = on_write });
	if (!buffer->hash || !buffer->stream) {
		server_response_buffer_free(buffer);
		return NULL;
	}
	XXH3_128bits_reset(buffer->hash);
	*stream = buffer->stream;
	return buffer;
}

void server_response_buffer_free(struct server_response_buffer *buffer)
{
	if (!buffer)
		return;
	buffer->error = ECANCELED;
	if (buffer->stream)
		(void)fclose(buffer->stream);
	if (buffer->file)
		(void)fclose(buffer->file);
	buffer_release(&buffer->bytes);
	budget_return(&buffer->room->memory, &buffer->memory_share);
	budget_return(&buffer->room->disk, &buffer->disk_share);
	XXH3_freeState(buffer->hash);
	free(buffer);
}

static void on_sent(void *buffer)
{
	server_response_buffer_free(buffer);
}

static ssize_t on_read(void *cookie, uint64_t offset, char *to, size_t size)
{
	const struct server_response_buffer *buffer = cookie;
	const ssize_t got =
		pread(fileno(buffer->file), to, size, (off_t)offset);

	return got > 0 ? got : MHD_CONTENT_READER_END_WITH_ERROR;
}

enum ctxprof_status server_response_buffer_finish(
	struct server_response_buffer *buffer, struct MHD_Response **response,
	char etag[SERVER_ETAG_SIZE], struct ctxprof_error *err)
{
	XXH128_hash_t hash;

	if (fflush(buffer->stream) || (buffer->file && fflush(buffer->file)) ||
	    (errno = buffer->error))
		return fail_errno(err, "cannot keep the answer in %s",
				  temporary_directory());
	hash = XXH3_128bits_digest(buffer->hash);
	(void)snprintf(etag, SERVER_ETAG_SIZE,
		       "\"%016" PRIx64 "%016" PRIx64 "\"", hash.high64,
		       hash.low64);
	if (buffer->file)
		*response = MHD_create_response_from_callback(
			buffer->size, 1 << 16, on_read, buffer, on_sent);
	else
		*response =
			MHD_create_response_from_buffer_with_free_callback_cls(
				buffer->size, buffer->bytes.data, on_sent,
				buffer);
	return *response ? CTXPROF_OK : fail_nomem(err);
}
