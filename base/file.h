/* Reading a file, and replacing one whole. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/bytes.h"
#include "base/error.h"

#include <stdio.h>

/*
 * Replace the content of `into` with all of `fd`, a file or a pipe, and give
 * the time it was last written (Unix ns) in `modified` unless that is NULL.
 * Files are copied, never mapped: their owner may cut them short at any time.
 * Messages do not name the file.
 */
enum ctxprof_status file_read(int fd, struct buffer *into, uint64_t *modified,
			      struct ctxprof_error *err);

/* The same by name; "-" is standard input. */
enum ctxprof_status file_load(const char *path, struct buffer *into,
			      uint64_t *modified, struct ctxprof_error *err);

/*
 * file_read() in two steps. The first stops once `into` has more than `most`
 * bytes, and only then is there a rest.
 */
enum ctxprof_status file_read_start(int fd, struct buffer *into, size_t most,
				    struct ctxprof_error *err);
enum ctxprof_status file_read_rest(int fd, struct buffer *into,
				   struct ctxprof_error *err);

/* Bytes that stay in a file, from its start. A zeroed one has no file. */
struct open_file {
	uint64_t size;
	int fd;
};

/* Give `to` a descriptor of its own, if `from` has a file. */
enum ctxprof_status open_file_share(struct open_file *to,
				    const struct open_file *from,
				    struct ctxprof_error *err);

/* Replace the content of `into` by some bytes from `offset`; at the end, none.
 */
enum ctxprof_status open_file_read(const struct open_file *file,
				   uint64_t offset, struct buffer *into,
				   struct ctxprof_error *err);
void open_file_close(struct open_file *file);

/* What a file keeps when it is renamed, and a copy of it does not. */
struct file_identity {
	uint64_t inode;	  /* 0 if it is no regular file */
	uint64_t created; /* 0 where the file system does not say */
	uint64_t modified;
};

struct file_identity file_identify(int fd);

/* Make the creation or renaming of `path` durable. */
enum ctxprof_status file_sync_parent(const char *path,
				     struct ctxprof_error *err);

/*
 * A file that appears under its name whole and synced, or not at all. Devices,
 * pipes and standard output (NULL or "-") are written directly.
 */
struct output_file {
	FILE *stream;
	char *path;
	char *temporary;
	bool unnamed;  /* it gets the temporary name only at the commit */
	bool unsynced; /* for its owner to set: it need not outlive a crash */
};

enum ctxprof_status output_open(struct output_file *output, const char *path,
				struct ctxprof_error *err);

/* Reports any write to `stream` that failed, so writers need not check each. */
enum ctxprof_status output_commit(struct output_file *output,
				  struct ctxprof_error *err);

/* Discards what was not committed. Accepts a zeroed output. */
void output_release(struct output_file *output);

/* $CTXPROF_DB, or else "ctxprof.db". */
const char *default_store_path(void);

#endif
