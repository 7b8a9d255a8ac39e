#include "ingest/source.h"

#include "ingest/content/content.h"
#include "ingest/unpack.h"
#include "runtime/raw/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

void ingest_loaded_release(struct ingest_loaded *loaded)
{
	buffer_release(&loaded->content);
	open_file_close(&loaded->rollup);
}

enum ctxprof_status ingest_load(const char *path, struct ingest_loaded *into,
				struct ctxprof_error *err)
{
	const bool named = strcmp(path, "-") != 0;
	const int fd = named ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
	enum ctxprof_status status;

	if (fd < 0)
		return fail_errno(err, "cannot open");
	status = ingest_content_read(fd, &into->content, &into->rollup, err);
	if (named)
		close(fd);
	return status;
}

const char *ingest_path_name(const char *path)
{
	return strcmp(path, "-") ? path : "standard input";
}

void ingest_source_release(struct ingest_source *source)
{
	if (source->piped)
		ingest_loaded_release(source->piped);
	free(source->piped);
	ingest_member_free(source->member);
	free(source->failure);
	free(source->path);
}

const char *ingest_source_name(const struct ingest_source *source)
{
	return ingest_path_name(source->path);
}

/* What was read before its process died may be behind, so it is read again. */
static enum ctxprof_status read_live(int fd, const char *path,
				     struct buffer *buffer,
				     struct ctxprof_error *err)
{
	const enum raw_lock lock = raw_lock(fd, AT_FDCWD, path);

	if (lock == RAW_BUSY || lock == RAW_REPLACED)
		return fail(err, CTXPROF_BUSY,
			    "its process is still counting in it");
	if (lock == RAW_FAILED || lseek(fd, 0, SEEK_SET))
		return fail_errno(err, "cannot lock");
	return file_read(fd, buffer, NULL, err);
}

/* Clang's runtime counts in its file with %c. Nobody writes ours in place. */
static bool is_being_written(int fd, const struct buffer *content)
{
	if (raw_peek(content->data, content->size, NULL) != RAW_FORM_OTHER)
		return false;
	/* Whoever opens it during the lease sends a signal that is ignored. */
	(void)fcntl(fd, F_SETSIG, SIGURG);
	return fcntl(fd, F_SETLEASE, F_RDLCK) && errno == EAGAIN;
}

static enum ctxprof_status read_file(const struct ingest_source *source,
				     struct buffer *buffer,
				     struct open_file *rollup,
				     struct file_identity *file,
				     struct ctxprof_error *err)
{
	const int fd = open(source->path, O_RDONLY | O_CLOEXEC);
	enum ctxprof_status status;

	if (fd < 0)
		return fail_errno(err, "cannot open");
	status = ingest_content_read(fd, buffer, rollup, err);
	if (!status &&
	    raw_peek(buffer->data, buffer->size, NULL) == RAW_FORM_LIVE)
		status = read_live(fd, source->path, buffer, err);
	if (!status && file && buffer->size && is_being_written(fd, buffer))
		status = fail(err, CTXPROF_BUSY,
			      "a process is still writing to it");
	/* A lease would last as long as the descriptor that shares it. */
	if (rollup->size)
		(void)fcntl(fd, F_SETLEASE, F_UNLCK);
	if (file)
		*file = file_identify(fd);
	if (status)
		open_file_close(rollup);
	close(fd);
	return status;
}

enum ctxprof_status
ingest_source_read(const struct ingest_source *source, struct buffer *buffer,
		   struct bytes *bytes, struct open_file *rollup,
		   struct file_identity *file, struct ctxprof_error *err)
{
	if (source->failure) {
		*err = *source->failure;
		return error_status(err);
	}
	if (source->piped) {
		*bytes = buffer_bytes(&source->piped->content);
		return open_file_share(rollup, &source->piped->rollup, err);
	}
	if (source->member && file)
		*file = source->member->file;
	TRY(source->member ? ingest_member_read(source->member, buffer, err)
			   : read_file(source, buffer, rollup, file, err));
	TRY(ingest_content_unpack(buffer, rollup, err));
	*bytes = buffer_bytes(buffer);
	return CTXPROF_OK;
}
