#include "ingest/inputs.h"

#include "runtime/raw/spool.h"
#include "store/base/clock.h"
#include "store/base/file.h"
#include "store/format/format.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static enum ctxprof_status add_file(struct ctxprof_sources *sources,
				    const char *path, uint64_t weight,
				    struct ctxprof_error *err)
{
	const struct ctxprof_source source = { .path = strdup(path),
					       .weight = weight };

	if (source.path && ctxprof_array_push(&sources->list, source))
		return CTXPROF_OK;
	free(source.path);
	return ctxprof_fail_nomem(err);
}

static enum ctxprof_status take_stdin(struct ctxprof_sources *sources,
				      const char *path,
				      struct ctxprof_error *err)
{
	if (strcmp(path, "-"))
		return CTXPROF_OK;
	if (sources->took_stdin)
		return ctxprof_fail(err, CTXPROF_USAGE,
				    "standard input can be read only once");
	sources->took_stdin = true;
	return CTXPROF_OK;
}

/* A job may have to start over, and a pipe cannot: so it is read now. */
static enum ctxprof_status add_pipe(struct ctxprof_sources *sources,
				    const char *path, uint64_t weight,
				    struct ctxprof_error *err)
{
	struct ctxprof_source *source;

	CTXPROF_TRY(take_stdin(sources, path, err));
	CTXPROF_TRY(add_file(sources, path, weight, err));
	source = &sources->list.items[sources->list.count - 1];
	source->piped = calloc(1, sizeof(*source->piped));
	if (!source->piped)
		return ctxprof_fail_nomem(err);
	if (ctxprof_file_load(path, source->piped, NULL, err))
		return ctxprof_fail_in(err, "%s", ctxprof_source_name(source));
	return CTXPROF_OK;
}

