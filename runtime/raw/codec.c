#include "runtime/raw/codec.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <zstd.h>

struct raw_codec *raw_codec_new(void)
{
	struct raw_codec *codec = malloc(sizeof(*codec));

	if (!codec)
		return NULL;
	*codec = (struct raw_codec){
		.compressor =
			libdeflate_alloc_compressor(RAW_COMPRESSION_LEVEL),
		.decompressor = libdeflate_alloc_decompressor(),
		.zstd = ZSTD_createDCtx(),
		.expand_zstd = ZSTD_decompressDCtx,
	};
	if (codec->compressor && codec->decompressor && codec->zstd)
		return codec;
	raw_codec_free(codec);
	return NULL;
}

void raw_codec_free(struct raw_codec *codec)
{
	if (!codec)
		return;
	libdeflate_free_compressor(codec->compressor);
	libdeflate_free_decompressor(codec->decompressor);
	ZSTD_freeDCtx(codec->zstd);
	free(codec);
}
