#include "base/file.h"

#include "base/clock.h"
#include "base/id.h"
#include "base/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define PART_SIZE ((size_t)256 << 10)

static enum ctxprof_status too_large(struct ctxprof_error *err)
{
	return fail(err, CTXPROF_LIMIT,
		    "larger than the limit of %" PRIu64 " MiB",
		    MAX_FILE_SIZE >> 20);
}

/* Appends to `into` until the file ends, or it has more than `most` bytes. */
static enum ctxprof_status read_on(int fd, struct buffer *into, size_t most,
				   uint64_t *modified,
				   struct ctxprof_error *err)
{
	struct stat info;
	size_t expected;

	if (fstat(fd, &info))
		return fail_errno(err, "cannot read");
	expected = S_ISREG(info.st_mode) ? (size_t)info.st_size : 0;
	if (most >= MAX_FILE_SIZE && expected > MAX_FILE_SIZE)
		return too_large(err);
	if (modified)
		*modified = S_ISREG(info.st_mode) ? clock_ns_of(info.st_mtim)
						  : clock_now();
	while (into->size <= most) {
		/* Room for one more byte shows whether the file has grown. */
		const size_t room =
			into->size < expected
				? MIN(expected, most) - into->size + 1
				: 1 << 16;
		uint8_t *to = buffer_extend(into, room);
		ssize_t got;

		if (!to)
			return fail_nomem(err);
		got = read(fd, to, room);
		into->size -= room - (got > 0 ? (size_t)got : 0);
		if (got < 0 && errno != EINTR)
			return fail_errno(err, "cannot read");
		if (got == 0 || (expected && into->size == expected))
			break;
	}
	return into->size > MAX_FILE_SIZE ? too_large(err) : CTXPROF_OK;
}

enum ctxprof_status file_read(int fd, struct buffer *into, uint64_t *modified,
			      struct ctxprof_error *err)
{
	buffer_clear(into);
	return read_on(fd, into, MAX_FILE_SIZE, modified, err);
}

enum ctxprof_status file_read_start(int fd, struct buffer *into, size_t most,
				    struct ctxprof_error *err)
{
	buffer_clear(into);
	return read_on(fd, into, most, NULL, err);
}

enum ctxprof_status file_read_rest(int fd, struct buffer *into,
				   struct ctxprof_error *err)
{
	return read_on(fd, into, MAX_FILE_SIZE, NULL, err);
}

enum ctxprof_status file_load(const char *path, struct buffer *into,
			      uint64_t *modified, struct ctxprof_error *err)
{
	enum ctxprof_status status;
	int fd;

	if (!strcmp(path, "-"))
		return file_read(STDIN_FILENO, into, modified, err);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail_errno(err, "cannot open");
	status = file_read(fd, into, modified, err);
	close(fd);
	return status;
}

enum ctxprof_status open_file_share(struct open_file *to,
				    const struct open_file *from,
				    struct ctxprof_error *err)
{
	const int fd = from->size ? fcntl(from->fd, F_DUPFD_CLOEXEC, 0) : 0;

	if (fd < 0)
		return fail_errno(err, "cannot open");
	*to = (struct open_file){ from->size, fd };
	return CTXPROF_OK;
}

enum ctxprof_status open_file_read(const struct open_file *file,
				   uint64_t offset, struct buffer *into,
				   struct ctxprof_error *err)
{
	const size_t room =
		MIN(PART_SIZE, file->size - MIN(offset, file->size));
	ssize_t got;

	buffer_clear(into);
	if (!room)
		return CTXPROF_OK;
	if (!buffer_extend(into, room))
		return fail_nomem(err);
	got = TEMP_FAILURE_RETRY(
		pread(file->fd, into->data, room, (off_t)offset));
	into->size = got > 0 ? (size_t)got : 0;
	return got < 0 ? fail_errno(err, "cannot read") : CTXPROF_OK;
}

void open_file_close(struct open_file *file)
{
	if (file->size)
		close(file->fd);
	*file = (struct open_file){ 0 };
}