/* Text profiles have no mark of their own, so only their names tell. */
static bool starts_as_profile(const char *path)
{
	static const struct ctxprof_format *const formats[] = {
		&ctxprof_format_ctxraw,	 &ctxprof_format_ctxp,
		&ctxprof_format_profraw, &ctxprof_format_profdata,
		&ctxprof_format_yaml,
	};
	const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	uint8_t start[4096];
	ssize_t got;

	if (fd < 0)
		return false;
	got = read(fd, start, sizeof(start));
	close(fd);
	for (size_t i = 0; got > 0 && i < CTXPROF_LENGTH(formats); i++)
		if (formats[i]->matches(
			    (struct ctxprof_bytes){ start, (size_t)got }))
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

	for (size_t i = 0; i < CTXPROF_LENGTH(names); i++)
		if (!fnmatch(names[i], file->fts_name, FNM_CASEFOLD))
			return true;
	return fnmatch("*.tmp", file->fts_name, 0) &&
	       starts_as_profile(file->fts_path);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static enum ctxprof_status visit(struct ctxprof_sources *sources, FTS *walk,
				 FTSENT *file, uint64_t weight,
				 struct ctxprof_error *err)
{
	if (file->fts_level &&
	    (*file->fts_name == '.' || !strcmp(file->fts_name, "rejected"))) {
		fts_set(walk, file, FTS_SKIP);
	} else if (file->fts_info == FTS_DNR || file->fts_info == FTS_ERR ||
		   file->fts_info == FTS_NS) {
		errno = file->fts_errno;
		return ctxprof_fail_errno(err, "%s", file->fts_path);
	} else if (file->fts_info == FTS_SL && file->fts_level) {
		struct stat info;

		/* A link to a directory could bring its files in twice. */
		if (!stat(file->fts_path, &info) && S_ISREG(info.st_mode))
			fts_set(walk, file, FTS_FOLLOW);
		else
			sources->passed_over++;
	} else if (file->fts_info == FTS_F && is_profile(file)) {
		return add_file(sources, file->fts_path, weight, err);
	} else if (file->fts_info != FTS_D && file->fts_info != FTS_DP) {
		sources->passed_over++;
	}
	return CTXPROF_OK;
}

static enum ctxprof_status add_directory(struct ctxprof_sources *sources,
					 const char *path, uint64_t weight,
					 struct ctxprof_error *err)
{
	char *const paths[] = { (char *)path, NULL };
	FTS *walk = fts_open(paths, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR,
			     by_name);
	enum ctxprof_status status = CTXPROF_OK;
	FTSENT *file;

	if (!walk)
		return ctxprof_fail_errno(err, "%s", path);
	while (!status && (file = fts_read(walk)))
		status = visit(sources, walk, file, weight, err);
	if (!status && errno)
		status = ctxprof_fail_errno(err, "%s", path);
	fts_close(walk);
	return status;
}

enum ctxprof_status ctxprof_sources_add(struct ctxprof_sources *sources,
					const char *path, uint64_t weight,
					struct ctxprof_error *err)
{
	struct stat info;

	if (!strcmp(path, "-"))
		return add_pipe(sources, path, weight, err);
	if (stat(path, &info)) {
		ctxprof_error_set_errno(err, "%s", path);
		if (errno == ENOENT)
			err->status = CTXPROF_NOT_FOUND;
		return ctxprof_failure(err);
	}
	if (S_ISDIR(info.st_mode))
		return add_directory(sources, path, weight, err);
	if (S_ISREG(info.st_mode))
		return add_file(sources, path, weight, err);
	return add_pipe(sources, path, weight, err);
}

/* A line whose first field is no number is all path, commas and all. */
static enum ctxprof_status add_line(struct ctxprof_sources *sources,
				    struct ctxprof_span line, uint64_t weight,
				    struct ctxprof_error *err)
{
	const char *comma = memchr(line.text, ',', line.length);
	const size_t first = comma ? (size_t)(comma - line.text) : 0;
	enum ctxprof_status status;
	char *path;

	if (memchr(line.text, '\0', line.length))
		return ctxprof_fail(err, CTXPROF_CORRUPT,
				    "expected a path, found a zero byte");
	if (first && ctxprof_parse_u64(ctxprof_span_trim((struct ctxprof_span){
					       line.text, first }),
				       &weight))
		line = ctxprof_span_trim((struct ctxprof_span){
			line.text + first + 1, line.length - first - 1 });
	if (!weight)
		return ctxprof_fail(err, CTXPROF_CORRUPT,
				    "expected a weight of at least 1, found 0");
	if (line.length > 2 && *line.text == '"' &&
	    line.text[line.length - 1] == '"')
		line = (struct ctxprof_span){ line.text + 1, line.length - 2 };
	path = strndup(line.text, line.length);
	if (!path)
		return ctxprof_fail_nomem(err);
	status = ctxprof_sources_add(sources, path, weight, err);
	free(path);
	return status;
}

enum ctxprof_status ctxprof_sources_add_list(struct ctxprof_sources *sources,
					     const char *list, uint64_t weight,
					     struct ctxprof_error *err)
{
	struct ctxprof_buffer text = { 0 };
	struct ctxprof_lines lines;
	struct ctxprof_span line;
	enum ctxprof_status status;

	CTXPROF_TRY(take_stdin(sources, list, err));
	status = ctxprof_file_load(list, &text, NULL, err);
	if (!status)
		status = ctxprof_lines_init(&lines, ctxprof_buffer_bytes(&text),
					    err);
	while (!status && ctxprof_lines_next(&lines, &line))
		if (*line.text != '#' &&
		    (status = add_line(sources, line, weight, err)))
			ctxprof_error_prefix(err, "line %zu", lines.number);
	ctxprof_buffer_release(&text);
	return status ? ctxprof_fail_in(err, "%s", list) : CTXPROF_OK;
}

void ctxprof_sources_release(struct ctxprof_sources *sources)
{
	ctxprof_array_each(source, &sources->list) {
		if (source->piped)
			ctxprof_buffer_release(source->piped);
		free(source->piped);
		free(source->path);
	}
	free(sources->list.items);
}

const char *ctxprof_source_name(const struct ctxprof_source *source)
{
	return strcmp(source->path, "-") ? source->path : "standard input";
}

/* What was read before its process died may be behind, so it is read again. */
static enum ctxprof_status read_live(int fd, const char *path,
				     struct ctxprof_buffer *buffer,
				     struct ctxprof_error *err)
{
	const enum ctxprof_raw_lock lock = ctxprof_raw_lock(fd, AT_FDCWD, path);

	if (lock == CTXPROF_RAW_BUSY || lock == CTXPROF_RAW_REPLACED)
		return ctxprof_fail(err, CTXPROF_BUSY,
				    "its process is still counting in it");
	if (lock == CTXPROF_RAW_FAILED || lseek(fd, 0, SEEK_SET))
		return ctxprof_fail_errno(err, "cannot lock");
	return ctxprof_file_read(fd, buffer, NULL, err);
}

enum ctxprof_status ctxprof_source_read(const struct ctxprof_source *source,
					struct ctxprof_buffer *buffer,
					struct ctxprof_bytes *bytes,
					uint64_t *modified,
					struct ctxprof_error *err)
{
	enum ctxprof_status status;
	int fd;

	if (source->piped) {
		*bytes = ctxprof_buffer_bytes(source->piped);
		*modified = ctxprof_now();
		return CTXPROF_OK;
	}
	fd = open(source->path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return ctxprof_fail_errno(err, "cannot open");
	status = ctxprof_file_read(fd, buffer, modified, err);
	if (!status && ctxprof_raw_peek(buffer->data, buffer->size, NULL) ==
			       CTXPROF_RAW_FORM_LIVE)
		status = read_live(fd, source->path, buffer, err);
	close(fd);
	*bytes = ctxprof_buffer_bytes(buffer);
	return status;
}
