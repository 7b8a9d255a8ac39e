#include "ingest/archive/stream.h"

#include "base/limits.h"
#include "store/format/stream.h"

#include <errno.h>
#include <limits.h>
#include <sys/param.h>

/* A file that unpacks to more is measured first, and then unpacked again. */
#define USUAL_SIZE (32 << 20)

static bool is_gzip(struct bytes bytes)
{
	return bytes.size >= 3 && !memcmp(bytes.data, "\x1f\x8b\x08", 3);
}

bool archive_is_packed(struct bytes bytes)
{
	return is_gzip(bytes) || format_is_zstd(bytes) ||
	       (bytes.size >= 6 && !memcmp(bytes.data, "\3757zXZ", 6)) ||
	       (bytes.size >= 10 && !memcmp(bytes.data, "BZh", 3) &&
		!memcmp(bytes.data + 4, "1AY&SY", 6));
}

enum ctxprof_status archive_fail(struct archive *archive,
				 struct ctxprof_error *err)
{
	if (archive_errno(archive) == ENOMEM)
		return fail_nomem(err);
	return fail(err, CTXPROF_CORRUPT, "cannot unpack it: %s",
		    archive_error_string(archive)
			    ?: "it is cut short or damaged");
}

/* Makes `ahead` the next packed bytes; at their end, none. */
static enum ctxprof_status look_ahead(struct archive_stream *stream,
				      struct ctxprof_error *err)
{
	if (stream->ahead.size)
		return CTXPROF_OK;
	if (stream->taken) {
		TRY(open_file_read(&stream->file, stream->taken, &stream->part,
				   err));
		stream->ahead = buffer_bytes(&stream->part);
	} else {
		stream->ahead = stream->packed;
	}
	stream->taken += stream->ahead.size;
	return CTXPROF_OK;
}

static void pass(struct archive_stream *stream, size_t size)
{
	stream->ahead.data += size;
	stream->ahead.size -= size;
}

/* Zeros may follow a member as padding, or else another member. */
static enum ctxprof_status end_member(struct archive_stream *stream,
				      struct ctxprof_error *err)
{
	inflateReset(&stream->gzip);
	for (;; pass(stream, 1)) {
		TRY(look_ahead(stream, err));
		stream->ended = !stream->ahead.size;
		if (stream->ended || *stream->ahead.data)
			return CTXPROF_OK;
	}
}

/* libarchive does not check gzip's checksum, so zlib reads that. */
static enum ctxprof_status next_of_gzip(struct archive_stream *stream,
					struct bytes *part,
					struct ctxprof_error *err)
{
	z_stream *gzip = &stream->gzip;

	if (!stream->started && inflateInit2(gzip, 16 + MAX_WBITS) != Z_OK)
		return fail_nomem(err);
	gzip->next_out = stream->chunk;
	gzip->avail_out = sizeof(stream->chunk);
	while (gzip->avail_out == sizeof(stream->chunk) && !stream->ended) {
		int code;

		TRY(look_ahead(stream, err));
		gzip->next_in = (Bytef *)stream->ahead.data;
		gzip->avail_in = (uInt)MIN(stream->ahead.size, UINT_MAX);
		code = inflate(gzip, Z_NO_FLUSH);
		if (code == Z_MEM_ERROR)
			return fail_nomem(err);
		if (code != Z_OK && code != Z_STREAM_END)
			return fail(err, CTXPROF_CORRUPT,
				    "cannot unpack it: gzip: %s",
				    gzip->msg ?: "it is cut short");
		pass(stream, (size_t)(gzip->next_in - stream->ahead.data));
		if (code == Z_STREAM_END)
			TRY(end_member(stream, err));
	}
	*part = (struct bytes){ stream->chunk,
				sizeof(stream->chunk) - gzip->avail_out };
	return CTXPROF_OK;
}

static la_ssize_t feed(struct archive *archive, void *context,
		       const void **data)
{
	struct archive_stream *stream = context;

	(void)archive;
	stream->ahead.size = 0;
	if (look_ahead(stream, &stream->failure))
		return ARCHIVE_FATAL;
	*data = stream->ahead.data;
	return (la_ssize_t)stream->ahead.size;
}

