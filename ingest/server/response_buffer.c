#include "ingest/server/response_buffer.h"

#include "base/bytes.h"
#include "base/quota.h"
#include "ingest/content/scratch.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

struct server_response_buffer {
	FILE *stream;
	struct server_answer_room *room;
	uint64_t memory_share;
	struct buffer bytes;
	struct scratch_file scratch; /* if it has a file, that has everything */
	uint64_t size;
	XXH3_state_t *hash;
	struct ctxprof_error failure;
};

static void release_memory(struct server_response_buffer *buffer)
{
	buffer_release(&buffer->bytes);
	budget_return(&buffer->room->memory, &buffer->memory_share);
}

static enum ctxprof_status keep(struct server_response_buffer *buffer,
				struct bytes part, struct ctxprof_error *err)
{
	if (!quota_charge(part.size))
		return fail_nomem(err);
	if (!buffer->scratch.file.size &&
	    budget_raise(&buffer->room->memory, &buffer->memory_share,
			 buffer->size + part.size)) {
		buffer_put(&buffer->bytes, part.data, part.size);
		return buffer->bytes.failed ? fail_nomem(err) : CTXPROF_OK;
	}
	TRY(scratch_append(&buffer->scratch, buffer_bytes(&buffer->bytes),
			   err));
	release_memory(buffer);
	return scratch_append(&buffer->scratch, part, err);
}

static ssize_t on_write(void *cookie, const char *data, size_t size)
{
	struct server_response_buffer *buffer = cookie;
	struct ctxprof_error *failure = &buffer->failure;

	if (failure->status ||
	    keep(buffer, (struct bytes){ (const uint8_t *)data, size },
		 failure)) {
		errno = failure->status == CTXPROF_FULL	   ? ENOSPC
			: failure->status == CTXPROF_NOMEM ? ENOMEM
							   : EIO;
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
	buffer->scratch.disk = &room->disk;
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
	buffer->failure.status = CTXPROF_BUSY;
	if (buffer->stream)
		(void)fclose(buffer->stream);
	release_memory(buffer);
	scratch_release(&buffer->scratch);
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
		pread(buffer->scratch.file.fd, to, size, (off_t)offset);

	return got > 0 ? got : MHD_CONTENT_READER_END_WITH_ERROR;
}

enum ctxprof_status server_response_buffer_finish(
	struct server_response_buffer *buffer, struct MHD_Response **response,
	char etag[SERVER_ETAG_SIZE], struct ctxprof_error *err)
{
	XXH128_hash_t hash;

	(void)fflush(buffer->stream);
	if (buffer->failure.status) {
		*err = buffer->failure;
		return fail_in(err, "the answer");
	}
	hash = XXH3_128bits_digest(buffer->hash);
	(void)snprintf(etag, SERVER_ETAG_SIZE,
		       "\"%016" PRIx64 "%016" PRIx64 "\"", hash.high64,
		       hash.low64);
	if (buffer->scratch.file.size)
		*response = MHD_create_response_from_callback(
			buffer->size, 1 << 16, on_read, buffer, on_sent);
	else
		*response =
			MHD_create_response_from_buffer_with_free_callback_cls(
				buffer->size, buffer->bytes.data, on_sent,
				buffer);
	return *response ? CTXPROF_OK : fail_nomem(err);
}
