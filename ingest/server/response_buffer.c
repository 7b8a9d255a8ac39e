#include "ingest/server/response_buffer.h"

#include "base/bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

struct server_response_buffer {
	FILE *stream;
	struct budget *memory;
	uint64_t share;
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

static bool move_to_file(struct server_response_buffer *spill)
{
	struct buffer *bytes = &spill->bytes;
	const int fd = open(temporary_directory(),
			    O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	if (fd < 0)
		return false;
	spill->file = fdopen(fd, "w");
	if (!spill->file) {
		close(fd);
		return false;
	}
	if (bytes->size && !fwrite(bytes->data, bytes->size, 1, spill->file))
		return false;
	buffer_release(bytes);
	budget_return(spill->memory, &spill->share);
	return true;
}

static bool keep(struct server_response_buffer *spill, const char *data,
		 size_t size)
{
	if (!spill->file &&
	    budget_raise(spill->memory, &spill->share, spill->size + size)) {
		buffer_put(&spill->bytes, data, size);
		errno = ENOMEM;
		return !spill->bytes.failed;
	}
	return (spill->file || move_to_file(spill)) &&
	       fwrite(data, 1, size, spill->file) == size;
}

static ssize_t on_write(void *cookie, const char *data, size_t size)
{
	struct server_response_buffer *spill = cookie;

	if (!spill->error && !keep(spill, data, size))
		spill->error = errno;
	if (spill->error) {
		errno = spill->error;
		return 0;
	}
	XXH3_128bits_update(spill->hash, data, size);
	spill->size += size;
	return (ssize_t)size;
}

struct server_response_buffer *server_response_buffer_new(struct budget *memory,
							  FILE **stream)
{
	struct server_response_buffer *spill = calloc(1, sizeof(*spill));

	if (!spill)
		return NULL;
	spill->memory = memory;
	spill->hash = XXH3_createState();
	spill->stream = fopencookie(
		spill, "w", (cookie_io_functions_t){ .write = on_write });
	if (!spill->hash || !spill->stream) {
		server_response_buffer_free(spill);
		return NULL;
	}
	XXH3_128bits_reset(spill->hash);
	*stream = spill->stream;
	return spill;
}

void server_response_buffer_free(struct server_response_buffer *spill)
{
	if (!spill)
		return;
	spill->error = ECANCELED;
	if (spill->stream)
		(void)fclose(spill->stream);
	if (spill->file)
		(void)fclose(spill->file);
	buffer_release(&spill->bytes);
	budget_return(spill->memory, &spill->share);
	XXH3_freeState(spill->hash);
	free(spill);
}

static void on_sent(void *spill)
{
	server_response_buffer_free(spill);
}

static ssize_t on_read(void *cookie, uint64_t offset, char *to, size_t size)
{
	const struct server_response_buffer *spill = cookie;
	const ssize_t got = pread(fileno(spill->file), to, size, (off_t)offset);

	return got > 0 ? got : MHD_CONTENT_READER_END_WITH_ERROR;
}

enum ctxprof_status server_response_buffer_finish(
	struct server_response_buffer *spill, struct MHD_Response **response,
	char etag[SERVER_ETAG_SIZE], struct ctxprof_error *err)
{
	XXH128_hash_t hash;

	if (fflush(spill->stream) || (spill->file && fflush(spill->file)) ||
	    (errno = spill->error))
		return fail_errno(err, "cannot keep the answer in %s",
				  temporary_directory());
	hash = XXH3_128bits_digest(spill->hash);
	(void)snprintf(etag, SERVER_ETAG_SIZE,
		       "\"%016" PRIx64 "%016" PRIx64 "\"", hash.high64,
		       hash.low64);
	if (spill->file)
		*response = MHD_create_response_from_callback(
			spill->size, 1 << 16, on_read, spill, on_sent);
	else
		*response =
			MHD_create_response_from_buffer_with_free_callback_cls(
				spill->size, spill->bytes.data, on_sent, spill);
	return *response ? CTXPROF_OK : fail_nomem(err);
}
