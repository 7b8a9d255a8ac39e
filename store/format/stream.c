#include "store/format/stream.h"

#include "runtime/raw/raw.h"

#include <inttypes.h>
#include <sys/param.h>
#include <zstd_errors.h>

bool format_is_zstd(struct bytes bytes)
{
	const uint32_t magic = bytes.size >= 4 ? load32(bytes.data) : 0;

	return magic == ZSTD_MAGICNUMBER ||
	       (magic & ZSTD_MAGIC_SKIPPABLE_MASK) ==
		       ZSTD_MAGIC_SKIPPABLE_START;
}

/* Leaves `from` used up only at the end of the input. */
static enum ctxprof_status refill(struct format_stream *stream,
				  struct ctxprof_error *err)
{
	if (!stream->file.size || stream->from.pos < stream->from.size)
		return CTXPROF_OK;
	stream->offset += stream->from.size;
	TRY(open_file_read(&stream->file, stream->offset, &stream->part, err));
	stream->from =
		(ZSTD_inBuffer){ stream->part.data, stream->part.size, 0 };
	return CTXPROF_OK;
}

enum ctxprof_status format_stream_start(struct format_stream *stream,
					struct bytes bytes,
					struct open_file file,
					struct ctxprof_error *err)
{
	*stream = (struct format_stream){
		.file = file,
		.part = stream->part,
		.from = { bytes.data, file.size ? 0 : bytes.size, 0 },
		.zstd = stream->zstd,
	};
	TRY(refill(stream, err));
	stream->packed = format_is_zstd(
		(struct bytes){ stream->from.src, stream->from.size });
	if (!stream->packed)
		return CTXPROF_OK;
	if (!stream->zstd && !(stream->zstd = ZSTD_createDCtx()))
		return fail_nomem(err);
	ZSTD_DCtx_reset(stream->zstd, ZSTD_reset_session_only);
	/* As `zstd --long` writes. Only the part that is used takes memory. */
	ZSTD_DCtx_setParameter(
		stream->zstd, ZSTD_d_windowLogMax,
		ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
	return CTXPROF_OK;
}

static void copy_some(ZSTD_inBuffer *from, ZSTD_outBuffer *to)
{
	const size_t size = MIN(from->size - from->pos, to->size - to->pos);

	memcpy((uint8_t *)to->dst + to->pos,
	       (const uint8_t *)from->src + from->pos, size);
	from->pos += size;
	to->pos += size;
}

static enum ctxprof_status unpack_some(struct format_stream *stream,
				       ZSTD_outBuffer *to,
				       struct ctxprof_error *err)
{
	ZSTD_inBuffer *from = &stream->from;
	const bool dry = from->pos == from->size;
	const size_t wanted = ZSTD_decompressStream(stream->zstd, to, from);
	const uint64_t offset = stream->offset + from->pos;

	if (ZSTD_getErrorCode(wanted) == ZSTD_error_memory_allocation)
		return fail_nomem(err);
	if (ZSTD_isError(wanted))
		return fail(err, CTXPROF_CORRUPT,
			    "offset %" PRIu64 ": zstd: %s", offset,
			    ZSTD_getErrorName(wanted));
	if (wanted && dry && to->pos < to->size)
		return fail(err, CTXPROF_CORRUPT,
			    "offset %" PRIu64 ": the zstd frame is cut short",
			    offset);
	stream->in_frame = wanted;
	return CTXPROF_OK;
}

enum ctxprof_status format_stream_read(struct format_stream *stream,
				       struct buffer *into, size_t size,
				       struct ctxprof_error *err)
{
	ZSTD_outBuffer to = { buffer_extend(into, size), size, 0 };

	if (!to.dst)
		return fail_nomem(err);
	while (to.pos < size) {
		TRY(refill(stream, err));
		if (stream->from.pos == stream->from.size && !stream->in_frame)
			break;
		if (stream->packed)
			TRY(unpack_some(stream, &to, err));
		else
			copy_some(&stream->from, &to);
	}
	into->size -= size - to.pos;
	stream->size += to.pos;
	return CTXPROF_OK;
}

uint64_t format_stream_window(const struct format_stream *stream)
{
	return stream->packed
		       ? MIN(stream->size, ZSTD_sizeof_DCtx(stream->zstd))
		       : 0;
}

void format_stream_release(struct format_stream *stream)
{
	ZSTD_freeDCtx(stream->zstd);
	buffer_release(&stream->part);
	*stream = (struct format_stream){ 0 };
}

bool format_is_rollup(struct bytes head)
{
	struct format_stream stream = { 0 };
	struct buffer start = { 0 };
	struct raw_outline outline;
	struct ctxprof_error unused;
	const bool is_rollup =
		!format_stream_start(&stream, head, (struct open_file){ 0 },
				     &unused) &&
		!format_stream_read(&stream, &start, RAW_OUTLINE_SIZE,
				    &unused) &&
		raw_outline(&outline, start.data, start.size) && outline.rollup;

	buffer_release(&start);
	format_stream_release(&stream);
	return is_rollup;
}
