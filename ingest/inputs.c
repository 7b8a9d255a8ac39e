#include "ingest/inputs.h"

#include "runtime/raw/spool.h"
#include "store/format/export_mark.h"
#include "store/format/format.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static enum ctxprof_status add_file(struct ingest_sources *sources,
				    const char *path, uint64_t weight,
				    struct ctxprof_error *err)
{
	const struct ingest_source source = { .path = strdup(path),
					      .weight = weight };

	if (source.path && array_push(&sources->list, source))
		return CTXPROF_OK;
	free(source.path);
	return fail_nomem(err);
}

static enum ctxprof_status take_stdin(struct ingest_sources *sources,
				      const char *path,
				      struct ctxprof_error *err)
{
	if (strcmp(path, "-"))
		return CTXPROF_OK;
	if (sources->took_stdin)
		return fail(err, CTXPROF_USAGE,
			    "standard input can be read only once");
	sources->took_stdin = true;
	return CTXPROF_OK;
}

/* A job may have to start over, and a pipe cannot: so it is read now. */
static enum ctxprof_status add_pipe(struct ingest_sources *sources,
				    const char *path, uint64_t weight,
				    struct ctxprof_error *err)
{
	struct ingest_source *source;

	TRY(take_stdin(sources, path, err));
	TRY(add_file(sources, path, weight, err));
	source = &sources->list.items[sources->list.count - 1];
	source->piped = calloc(1, sizeof(*source->piped));
	if (!source->piped)
		return fail_nomem(err);
	if (file_load(path, source->piped, NULL, err))
		return fail_in(err, "%s", ingest_source_name(source));
	return CTXPROF_OK;
}

/* Text profiles have no mark of their own, so only their names tell. */
static bool starts_as_profile(const char *path)
{
	static const struct format *const formats[] = {
		&format_ctxraw,	  &format_ctxp, &format_profraw,
		&format_profdata, &format_yaml,
	};
	const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	uint8_t start[4096];
	ssize_t got;

	if (fd < 0)
		return false;
	got = read(fd, start, sizeof(start));
	close(fd);
	for (size_t i = 0; got > 0 && i < ARRAY_LENGTH(formats); i++)
		if (formats[i]->matches((struct bytes){ start, (size_t)got }))
			return true;
	return false;
}

static bool is_profile(const FTSENT *file)
{
	static const char *const names[] = {
		"*.ctxraw",	 "*.profraw",	   "*.profdata",
		"*.proftext",	 "*.ctxp",	   "*.ctxraw.zst",
		"*.profraw.zst", "*.profdata.zst", "*.proftext.zst",
		"*.ctxp.zst",
	};

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (!fnmatch(names[i], file->fts_name, FNM_CASEFOLD))
			return true;
	return fnmatch("*.tmp", file->fts_name, 0) &&
	       starts_as_profile(file->fts_path);
}

