/* Writes one gzipped protocol buffer, a field at a time. */
#ifndef QUERY_PICTURE_PROTOBUF_H
#define QUERY_PICTURE_PROTOBUF_H

#include "store/base/bytes.h"
#include "store/base/error.h"

#include <stdio.h>
#include <zlib.h>

#define CTXPROF_VARINT_SIZE 10

/* Returns the end of what it wrote. */
static inline uint8_t *ctxprof_varint_store(uint8_t *to, uint64_t value)
{
	for (; value > 0x7f; value >>= 7)
		*to++ = (uint8_t)(value | 0x80);
	*to++ = (uint8_t)value;
	return to;
}

/* Append a field to a message. */
void ctxprof_protobuf_number(struct ctxprof_buffer *message, unsigned field,
			     uint64_t value);
void ctxprof_protobuf_bytes(struct ctxprof_buffer *message, unsigned field,
			    const void *data, size_t size);

/* The same for an inner message, which is then emptied for the next one. */
void ctxprof_protobuf_nest(struct ctxprof_buffer *message, unsigned field,
			   struct ctxprof_buffer *inner);

struct ctxprof_protobuf {
	struct ctxprof_buffer message; /* the fields not yet written */
	z_stream gzip;
	FILE *out;
};

/* Release it even after a failure. */
enum ctxprof_status ctxprof_protobuf_init(struct ctxprof_protobuf *stream,
					  FILE *out, struct ctxprof_error *err);
void ctxprof_protobuf_release(struct ctxprof_protobuf *stream);

/* Write out `message` if it has grown large. False if it is no use going on. */
bool ctxprof_protobuf_drain(struct ctxprof_protobuf *stream);

/* Write out the rest. Fails if memory ran out on the way. */
enum ctxprof_status ctxprof_protobuf_finish(struct ctxprof_protobuf *stream,
					    struct ctxprof_error *err);

#endif
