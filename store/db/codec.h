/* zstd, with the memory that it keeps from call to call. */
#ifndef STORE_DB_CODEC_H
#define STORE_DB_CODEC_H

#include "base/bytes.h"
#include "base/error.h"

/* A zeroed codec is ready. */
struct db_codec {
	struct ZSTD_CCtx_s *compressor;
	struct ZSTD_DCtx_s *decompressor;
	struct buffer scratch;
};

void db_codec_release(struct db_codec *codec);

/* Memory for the caller until its next call of this; NULL if that is out. */
uint8_t *db_codec_scratch(struct db_codec *codec, size_t size);

/* Append one frame of zstd's. */
void db_compress(struct db_codec *codec, struct bytes plain,
		 struct buffer *out);

/*
 * Expand some frames into `*size` bytes at most, and give their true size.
 * These give CTXPROF_DAMAGED or CTXPROF_NOMEM without a message.
 */
enum ctxprof_status db_decompress(struct db_codec *codec, struct bytes frames,
				  void *to, size_t *size);

/* Append what one frame holds. */
enum ctxprof_status db_decompress_onto(struct db_codec *codec,
				       struct bytes frame, struct buffer *out);

#endif
