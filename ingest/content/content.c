#include "ingest/content/content.h"

#include "ingest/archive/stream.h"
#include "ingest/content/scratch.h"
#include "runtime/raw/raw.h"
#include "store/format/stream.h"

#include <sys/stat.h>
#include <unistd.h>

bool ingest_is_rollup(struct bytes head)
{
	uint8_t start[RAW_OUTLINE_SIZE];

	if (archive_needs_unpacking(head))
		head = (struct bytes){ start, archive_peek(head, start,
							   sizeof(start)) };
	return format_is_rollup(head);
}

/* Appends what is left in `fd`. */
static enum ctxprof_status copy_rest(struct scratch_file *scratch, int fd,
				     struct ctxprof_error *err)
{
	enum ctxprof_status status;
	struct buffer part = { 0 };

	do
		status = file_read_start(fd, &part, FORMAT_ROLLUP_HEAD, err)
				 ?: scratch_append(scratch, buffer_bytes(&part),
						   err);
	while (!status && part.size);
	buffer_release(&part);
	return status;
}

enum ctxprof_status ingest_content_read(int fd, struct buffer *into,
					struct open_file *rollup,
					struct ctxprof_error *err)
{
	struct budget disk = { .limit = UINT64_MAX };
	struct scratch_file copy = { .disk = &disk };
	enum ctxprof_status status;
	struct stat info;

	TRY(file_read_start(fd, into, INGEST_ROLLUP_IN_MEMORY, err));
	if (into->size <= INGEST_ROLLUP_IN_MEMORY)
		return CTXPROF_OK;
	if (!ingest_is_rollup(buffer_bytes(into)))
		return file_read_rest(fd, into, err);
	if (!fstat(fd, &info) && S_ISREG(info.st_mode) &&
	    lseek(fd, 0, SEEK_CUR) == (off_t)into->size)
		return open_file_share(
			rollup,
			&(struct open_file){ (uint64_t)info.st_size, fd }, err);
	status = scratch_append(&copy, buffer_bytes(into), err)
		?: copy_rest(&copy, fd, err)
		?: open_file_share(rollup, &copy.file, err);
	scratch_release(&copy);
	return status;
}

/* Leaves a small roll-up in `start` alone, and a large one in `scratch` too. */
static enum ctxprof_status unpack_rollup(struct archive_stream *stream,
					 struct buffer *start,
					 struct scratch_file *scratch,
					 struct ctxprof_error *err)
{
	struct bytes part;

	do {
		TRY(archive_stream_next(stream, &part, err));
		if (!scratch->file.size) {
			buffer_put(start, part.data, part.size);
			if (start->failed)
				return fail_nomem(err);
			if (start->size <= INGEST_ROLLUP_IN_MEMORY)
				continue;
			part = buffer_bytes(start);
		}
		TRY(scratch_append(scratch, part, err));
	} while (part.size);
	return CTXPROF_OK;
}

static enum ctxprof_status replace_rollup(struct buffer *content,
					  struct open_file *rollup,
					  struct ctxprof_error *err)
{
	struct archive_stream stream = { .packed = buffer_bytes(content),
					 .file = *rollup };
	struct budget disk = { .limit = UINT64_MAX };
	struct scratch_file scratch = { .disk = &disk };
	struct buffer start = { 0 };
	enum ctxprof_status status =
		unpack_rollup(&stream, &start, &scratch, err);

	archive_stream_release(&stream);
	open_file_close(rollup);
	buffer_release(content);
	*content = start;
	status = status ?: open_file_share(rollup, &scratch.file, err);
	scratch_release(&scratch);
	return status;
}

enum ctxprof_status ingest_content_unpack(struct buffer *content,
					  struct open_file *rollup,
					  struct ctxprof_error *err)
{
	if (archive_needs_unpacking(buffer_bytes(content)) &&
	    ingest_is_rollup(buffer_bytes(content)))
		return replace_rollup(content, rollup, err);
	return archive_unpack_file(content, err);
}
