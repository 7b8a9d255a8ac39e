#include "query/picture/protobuf.h"

#define CHUNK 65536
#define GZIP_FRAMING 16 /* added to zlib's window bits */
#define MEMORY_LEVEL 8	/* zlib's default */

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_LENGTH = 2
};

static void put_head(struct ctxprof_buffer *message, unsigned field,
		     enum wire_type type, uint64_t value)
{
	uint8_t head[2 * CTXPROF_VARINT_SIZE], *end;

	end = ctxprof_varint_store(head, field << 3 | type);
	end = ctxprof_varint_store(end, value);
	ctxprof_put(message, head, (size_t)(end - head));
}

void ctxprof_protobuf_number(struct ctxprof_buffer *message, unsigned field,
			     uint64_t value)
{
	put_head(message, field, WIRE_VARINT, value);
}

void ctxprof_protobuf_bytes(struct ctxprof_buffer *message, unsigned field,
			    const void *data, size_t size)
{
	put_head(message, field, WIRE_LENGTH, size);
	ctxprof_put(message, data, size);
}

void ctxprof_protobuf_nest(struct ctxprof_buffer *message, unsigned field,
			   struct ctxprof_buffer *inner)
{
	ctxprof_protobuf_bytes(message, field, inner->data, inner->size);
	message->failed |= inner->failed;
	ctxprof_buffer_clear(inner);
}

enum ctxprof_status ctxprof_protobuf_init(struct ctxprof_protobuf *stream,
					  FILE *out, struct ctxprof_error *err)
{
	*stream = (struct ctxprof_protobuf){ .out = out };
	if (deflateInit2(&stream->gzip, Z_BEST_SPEED, Z_DEFLATED,
			 MAX_WBITS + GZIP_FRAMING, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return ctxprof_fail_nomem(err);
	return CTXPROF_OK;
}

void ctxprof_protobuf_release(struct ctxprof_protobuf *stream)
{
	deflateEnd(&stream->gzip);
	ctxprof_buffer_release(&stream->message);
}

/* Once set up, zlib has no way to fail. */
static void write_message(struct ctxprof_protobuf *stream, int flush)
{
	uint8_t chunk[CHUNK / 4];

	stream->gzip.next_in = stream->message.data;
	stream->gzip.avail_in = (uInt)stream->message.size;
	do {
		stream->gzip.next_out = chunk;
		stream->gzip.avail_out = sizeof(chunk);
		deflate(&stream->gzip, flush);
		fwrite(chunk, 1, sizeof(chunk) - stream->gzip.avail_out,
		       stream->out);
	} while (!stream->gzip.avail_out);
	stream->gzip.next_out = NULL;
	stream->message.size = 0;
}

bool ctxprof_protobuf_drain(struct ctxprof_protobuf *stream)
{
	if (stream->message.failed)
		return false;
	if (stream->message.size < CHUNK)
		return true;
	write_message(stream, Z_NO_FLUSH);
	return !ferror(stream->out);
}

enum ctxprof_status ctxprof_protobuf_finish(struct ctxprof_protobuf *stream,
					    struct ctxprof_error *err)
{
	if (stream->message.failed)
		return ctxprof_fail_nomem(err);
	write_message(stream, Z_FINISH);
	return CTXPROF_OK;
}
