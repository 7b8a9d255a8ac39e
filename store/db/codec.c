#include "store/db/codec.h"

#include "base/limits.h"

#include <zstd.h>

/* On counts, higher levels gain 3% for twice the time. */
#define LEVEL 1

void db_codec_release(struct db_codec *codec)
{
	ZSTD_freeCCtx(codec->compressor);
	ZSTD_freeDCtx(codec->decompressor);
	buffer_release(&codec->scratch);
	*codec = (struct db_codec){ 0 };
}

uint8_t *db_codec_scratch(struct db_codec *codec, size_t size)
{
	buffer_clear(&codec->scratch);
	return buffer_extend(&codec->scratch, size);
}

void db_compress(struct db_codec *codec, struct bytes plain, struct buffer *out)
{
	const size_t room = ZSTD_compressBound(plain.size);
	uint8_t *to = buffer_extend(out, room);
	size_t size;

	codec->compressor = codec->compressor ?: ZSTD_createCCtx();
	out->failed |= !codec->compressor;
	if (out->failed)
		return;
	size = ZSTD_compressCCtx(codec->compressor, to, room, plain.data,
				 plain.size, LEVEL);
	out->failed = ZSTD_isError(size);
	out->size -= out->failed ? room : room - size;
}

enum ctxprof_status db_decompress(struct db_codec *codec, struct bytes frames,
				  void *to, size_t *size)
{
	codec->decompressor = codec->decompressor ?: ZSTD_createDCtx();
	if (!codec->decompressor)
		return CTXPROF_NOMEM;
	*size = ZSTD_decompressDCtx(codec->decompressor, to, *size, frames.data,
				    frames.size);
	return ZSTD_isError(*size) ? CTXPROF_DAMAGED : CTXPROF_OK;
}

enum ctxprof_status db_decompress_onto(struct db_codec *codec,
				       struct bytes frame, struct buffer *out)
{
	size_t size = ZSTD_getFrameContentSize(frame.data, frame.size);
	uint8_t *to;

	if (size > MAX_DECODED_SIZE)
		return CTXPROF_DAMAGED;
	to = buffer_extend(out, size);
	return to ? db_decompress(codec, frame, to, &size) : CTXPROF_NOMEM;
}
