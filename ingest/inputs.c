#include "ingest/inputs.h"

#include "ingest/archive/members.h"
#include "ingest/archive/stream.h"
#include "ingest/content/content.h"
#include "ingest/copies.h"
#include "ingest/input_kind.h"
#include "ingest/unpack.h"
#include "store/format/export_mark.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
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

/* The others are merged all the same, and this one is reported in its turn. */
static enum ctxprof_status add_failure(struct ingest_sources *sources,
				       const char *path,
				       struct ctxprof_error *err)
{
	const struct ctxprof_error cause = *err;
	struct ingest_source *source;

	TRY(add_file(sources, path, 1, err));
	source = &sources->list.items[sources->list.count - 1];
	source->failure = malloc(sizeof(cause));
	if (!source->failure)
		return fail_nomem(err);
	*source->failure = cause;
	return CTXPROF_OK;
}

static enum ctxprof_status add_members(struct ingest_sources *sources,
				       const char *path,
				       struct ingest_unpacked *unpacked,
				       uint64_t weight,
				       struct ctxprof_error *err)
{
	sources->passed_over += unpacked->passed_over;
	array_each(member, &unpacked->members) {
		if (sources->scanning && ingest_member_is_copy(path, *member)) {
			sources->copies++;
			continue;
		}
		TRY(add_file(sources, (*member)->path, weight, err));
		sources->list.items[sources->list.count - 1].member = *member;
		*member = NULL;
	}
	return CTXPROF_OK;
}

/* Adds all of its profiles, or none. */
static enum ctxprof_status add_archive(struct ingest_sources *sources,
				       const char *path, struct bytes bytes,
				       struct file_identity file,
				       uint64_t weight,
				       struct ctxprof_error *err)
{
	struct ingest_unpacked unpacked = { 0 };
	const enum ctxprof_status status =
		ingest_unpack(&unpacked, path, bytes, file, err)
			? add_failure(sources, path, err)
			: add_members(sources, path, &unpacked, weight, err);

	ingest_unpacked_release(&unpacked);
	return status;
}

/* Takes over `piped`, unless memory is out. */
static enum ctxprof_status add_piped(struct ingest_sources *sources,
				     const char *path,
				     struct ingest_loaded *piped,
				     uint64_t weight, struct ctxprof_error *err)
{
	const struct bytes bytes = buffer_bytes(&piped->content);
	struct ingest_source *source;

	if (archive_has_members(bytes))
		return add_archive(sources, path, bytes,
				   (struct file_identity){ 0 }, weight, err);
	if (ingest_content_unpack(&piped->content, &piped->rollup, err))
		return add_failure(sources, path, err);
	TRY(add_file(sources, path, weight, err));
	source = &sources->list.items[sources->list.count - 1];
	source->piped = malloc(sizeof(*piped));
	if (!source->piped)
		return fail_nomem(err);
	*source->piped = *piped;
	*piped = (struct ingest_loaded){ 0 };
	return CTXPROF_OK;
}

/* A job may have to start over, and a pipe cannot: so it is read now. */
static enum ctxprof_status add_pipe(struct ingest_sources *sources,
				    const char *path, uint64_t weight,
				    struct ctxprof_error *err)
{
	struct ingest_loaded piped = { 0 };
	enum ctxprof_status status;

	TRY(take_stdin(sources, path, err));
	if (ingest_load(path, &piped, err))
		status = fail_in(err, "%s", ingest_path_name(path));
	else
		status = add_piped(sources, path, &piped, weight, err);
	ingest_loaded_release(&piped);
	return status;
}

/* Empty if it cannot be read. */
static struct bytes read_head(const char *path, uint8_t head[ARCHIVE_HEAD])
{
	const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	const ssize_t got = fd < 0 ? 0 : read(fd, head, ARCHIVE_HEAD);

	if (fd >= 0)
		close(fd);
	return (struct bytes){ head, got > 0 ? (size_t)got : 0 };
}

/* Raw files are the many, so they are not opened for this. */
static bool is_packed(const char *path)
{
	uint8_t room[ARCHIVE_HEAD];

	return fnmatch("*raw", path, 0) &&
	       archive_is_packed(read_head(path, room));
}

static bool may_be_archive(const char *path)
{
	uint8_t room[ARCHIVE_HEAD];
	struct bytes head;

	if (ingest_kind_of_name(basename(path)) == INGEST_PROFILE)
		return false;
	head = read_head(path, room);
	return archive_is_packed(head) || archive_has_members(head);
}

/* A file that cannot be read now will say so when its turn comes. */
static enum ctxprof_status add_regular(struct ingest_sources *sources,
				       const char *path, uint64_t weight,
				       struct ctxprof_error *err)
{
	const int fd =
		may_be_archive(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	struct buffer content = { 0 };
	struct open_file rollup = { 0 };
	enum ctxprof_status status = CTXPROF_OK;

	if (fd >= 0 && !ingest_content_read(fd, &content, &rollup, err) &&
	    archive_has_members(buffer_bytes(&content)))
		status = add_archive(sources, path, buffer_bytes(&content),
				     file_identify(fd), weight, err);
	else if (sources->scanning && is_packed(path) &&
		 ingest_packed_is_copy(path))
		sources->copies++;
	else
		status = add_file(sources, path, weight, err);
	if (fd >= 0)
		close(fd);
	open_file_close(&rollup);
	buffer_release(&content);
	return status;
}

static bool is_input(const FTSENT *file)
{
	const enum ingest_kind kind = ingest_kind_of_name(file->fts_name);
	uint8_t head[ARCHIVE_HEAD];

	return kind == INGEST_UNKNOWN ? ingest_starts_as_profile(
						read_head(file->fts_path, head))
				      : kind != INGEST_OTHER;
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
	    ingest_is_hidden(file->fts_name, file->fts_namelen)) {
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
		   (sources->every_file || is_input(file))) {
		if (sources->every_file || !is_export(file))
			return add_regular(sources, file->fts_path, weight,
					   err);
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
	sources->scanning = true;
	while (!status && (file = fts_read(walk)))
		status = visit(sources, walk, file, weight, err);
	sources->scanning = false;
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
		return add_regular(sources, path, weight, err);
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
	array_each(source, &sources->list)
		ingest_source_release(source);
	free(sources->list.items);
}
