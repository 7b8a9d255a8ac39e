#include "ingest/archive/members.h"

#include "base/clock.h"
#include "base/limits.h"
#include "ingest/archive/stream.h"

#include <archive_entry.h>
#include <errno.h>
#include <stdlib.h>

#define TAR_MAGIC_AT 257

struct archive_reading {
	struct archive_visitor *visitor;
	struct archive *archive;
	struct archive_stream stream; /* of a tar archive */
	struct ctxprof_error stream_failure;
	struct buffer content;
	uint8_t chunk[1 << 16];
};

static bool is_zip(struct bytes bytes)
{
	return bytes.size >= 4 && (!memcmp(bytes.data, "PK\3\4", 4) ||
				   !memcmp(bytes.data, "PK\5\6", 4));
}

bool archive_has_members(struct bytes file)
{
	uint8_t head[TAR_MAGIC_AT + 6];

	return is_zip(file) ||
	       (archive_peek(file, head, sizeof(head)) == sizeof(head) &&
		!memcmp(head + TAR_MAGIC_AT, "ustar", 5) &&
		/* A text profile could have that word there, but no NUL. */
		memchr(head, '\0', sizeof(head)));
}

static enum ctxprof_status check_size(uint64_t size, struct ctxprof_error *err)
{
	if (size <= MAX_ARCHIVE_SIZE)
		return CTXPROF_OK;
	return fail(err, CTXPROF_LIMIT,
		    "unpacks to more than the limit of %" PRIu64 " MiB",
		    MAX_ARCHIVE_SIZE >> 20);
}

static la_ssize_t feed(struct archive *archive, void *context,
		       const void **data)
{
	struct archive_reading *reading = context;
	struct ctxprof_error *err = &reading->stream_failure;
	struct bytes part;

	if (archive_stream_next(&reading->stream, &part, err) ||
	    check_size(reading->stream.size, err)) {
		archive_set_error(archive, EIO, "%s", err->message);
		return ARCHIVE_FATAL;
	}
	*data = part.data;
	return (la_ssize_t)part.size;
}

/* Reads on until `content` has `size` bytes, or the member ends. */
static enum ctxprof_status read_up_to(struct archive_reading *reading,
				      uint64_t size, struct ctxprof_error *err)
{
	while (reading->content.size < size) {
		const la_ssize_t got =
			archive_read_data(reading->archive, reading->chunk,
					  sizeof(reading->chunk));

		if (got < 0)
			return archive_fail(reading->archive, err);
		if (!got)
			break;
		buffer_put(&reading->content, reading->chunk, (size_t)got);
		if (reading->content.failed)
			return fail_nomem(err);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status read_member(struct archive_reading *reading,
				       struct archive_entry *entry,
				       const char *path,
				       struct ctxprof_error *err)
{
	struct archive_visitor *visitor = reading->visitor;
	const uint64_t declared = archive_entry_size_is_set(entry)
					  ? (uint64_t)archive_entry_size(entry)
					  : MAX_FILE_SIZE;
	const time_t second = archive_entry_mtime(entry);
	struct archive_member member = {
		.path = path,
		.modified = second > 0 && second <= UINT32_MAX
				    ? (uint64_t)second * SECOND
				    : 0,
	};

	buffer_clear(&reading->content);
	TRY(read_up_to(reading, ARCHIVE_HEAD, err));
	member.bytes = buffer_bytes(&reading->content);
	if (!visitor->wants(visitor->context, &member))
		return CTXPROF_OK;
	TRY(check_limit("bytes in a file", declared, MAX_FILE_SIZE, err));
	TRY(read_up_to(reading, declared + 1, err));
	if (reading->content.size > declared)
		return fail(err, CTXPROF_CORRUPT,
			    "expected at most %" PRIu64 " bytes, found more",
			    declared);
	visitor->size += reading->content.size;
	TRY(check_size(visitor->size, err));
	member.bytes = buffer_bytes(&reading->content);
	return visitor->take(visitor->context, &member, err);
}

static enum ctxprof_status read_members(struct archive_reading *reading,
					struct ctxprof_error *err)
{
	struct archive_entry *entry;
	const void *rest;
	int code;

	/* A name that the locale cannot spell gives a warning. */
	while ((code = archive_read_next_header(reading->archive, &entry)) !=
	       ARCHIVE_EOF) {
		const char *path;

		if (code != ARCHIVE_OK && code != ARCHIVE_WARN)
			return archive_fail(reading->archive, err);
		TRY(check_limit("members", ++reading->visitor->members,
				MAX_ARCHIVE_MEMBERS, err));
		path = archive_entry_pathname(entry)
			       ?: archive_entry_pathname_utf8(entry) ?: "?";
		if (archive_entry_filetype(entry) == AE_IFREG &&
		    !archive_entry_hardlink(entry) &&
		    read_member(reading, entry, path, err))
			return fail_in(err, "%s", path);
	}
	/* The checksum of a packed tar archive comes after its end mark. */
	while (feed(reading->archive, reading, &rest) > 0)
		continue;
	return CTXPROF_OK;
}

enum ctxprof_status archive_visit(struct bytes file,
				  struct archive_visitor *visitor,
				  struct ctxprof_error *err)
{
	struct archive_reading *reading;
	enum ctxprof_status status;
	int code;

	TRY(check_limit("archives within each other", visitor->depth + 1,
			MAX_ARCHIVE_DEPTH, err));
	reading = calloc(1, sizeof(*reading));
	if (!reading || !(reading->archive = archive_read_new())) {
		free(reading);
		return fail_nomem(err);
	}
	reading->visitor = visitor;
	if (is_zip(file)) {
		archive_read_support_format_zip_seekable(reading->archive);
		code = archive_read_open_memory(reading->archive, file.data,
						file.size);
	} else {
		reading->stream.packed = file;
		archive_read_support_format_tar(reading->archive);
		code = archive_read_open(reading->archive, reading, NULL, feed,
					 NULL);
	}
	visitor->depth++;
	status = code < 0 ? archive_fail(reading->archive, err)
			  : read_members(reading, err);
	visitor->depth--;
	if (reading->stream_failure.status) {
		*err = reading->stream_failure;
		status = err->status;
	}
	archive_read_free(reading->archive);
	archive_stream_release(&reading->stream);
	buffer_release(&reading->content);
	free(reading);
	return status;
}
