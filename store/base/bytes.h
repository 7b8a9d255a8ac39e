/* Little-endian bytes at any alignment: read through a cursor, or appended. */
#ifndef STORE_BASE_BYTES_H
#define STORE_BASE_BYTES_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Bytes that belong to somebody else. */
struct ctxprof_bytes {
	const uint8_t *data;
	size_t size;
};

static inline uint32_t ctxprof_load32(const void *from)
{
	uint32_t value;

	memcpy(&value, from, sizeof(value));
	return le32toh(value);
}

static inline uint64_t ctxprof_load64(const void *from)
{
	uint64_t value;

	memcpy(&value, from, sizeof(value));
	return le64toh(value);
}

static inline void ctxprof_store32(void *to, uint32_t value)
{
	value = htole32(value);
	memcpy(to, &value, sizeof(value));
}

static inline void ctxprof_store64(void *to, uint64_t value)
{
	value = htole64(value);
	memcpy(to, &value, sizeof(value));
}

/*
 * A read past the end gives zero or NULL and sets `overrun`, which stays set,
 * so a run of reads needs one check.
 */
struct ctxprof_cursor {
	struct ctxprof_bytes bytes;
	size_t offset;
	bool overrun;
};

static inline size_t ctxprof_cursor_left(const struct ctxprof_cursor *cursor)
{
	return cursor->bytes.size - cursor->offset;
}

static inline const uint8_t *ctxprof_take(struct ctxprof_cursor *cursor,
					  uint64_t size)
{
	if (cursor->overrun || size > ctxprof_cursor_left(cursor)) {
		cursor->overrun = true;
		return NULL;
	}
	cursor->offset += size;
	return cursor->bytes.data + cursor->offset - size;
}

static inline uint32_t ctxprof_take32(struct ctxprof_cursor *cursor)
{
	const uint8_t *from = ctxprof_take(cursor, 4);

	return from ? ctxprof_load32(from) : 0;
}

static inline uint64_t ctxprof_take64(struct ctxprof_cursor *cursor)
{
	const uint8_t *from = ctxprof_take(cursor, 8);

	return from ? ctxprof_load64(from) : 0;
}

/*
 * Bytes that grow. A zeroed buffer is empty. When memory runs out `failed` is
 * set and stays set, so a run of writes needs one check.
 */
struct ctxprof_buffer {
	uint8_t *data;
	size_t size;
	size_t capacity;
	bool failed;
};

/* Add `size` bytes for the caller to fill; NULL on failure. */
uint8_t *ctxprof_buffer_extend(struct ctxprof_buffer *buffer, size_t size);
void ctxprof_buffer_release(struct ctxprof_buffer *buffer);

void ctxprof_put(struct ctxprof_buffer *buffer, const void *data, size_t size);
void ctxprof_put32(struct ctxprof_buffer *buffer, uint32_t value);
void ctxprof_put64(struct ctxprof_buffer *buffer, uint64_t value);

/* Empty the buffer and keep its memory. */
static inline void ctxprof_buffer_clear(struct ctxprof_buffer *buffer)
{
	buffer->size = 0;
	buffer->failed = false;
}

static inline struct ctxprof_bytes
ctxprof_buffer_bytes(const struct ctxprof_buffer *buffer)
{
	return (struct ctxprof_bytes){ buffer->data, buffer->size };
}

#endif