/* Raw files are the many, and the only export among them is a roll-up. */
static bool is_export(const FTSENT *file)
{
	return fnmatch("*raw", file->fts_name, 0) &&
	       export_is_marked(file->fts_path);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static enum ctxprof_status visit(struct ingest_sources *sources, FTS *walk,
				 FTSENT *file, uint64_t weight,
				 struct ctxprof_error *err)
{
	if (file->fts_level && !sources->every_file &&
	    (*file->fts_name == '.' || !strcmp(file->fts_name, "rejected"))) {
		fts_set(walk, file, FTS_SKIP);
	} else if (file->fts_info == FTS_DNR || file->fts_info == FTS_ERR ||
		   file->fts_info == FTS_NS) {
		errno = file->fts_errno;
		return fail_errno(err, "%s", file->fts_path);
	} else if (file->fts_info == FTS_SL && file->fts_level) {
		struct stat info;

		/* A link to a directory could bring its files in twice. */
		if (!stat(file->fts_path, &info) && S_ISREG(info.st_mode))
			fts_set(walk, file, FTS_FOLLOW);
		else
			sources->passed_over++;
	} else if (file->fts_info == FTS_F &&
		   (sources->every_file || is_profile(file))) {
		if (sources->every_file || !is_export(file))
			return add_file(sources, file->fts_path, weight, err);
		sources->exports++;
	} else if (file->fts_info != FTS_D && file->fts_info != FTS_DP) {
		sources->passed_over++;
	}
	return CTXPROF_OK;
}

static enum ctxprof_status add_directory(struct ingest_sources *sources,
					 const char *path, uint64_t weight,
					 struct ctxprof_error *err)
{
	char *const paths[] = { (char *)path, NULL };
	FTS *walk = fts_open(paths, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR,
			     by_name);
	enum ctxprof_status status = CTXPROF_OK;
	FTSENT *file;

	if (!walk)
		return fail_errno(err, "%s", path);
	while (!status && (file = fts_read(walk)))
		status = visit(sources, walk, file, weight, err);
	if (!status && errno)
		status = fail_errno(err, "%s", path);
	fts_close(walk);
	return status;
}

enum ctxprof_status ingest_sources_add(struct ingest_sources *sources,
				       const char *path, uint64_t weight,
				       struct ctxprof_error *err)
{
	struct stat info;

	if (!strcmp(path, "-"))
		return add_pipe(sources, path, weight, err);
	if (stat(path, &info)) {
		error_set_errno(err, "%s", path);
		if (errno == ENOENT)
			err->status = CTXPROF_NOT_FOUND;
		return error_status(err);
	}
	if (S_ISDIR(info.st_mode))
		return add_directory(sources, path, weight, err);
	if (S_ISREG(info.st_mode))
		return add_file(sources, path, weight, err);
	return add_pipe(sources, path, weight, err);
}

/* A line whose first field is no number is all path, commas and all. */
static enum ctxprof_status add_line(struct ingest_sources *sources,
				    struct span line, uint64_t weight,
				    struct ctxprof_error *err)
{
	const char *comma = memchr(line.text, ',', line.length);
	const size_t first = comma ? (size_t)(comma - line.text) : 0;
	enum ctxprof_status status;
	char *path;

	if (memchr(line.text, '\0', line.length))
		return fail(err, CTXPROF_CORRUPT,
			    "expected a path, found a zero byte");
	if (first &&
	    parse_u64(span_trim((struct span){ line.text, first }), &weight))
		line = span_trim((struct span){ line.text + first + 1,
						line.length - first - 1 });
	if (!weight)
		return fail(err, CTXPROF_CORRUPT,
			    "expected a weight of at least 1, found 0");
	if (line.length > 2 && *line.text == '"' &&
	    line.text[line.length - 1] == '"')
		line = (struct span){ line.text + 1, line.length - 2 };
	path = strndup(line.text, line.length);
	if (!path)
		return fail_nomem(err);
	status = ingest_sources_add(sources, path, weight, err);
	free(path);
	return status;
}

enum ctxprof_status ingest_sources_add_list(struct ingest_sources *sources,
					    const char *list, uint64_t weight,
					    struct ctxprof_error *err)
{
	struct buffer text = { 0 };
	struct lines lines;
	struct span line;
	enum ctxprof_status status;

	TRY(take_stdin(sources, list, err));
	status = file_load(list, &text, NULL, err);
	if (!status)
		status = lines_init(&lines, buffer_bytes(&text), err);
	while (!status && lines_next(&lines, &line))
		if (*line.text != '#' &&
		    (status = add_line(sources, line, weight, err)))
			error_prefix(err, "line %zu", lines.number);
	buffer_release(&text);
	return status ? fail_in(err, "%s", list) : CTXPROF_OK;
}

void ingest_sources_release(struct ingest_sources *sources)
{
	array_each(source, &sources->list) {
		if (source->piped)
			buffer_release(source->piped);
		free(source->piped);
		free(source->path);
	}
	free(sources->list.items);
}

const char *ingest_source_name(const struct ingest_source *source)
{
	return strcmp(source->path, "-") ? source->path : "standard input";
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

enum ctxprof_status ingest_source_read(const struct ingest_source *source,
				       struct buffer *buffer,
				       struct bytes *bytes,
				       struct file_identity *file,
				       struct ctxprof_error *err)
{
	enum ctxprof_status status;
	int fd;

	if (source->piped) {
		*bytes = buffer_bytes(source->piped);
		return CTXPROF_OK;
	}
	fd = open(source->path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail_errno(err, "cannot open");
	status = file_read(fd, buffer, NULL, err);
	if (!status &&
	    raw_peek(buffer->data, buffer->size, NULL) == RAW_FORM_LIVE)
		status = read_live(fd, source->path, buffer, err);
	if (!status && file && buffer->size && is_being_written(fd, buffer))
		status = fail(err, CTXPROF_BUSY,
			      "a process is still writing to it");
	if (file)
		*file = file_identify(fd);
	close(fd);
	*bytes = buffer_bytes(buffer);
	return status;
}
