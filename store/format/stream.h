/* An input's bytes in order, from memory or a file, unpacked if they are zstd.
 */
#ifndef STORE_FORMAT_STREAM_H
#define STORE_FORMAT_STREAM_H

#include "base/file.h"

#include <zstd.h>

/* A zeroed stream can be started, and keeps its memory from input to input. */
struct format_stream {
	uint64_t size; /* given so far */

	struct open_file file;
	struct buffer part; /* of the file */
	uint64_t offset;    /* of `from` in the input */
	ZSTD_inBuffer from;
	ZSTD_DCtx *zstd;
	bool packed, in_frame;
};

/* Borrows `file` if it has one, and otherwise `bytes`. */
enum ctxprof_status format_stream_start(struct format_stream *stream,
					struct bytes bytes,
					struct open_file file,
					struct ctxprof_error *err);

/* Append `size` bytes to `into`; fewer only at the end. */
enum ctxprof_status format_stream_read(struct format_stream *stream,
				       struct buffer *into, size_t size,
				       struct ctxprof_error *err);

/* How much of what it has given zstd still holds, at most. */
uint64_t format_stream_window(const struct format_stream *stream);

void format_stream_release(struct format_stream *stream);

/* Whether the bytes start with a zstd frame, which may be a skippable one. */
bool format_is_zstd(struct bytes bytes);

/* So much of an input tells whether it is a roll-up: zstd's largest block fits.
 */
#define FORMAT_ROLLUP_HEAD ((size_t)256 << 10)

/* Whether an input that starts so is a roll-up, plain or packed by zstd. */
bool format_is_rollup(struct bytes head);

#endif
