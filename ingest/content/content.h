/*
 * Reading what a file or pipe holds. That is a profile in memory, or a roll-up
 * too large for it in an open file, of which the buffer has only the start.
 * Messages do not name the file.
 */
#ifndef INGEST_CONTENT_CONTENT_H
#define INGEST_CONTENT_CONTENT_H

#include "base/file.h"

/* A larger roll-up is kept in a file. */
#define INGEST_ROLLUP_IN_MEMORY ((size_t)16 << 20)

/* Whether a file that starts so is a roll-up, packed in any way or not. */
bool ingest_is_rollup(struct bytes head);

/* `rollup` starts zeroed, and stays so on failure. */
enum ctxprof_status ingest_content_read(int fd, struct buffer *into,
					struct open_file *rollup,
					struct ctxprof_error *err);

/* Unpack it, unless it is packed by zstd. A failure closes `rollup`. */
enum ctxprof_status ingest_content_unpack(struct buffer *content,
					  struct open_file *rollup,
					  struct ctxprof_error *err);

#endif
