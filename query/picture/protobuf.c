#include "query/picture/protobuf.h"

#define CHUNK 65536
#define GZIP_FRAMING 16 /* added to zlib's window bits */
#define MEMORY_LEVEL 8	/* zlib's default */

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_LENGTH = 2
};

static void put_head(struct buffer *message, unsigned field,
		     enum wire_type type, uint64_t value)
{
	uint8_t head[2 * VARINT_SIZE], *end;

	end = varint_store(head, field << 3 | type);
	end = varint_store(end, value);
	buffer_put(message, head, (size_t)(end - head));
}

void protobuf_number(struct buffer *message, unsigned field, uint64_t value)
{
	put_head(message, field, WIRE_VARINT, value);
}

void protobuf_bytes(struct buffer *message, unsigned field, const void *data,
		    size_t size)
{
	put_head(message, field, WIRE_LENGTH, size);
	buffer_put(message, data, size);
}

void protobuf_nest(struct buffer *message, unsigned field, struct buffer *inner)
{
	protobuf_bytes(message, field, inner->data, inner->size);
	message->failed |= inner->failed;
	buffer_clear(inner);
}

enum ctxprof_status protobuf_init(struct protobuf *stream, FILE *out,
				  struct ctxprof_error *err)
{
	*stream = (struct protobuf){ .out = out };
	if (deflateInit2(&stream->gzip, Z_BEST_SPEED, Z_DEFLATED,
			 MAX_WBITS + GZIP_FRAMING, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return fail_nomem(err);
	return CTXPROF_OK;
}

void protobuf_release(struct protobuf *stream)
{
	deflateEnd(&stream->gzip);
	buffer_release(&stream->message);
}

/* Once set up, zlib has no way to fail. */
static void write_message(struct protobuf *stream, int flush)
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

bool protobuf_drain(struct protobuf *stream)
{
	if (stream->message.failed)
		return false;
	if (stream->message.size < CHUNK)
		return true;
	write_message(stream, Z_NO_FLUSH);
	return !ferror(stream->out);
}

enum ctxprof_status protobuf_finish(struct protobuf *stream,
				    struct ctxprof_error *err)
{
	if (stream->message.failed)
		return fail_nomem(err);
	write_message(stream, Z_FINISH);
	return CTXPROF_OK;
}