static enum ctxprof_status filter_fail(const struct archive_stream *stream,
				       struct ctxprof_error *err)
{
	if (!stream->failure.status)
		return archive_fail(stream->filter, err);
	*err = stream->failure;
	return error_status(err);
}

static enum ctxprof_status next_of_filter(struct archive_stream *stream,
					  struct bytes *part,
					  struct ctxprof_error *err)
{
	struct archive_entry *entry;
	la_ssize_t got;

	if (!stream->started) {
		if (!(stream->filter = archive_read_new()))
			return fail_nomem(err);
		archive_read_support_filter_xz(stream->filter);
		archive_read_support_filter_bzip2(stream->filter);
		archive_read_support_filter_zstd(stream->filter);
		archive_read_support_format_raw(stream->filter);
		archive_read_support_format_empty(stream->filter);
		if (archive_read_open(stream->filter, stream, NULL, feed,
				      NULL) < 0 ||
		    (got = archive_read_next_header(stream->filter, &entry)) <
			    0)
			return filter_fail(stream, err);
		if (got == ARCHIVE_EOF)
			return CTXPROF_OK;
	}
	got = archive_read_data(stream->filter, stream->chunk,
				sizeof(stream->chunk));
	if (got < 0)
		return filter_fail(stream, err);
	*part = (struct bytes){ stream->chunk, (size_t)got };
	return CTXPROF_OK;
}

enum ctxprof_status archive_stream_next(struct archive_stream *stream,
					struct bytes *part,
					struct ctxprof_error *err)
{
	enum ctxprof_status status = CTXPROF_OK;

	*part = (struct bytes){ 0 };
	if (stream->ended)
		return CTXPROF_OK;
	if (is_gzip(stream->packed))
		status = next_of_gzip(stream, part, err);
	else if (archive_is_packed(stream->packed))
		status = next_of_filter(stream, part, err);
	else if (!stream->started)
		*part = stream->packed;
	stream->started = true;
	stream->ended |= !part->size;
	stream->size += part->size;
	return status;
}

void archive_stream_release(struct archive_stream *stream)
{
	inflateEnd(&stream->gzip);
	archive_read_free(stream->filter);
	buffer_release(&stream->part);
}

size_t archive_peek(struct bytes start, uint8_t *head, size_t room)
{
	struct archive_stream stream = { .packed = start };
	struct ctxprof_error ignored;
	struct bytes part;
	size_t size = 0;

	while (size < room && !archive_stream_next(&stream, &part, &ignored) &&
	       part.size) {
		part.size = MIN(part.size, room - size);
		memcpy(head + size, part.data, part.size);
		size += part.size;
	}
	archive_stream_release(&stream);
	return size;
}

/* Gives the whole size, but keeps the content only if it is within `room`. */
static enum ctxprof_status unpack(struct bytes packed, struct buffer *into,
				  uint64_t room, uint64_t *size,
				  struct ctxprof_error *err)
{
	struct archive_stream stream = { .packed = packed };
	enum ctxprof_status status;
	struct bytes part;

	buffer_clear(into);
	while (!(status = archive_stream_next(&stream, &part, err)) &&
	       part.size && stream.size <= MAX_DECODED_SIZE)
		if (stream.size <= room)
			buffer_put(into, part.data, part.size);
	*size = stream.size;
	archive_stream_release(&stream);
	TRY(status);
	if (*size > MAX_DECODED_SIZE)
		return fail(err, CTXPROF_LIMIT,
			    "unpacks to more than the limit of %" PRIu64 " MiB",
			    MAX_DECODED_SIZE >> 20);
	return into->failed ? fail_nomem(err) : CTXPROF_OK;
}

bool archive_needs_unpacking(struct bytes bytes)
{
	return archive_is_packed(bytes) && !format_is_zstd(bytes);
}

enum ctxprof_status archive_unpack_file(struct buffer *file,
					struct ctxprof_error *err)
{
	struct buffer packed = *file;
	enum ctxprof_status status;
	uint64_t size;

	if (!archive_needs_unpacking(buffer_bytes(file)))
		return CTXPROF_OK;
	*file = (struct buffer){ 0 };
	status = unpack(buffer_bytes(&packed), file, USUAL_SIZE, &size, err);
	if (!status && size > USUAL_SIZE)
		status = unpack(buffer_bytes(&packed), file, size, &size, err);
	buffer_release(&packed);
	return status;
}
