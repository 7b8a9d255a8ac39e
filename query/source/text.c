#include "query/source/text.h"

#include "base/file.h"

#include <stdlib.h>
#include <sys/stat.h>

#define LARGEST_SERVED (64 << 20)

/* With `unless_changed`, only the right checksum will do. */
static void try_path(struct query_text *text, const char *path,
		     uint32_t checksum, bool unless_changed)
{
	enum query_text_state state = QUERY_TEXT_MISSING;
	struct ctxprof_error unreadable;
	struct buffer bytes = { 0 };
	struct stat status;

	if (text->state == QUERY_TEXT_FOUND || stat(path, &status) ||
	    !S_ISREG(status.st_mode))
		return;
	if (!file_load(path, &bytes, NULL, &unreadable)) {
		if (checksum ? raw_source_checksum(bytes.data, bytes.size) ==
				       checksum
			     : !unless_changed)
			state = QUERY_TEXT_FOUND;
		else if (!unless_changed)
			state = QUERY_TEXT_CHANGED;
	}
	if (state <= text->state) {
		buffer_release(&bytes);
		return;
	}
	buffer_release(&text->bytes);
	text->bytes = bytes;
	text->state = state;
}

static void try_tails(struct query_text *text, const char *folder,
		      const char *whole, uint32_t checksum, bool unless_changed)
{
	char path[PATH_MAX];

	for (const char *tail = whole; tail; tail = strchr(tail, '/')) {
		tail += strspn(tail, "/");
		try_path(text, query_whole_path(path, folder, tail), checksum,
			 unless_changed);
	}
}

/* As clang counts them: LF, CRLF and CR each end a line. */
static bool split_lines(struct query_text *text)
{
	const char *at = (const char *)text->bytes.data,
		   *end = at + text->bytes.size;

	if (text->bytes.size >= 3 && !memcmp(at, "\xef\xbb\xbf", 3))
		at += 3;
	while (at < end) {
		struct span line = { at, 0 };

		while (at < end && *at != '\n' && *at != '\r')
			at++;
		line.length = (size_t)(at - line.text);
		if (at < end)
			at += 1 +
			      (end - at > 1 && at[0] == '\r' && at[1] == '\n');
		if (!array_push(&text->lines, line))
			return false;
	}
	return true;
}

enum ctxprof_status query_text_load(struct query_text *text,
				    const struct query_file *file,
				    const char *const *folders, size_t count,
				    struct ctxprof_error *err)
{
	char whole[PATH_MAX];

	query_whole_path(whole, file->directory, file->path);
	for (size_t i = 0; i < count; i++)
		try_tails(text, folders[i], whole, file->checksum, false);
	try_path(text, whole, file->checksum, false);
	try_tails(text, ".", whole, file->checksum, true);
	return !text->bytes.size || split_lines(text) ? CTXPROF_OK
						      : fail_nomem(err);
}

/* `root` and `path` are free of symbolic links and of "..". */
static bool may_serve(const char *root, const char *path)
{
	const size_t length = strcmp(root, "/") ? strlen(root) : 0;
	struct stat status;

	return !strncmp(path, root, length) && path[length] == '/' &&
	       !stat(path, &status) && status.st_size <= LARGEST_SERVED;
}

enum ctxprof_status query_text_load_within(struct query_text *text,
					   const struct query_file *file,
					   const char *const *folders,
					   size_t count,
					   struct ctxprof_error *err)
{
	char whole[PATH_MAX], root[PATH_MAX], joined[PATH_MAX], path[PATH_MAX];

	query_whole_path(whole, file->directory, file->path);
	for (size_t i = 0; file->checksum && i < count; i++) {
		if (!realpath(folders[i], root))
			continue;
		for (const char *tail = whole; tail; tail = strchr(tail, '/')) {
			tail += strspn(tail, "/");
			if (realpath(query_whole_path(joined, root, tail),
				     path) &&
			    may_serve(root, path))
				try_path(text, path, file->checksum, false);
		}
	}
	if (text->state != QUERY_TEXT_FOUND)
		buffer_release(&text->bytes);
	return !text->bytes.size || split_lines(text) ? CTXPROF_OK
						      : fail_nomem(err);
}

void query_text_release(struct query_text *text)
{
	buffer_release(&text->bytes);
	free(text->lines.items);
	*text = (struct query_text){ 0 };
}
