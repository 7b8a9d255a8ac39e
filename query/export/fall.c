#include "query/export/fall.h"

#include "store/format/format.h"
#include "store/model/tape.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ATTRIBUTE "user.ctxprof.total"

/* The attribute outlasts whatever overwrites its file, so it says for which. */
struct noted_total {
	uint64_t total;
	uint64_t modified, size;
};

static struct noted_total note_for(int fd, uint64_t total)
{
	struct stat info;

	return (struct noted_total){ total, file_identify(fd).modified,
				     fstat(fd, &info)
					     ? 0
					     : (uint64_t)info.st_size };
}

static bool find_noted_total(const char *path, uint64_t *total)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct noted_total noted = { 0 }, expected;
	bool found;

	if (fd < 0)
		return false;
	found = fgetxattr(fd, ATTRIBUTE, &noted, sizeof(noted)) ==
		sizeof(noted);
	expected = note_for(fd, *total = noted.total);
	close(fd);
	return found && !memcmp(&noted, &expected, sizeof(noted));
}

static enum ctxprof_status total_of(const char *path, uint64_t *total,
				    struct ctxprof_error *err)
{
	struct tape tape = { 0 };
	enum ctxprof_status status;

	if (find_noted_total(path, total))
		return CTXPROF_OK;
	status = format_read_mixed(&tape.profile, path, err);
	*total = status ? 0 : tape_sum(&tape);
	tape_release(&tape);
	return status;
}

enum ctxprof_status export_check_fall(const struct output_file *output,
				      struct query_maybe total, double max_fall,
				      struct ctxprof_error *err)
{
	const int fd = fileno(output->stream);
	uint64_t before, after = total.value;
	char unnamed[32];

	if (!output->temporary)
		return CTXPROF_OK;
	if (fflush(output->stream) || ferror(output->stream))
		return fail_errno(err, "cannot write %s", output->path);
	if (total.given) {
		const struct noted_total noted = note_for(fd, total.value);

		(void)fsetxattr(fd, ATTRIBUTE, &noted, sizeof(noted), 0);
	}
	if (max_fall >= 100 || access(output->path, F_OK))
		return CTXPROF_OK;
	snprintf(unnamed, sizeof(unnamed), "/proc/self/fd/%d", fd);
	if (total_of(output->path, &before, err) ||
	    (!total.given &&
	     total_of(output->unnamed ? unnamed : output->temporary, &after,
		      err)))
		return fail_in(err, "--max-fall");
	if (after >= before ||
	    query_percent(before - after, before) <= max_fall)
		return CTXPROF_OK;
	return fail(err, CTXPROF_MISMATCH,
		    "the total count fell by %.1f%%, from %" PRIu64
		    " to %" PRIu64 "; %s is left as it was",
		    query_percent(before - after, before), before, after,
		    output->path);
}
