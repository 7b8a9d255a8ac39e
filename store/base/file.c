#include "store/base/file.h"

#include "store/base/clock.h"
#include "store/base/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static enum ctxprof_status too_large(struct ctxprof_error *err)
{
	return ctxprof_fail(err, CTXPROF_LIMIT,
			    "larger than the limit of %" PRIu64 " MiB",
			    CTXPROF_MAX_FILE_SIZE >> 20);
}

enum ctxprof_status ctxprof_file_read(int fd, struct ctxprof_buffer *into,
				      uint64_t *modified,
				      struct ctxprof_error *err)
{
	struct stat info;
	size_t expected;

	ctxprof_buffer_clear(into);
	if (fstat(fd, &info))
		return ctxprof_fail_errno(err, "cannot read");
	expected = S_ISREG(info.st_mode) ? (size_t)info.st_size : 0;
	if (expected > CTXPROF_MAX_FILE_SIZE)
		return too_large(err);
	if (modified)
		*modified = S_ISREG(info.st_mode) ? ctxprof_time(info.st_mtim)
						  : ctxprof_now();
	for (;;) {
		/* One byte more than expected shows the end in the same call.
		 */
		const size_t room = into->size < expected
					    ? expected - into->size + 1
					    : 1 << 16;
		uint8_t *to = ctxprof_buffer_extend(into, room);
		ssize_t got;

		if (!to)
			return ctxprof_fail_nomem(err);
		got = read(fd, to, room);
		into->size -= room - (got > 0 ? (size_t)got : 0);
		if (got < 0 && errno != EINTR)
			return ctxprof_fail_errno(err, "cannot read");
		if (got == 0 || (expected && into->size == expected))
			return CTXPROF_OK;
		if (into->size > CTXPROF_MAX_FILE_SIZE)
			return too_large(err);
	}
}

enum ctxprof_status ctxprof_file_load(const char *path,
				      struct ctxprof_buffer *into,
				      uint64_t *modified,
				      struct ctxprof_error *err)
{
	enum ctxprof_status status;
	int fd;

	if (!strcmp(path, "-"))
		return ctxprof_file_read(STDIN_FILENO, into, modified, err);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return ctxprof_fail_errno(err, "cannot open");
	status = ctxprof_file_read(fd, into, modified, err);
	close(fd);
	return status;
}

enum ctxprof_status ctxprof_file_sync_parent(const char *path,
					     struct ctxprof_error *err)
{
	enum ctxprof_status status = CTXPROF_OK;
	char *copy = strdup(path);
	const char *parent;
	int fd;

	if (!copy)
		return ctxprof_fail_nomem(err);
	parent = dirname(copy);
	fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || fsync(fd))
		status = ctxprof_fail_errno(err, "cannot sync %s", parent);
	if (fd >= 0)
		close(fd);
	free(copy);
	return status;
}

/* Opens a new file beside `output->path`, with the mode of what it replaces. */
static FILE *open_temporary(struct ctxprof_output *output,
			    const struct stat *replaced)
{
	FILE *stream;

	if (asprintf(&output->temporary, "%s.%" PRIx64 ".tmp", output->path,
		     ctxprof_now() ^ (uint64_t)getpid() << 40) < 0) {
		output->temporary = NULL;
		return NULL;
	}
	stream = fopen(output->temporary, "wxe");
	if (stream && replaced)
		(void)fchmod(fileno(stream), replaced->st_mode & 0777);
	return stream;
}

enum ctxprof_status ctxprof_output_open(struct ctxprof_output *output,
					const char *path,
					struct ctxprof_error *err)
{
	struct stat info;
	bool exists, direct;

	*output = (struct ctxprof_output){ 0 };
	if (!path || !strcmp(path, "-")) {
		output->stream = stdout;
		return CTXPROF_OK;
	}
	exists = !stat(path, &info);
	direct = exists && !S_ISREG(info.st_mode);
	/* Replace what a symbolic link points to, not the link. */
	output->path = exists && !direct ? realpath(path, NULL) : strdup(path);
	if (output->path)
		output->stream =
			direct ? fopen(path, "we")
			       : open_temporary(output, exists ? &info : NULL);
	if (!output->stream)
		return ctxprof_fail_errno(err, "cannot write %s", path);
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_output_commit(struct ctxprof_output *output,
					  struct ctxprof_error *err)
{
	const char *name = output->path ? output->path : "standard output";

	if (fflush(output->stream) || ferror(output->stream))
		return ctxprof_fail_errno(err, "cannot write %s", name);
	if (!output->temporary)
		return CTXPROF_OK;
	if (fsync(fileno(output->stream)) || rename(output->temporary, name))
		return ctxprof_fail_errno(err, "cannot write %s", name);
	free(output->temporary);
	output->temporary = NULL;
	return ctxprof_file_sync_parent(name, err);
}

void ctxprof_output_release(struct ctxprof_output *output)
{
	if (output->stream && output->stream != stdout) {
		(void)fclose(output->stream);
		if (output->temporary)
			(void)unlink(output->temporary);
	}
	free(output->temporary);
	free(output->path);
	*output = (struct ctxprof_output){ 0 };
}
