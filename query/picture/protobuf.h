/* Writes one gzipped protocol buffer, a field at a time. */
#ifndef QUERY_PICTURE_PROTOBUF_H
#define QUERY_PICTURE_PROTOBUF_H

#include "base/bytes.h"
#include "base/error.h"

#include <stdio.h>
#include <zlib.h>

#define VARINT_SIZE 10

/* Returns the end of what it wrote. */
static inline uint8_t *varint_store(uint8_t *to, uint64_t value)
{
	for (; value > 0x7f; value >>= 7)
		*to++ = (uint8_t)(value | 0x80);
	*to++ = (uint8_t)value;
	return to;
}

/* Append a field to a message. */
void protobuf_number(struct buffer *message, unsigned field, uint64_t value);
void protobuf_bytes(struct buffer *message, unsigned field, const void *data,
		    size_t size);

/* The same for an inner message, which is then emptied for the next one. */
void protobuf_nest(struct buffer *message, unsigned field,
		   struct buffer *inner);

struct protobuf {
	struct buffer message; /* the fields not yet written */
	z_stream gzip;
	FILE *out;
};

/* Release it even after a failure. */
enum ctxprof_status protobuf_init(struct protobuf *stream, FILE *out,
				  struct ctxprof_error *err);
void protobuf_release(struct protobuf *stream);

/* Write out `message` if it has grown large. False if it is no use going on. */
bool protobuf_drain(struct protobuf *stream);

/* Write out the rest. Fails if memory ran out on the way. */
enum ctxprof_status protobuf_finish(struct protobuf *stream,
				    struct ctxprof_error *err);

#endif
