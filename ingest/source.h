/* Reading one input: a file, a pipe or a member of an archive. */
#ifndef INGEST_SOURCE_H
#define INGEST_SOURCE_H

#include "base/file.h"

/* Of a large roll-up, `content` is only the start. */
struct ingest_loaded {
	struct buffer content;
	struct open_file rollup;
};

/* Fill a zeroed one. "-" is standard input. */
enum ctxprof_status ingest_load(const char *path, struct ingest_loaded *into,
				struct ctxprof_error *err);
void ingest_loaded_release(struct ingest_loaded *loaded);

struct ingest_source {
	char *path;
	uint64_t weight;

	/* For a file, none of these is set. */
	struct ingest_loaded *piped;   /* what a pipe held */
	struct ingest_member *member;  /* of an archive */
	struct ctxprof_error *failure; /* why it could not be unpacked */
};

void ingest_source_release(struct ingest_source *source);

/* How messages call them. */
const char *ingest_path_name(const char *path);
const char *ingest_source_name(const struct ingest_source *source);

/*
 * Give a source's bytes, unpacked unless by zstd, which may live in `buffer`.
 * Of a large roll-up they are only the start, and the caller closes `rollup`.
 * CTXPROF_BUSY for the live file of a process that still runs. Unless `file` is
 * NULL it tells which file that was, and then one that anybody is still writing
 * is CTXPROF_BUSY too.
 */
enum ctxprof_status
ingest_source_read(const struct ingest_source *source, struct buffer *buffer,
		   struct bytes *bytes, struct open_file *rollup,
		   struct file_identity *file, struct ctxprof_error *err);

#endif
