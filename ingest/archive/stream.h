/* Unpacking gzip, xz, bzip2 and zstd, with their checksums checked. */
#ifndef INGEST_ARCHIVE_STREAM_H
#define INGEST_ARCHIVE_STREAM_H

#include "base/file.h"

#include <archive.h>
#include <zlib.h>

/*
 * Set `packed`, and `file` if those bytes are only its start; zero the rest.
 * Bytes that are not packed come as they are.
 */
struct archive_stream {
	struct bytes packed;
	struct open_file file;
	uint64_t size; /* unpacked so far */

	uint64_t taken;		      /* of the packed bytes */
	struct bytes ahead;	      /* those that zlib has yet to see */
	struct buffer part;	      /* of the file */
	struct ctxprof_error failure; /* to read it for libarchive */

	bool started, ended;
	z_stream gzip;
	struct archive *filter;
	uint8_t chunk[1 << 16];
};

bool archive_is_packed(struct bytes bytes);

/* Give the next part, which lasts until the next call; at the end, none. */
enum ctxprof_status archive_stream_next(struct archive_stream *stream,
					struct bytes *part,
					struct ctxprof_error *err);
void archive_stream_release(struct archive_stream *stream);

/*
 * Fill `head` with as much as can be unpacked from the start of a file, and
 * give how much that is.
 */
size_t archive_peek(struct bytes start, uint8_t *head, size_t room);

/* Whether it is packed by other means than zstd, which readers know. */
bool archive_needs_unpacking(struct bytes bytes);

/* Unpack `file` if it needs that. */
enum ctxprof_status archive_unpack_file(struct buffer *file,
					struct ctxprof_error *err);

/* Fail with what libarchive last reported. */
enum ctxprof_status archive_fail(struct archive *archive,
				 struct ctxprof_error *err);

#endif