static uint64_t ns_of(struct statx_timestamp time)
{
	return clock_ns_of((struct timespec){ time.tv_sec, time.tv_nsec });
}

struct file_identity file_identify(int fd)
{
	struct statx info;

	if (statx(fd, "", AT_EMPTY_PATH,
		  STATX_TYPE | STATX_INO | STATX_BTIME | STATX_MTIME, &info) ||
	    !S_ISREG(info.stx_mode))
		return (struct file_identity){ 0 };
	return (struct file_identity){
		.inode = info.stx_ino,
		.created =
			info.stx_mask & STATX_BTIME ? ns_of(info.stx_btime) : 0,
		.modified = ns_of(info.stx_mtime),
	};
}

static int open_parent(const char *path, int flags)
{
	char *copy = strdup(path);
	const int fd = copy ? open(dirname(copy), flags, 0666) : -1;

	free(copy);
	return fd;
}

enum ctxprof_status file_sync_parent(const char *path,
				     struct ctxprof_error *err)
{
	const int fd = open_parent(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	enum ctxprof_status status = CTXPROF_OK;

	if (fd < 0 || fsync(fd))
		status = fail_errno(err, "cannot sync the folder of %s", path);
	if (fd >= 0)
		close(fd);
	return status;
}

/*
 * Opens a new file beside `output->path`, with the mode of what it replaces.
 * Where the file system allows, it has no name until it is whole, so that a
 * killed process leaves nothing half written behind.
 */
static FILE *open_temporary(struct output_file *output,
			    const struct stat *replaced)
{
	const int flags = O_WRONLY | O_CLOEXEC;
	FILE *stream;
	int fd;

	if (asprintf(&output->temporary, "%s.%08" PRIx32 ".tmp", output->path,
		     id_random()) < 0) {
		output->temporary = NULL;
		return NULL;
	}
	fd = open_parent(output->path, flags | O_TMPFILE);
	output->unnamed = fd >= 0 && !access("/proc/self/fd", X_OK);
	if (!output->unnamed) {
		if (fd >= 0)
			close(fd);
		fd = open(output->temporary, flags | O_CREAT | O_EXCL, 0666);
	}
	if (fd < 0)
		return NULL;
	if (replaced)
		(void)fchmod(fd, replaced->st_mode & 0777);
	stream = fdopen(fd, "w");
	if (!stream) {
		close(fd);
		(void)unlink(output->temporary);
	}
	return stream;
}

static int give_name(struct output_file *output)
{
	char link[32];

	(void)snprintf(link, sizeof(link), "/proc/self/fd/%d",
		       fileno(output->stream));
	if (output->unnamed && linkat(AT_FDCWD, link, AT_FDCWD,
				      output->temporary, AT_SYMLINK_FOLLOW))
		return -1;
	return rename(output->temporary, output->path);
}

enum ctxprof_status output_open(struct output_file *output, const char *path,
				struct ctxprof_error *err)
{
	struct stat info;
	bool exists, direct;

	*output = (struct output_file){ 0 };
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
		return fail_errno(err, "cannot write %s", path);
	return CTXPROF_OK;
}

enum ctxprof_status output_commit(struct output_file *output,
				  struct ctxprof_error *err)
{
	const char *name = output->path ? output->path : "standard output";

	if (fflush(output->stream) || ferror(output->stream))
		return fail_errno(err, "cannot write %s", name);
	if (!output->temporary)
		return CTXPROF_OK;
	if ((!output->unsynced && fsync(fileno(output->stream))) ||
	    give_name(output))
		return fail_errno(err, "cannot write %s", name);
	free(output->temporary);
	output->temporary = NULL;
	return output->unsynced ? CTXPROF_OK : file_sync_parent(name, err);
}

void output_release(struct output_file *output)
{
	if (output->stream && output->stream != stdout) {
		(void)fclose(output->stream);
		if (output->temporary)
			(void)unlink(output->temporary);
	}
	free(output->temporary);
	free(output->path);
	*output = (struct output_file){ 0 };
}

const char *default_store_path(void)
{
	const char *path = getenv("CTXPROF_DB");

	return path && *path ? path : "ctxprof.db";
}
