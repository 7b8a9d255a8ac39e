/* Finding and reading the source files that a map names. */
#ifndef QUERY_SOURCE_TEXT_H
#define QUERY_SOURCE_TEXT_H

#include "query/source/coverage.h"

enum query_text_state {
	QUERY_TEXT_MISSING,
	QUERY_TEXT_CHANGED, /* since it was compiled */
	QUERY_TEXT_FOUND,
};

/* A zeroed text is missing. */
struct query_text {
	enum query_text_state state;
	struct buffer bytes;
	ARRAY(struct span) lines; /* the first is line 1 */
};

/*
 * Try each tail of the file's path under each of `folders`, then the path that
 * was recorded, and then its tails under the current folder. The first file
 * with the right checksum wins, or else the first that is likely to be an edit
 * of it.
 */
enum ctxprof_status query_text_load(struct query_text *text,
				    const struct query_file *file,
				    const char *const *folders, size_t count,
				    struct ctxprof_error *err);

/*
 * For a server. Whoever uploads a map may put any path in it, so this gives
 * only a file that lies within one of `folders` and has the right checksum. A
 * text that has changed has no lines.
 */
enum ctxprof_status query_text_load_within(struct query_text *text,
					   const struct query_file *file,
					   const char *const *folders,
					   size_t count,
					   struct ctxprof_error *err);

void query_text_release(struct query_text *text);

#endif
