/*
 * How sections are compressed: with DEFLATE, whose code is a tenth the size of
 * zstd's in a profiled program, and in version 2 with zstd.
 */
#ifndef RUNTIME_RAW_CODEC_H
#define RUNTIME_RAW_CODEC_H

#include <stddef.h>

/* Higher levels take twice as long, to save a few percent. */
#define RAW_COMPRESSION_LEVEL 1

/* For one thread at a time. The runtime sets only the member that it needs. */
struct raw_codec {
	struct libdeflate_compressor *compressor;
	struct libdeflate_decompressor *decompressor;

	struct ZSTD_DCtx_s *zstd;
	size_t (*expand_zstd)(struct ZSTD_DCtx_s *zstd, void *out, size_t size,
			      const void *stored, size_t stored_size);
};

/* A whole codec from the heap, or NULL. These are not in the runtime. */
struct raw_codec *raw_codec_new(void);
void raw_codec_free(struct raw_codec *codec);

#endif
