/* Reading a file whole, and replacing one whole. */
#ifndef STORE_BASE_FILE_H
#define STORE_BASE_FILE_H

#include "store/base/bytes.h"
#include "store/base/error.h"

#include <stdio.h>

/*
 * Replace the content of `into` with all of `fd`, a file or a pipe, and give
 * the time it was last written (Unix ns) in `modified` unless that is NULL.
 * Files are copied, never mapped: their owner may cut them short at any time.
 * Messages do not name the file.
 */
enum ctxprof_status ctxprof_file_read(int fd, struct ctxprof_buffer *into,
				      uint64_t *modified,
				      struct ctxprof_error *err);

/* The same by name; "-" is standard input. */
enum ctxprof_status ctxprof_file_load(const char *path,
				      struct ctxprof_buffer *into,
				      uint64_t *modified,
				      struct ctxprof_error *err);

/* Make the creation or renaming of `path` durable. */
enum ctxprof_status ctxprof_file_sync_parent(const char *path,
					     struct ctxprof_error *err);

/*
 * A file that appears under its name whole and synced, or not at all. Devices,
 * pipes and standard output (NULL or "-") are written directly.
 */
struct ctxprof_output {
	FILE *stream;
	char *path;
	char *temporary;
	bool unnamed; /* it gets the temporary name only at the commit */
};

enum ctxprof_status ctxprof_output_open(struct ctxprof_output *output,
					const char *path,
					struct ctxprof_error *err);

/* Reports any write to `stream` that failed, so writers need not check each. */
enum ctxprof_status ctxprof_output_commit(struct ctxprof_output *output,
					  struct ctxprof_error *err);

/* Discards what was not committed. Accepts a zeroed output. */
void ctxprof_output_release(struct ctxprof_output *output);

#endif
