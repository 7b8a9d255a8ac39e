/* Little-endian bytes at any alignment: read through a cursor, or appended. */
#ifndef BASE_BYTES_H
#define BASE_BYTES_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Bytes that belong to somebody else. */
struct bytes {
	const uint8_t *data;
	size_t size;
};

static inline uint32_t load32(const void *from)
{
	uint32_t value;

	memcpy(&value, from, sizeof(value));
	return le32toh(value);
}

static inline uint64_t load64(const void *from)
{
	uint64_t value;

	memcpy(&value, from, sizeof(value));
	return le64toh(value);
}

static inline void store32(void *to, uint32_t value)
{
	value = htole32(value);
	memcpy(to, &value, sizeof(value));
}

static inline void store64(void *to, uint64_t value)
{
	value = htole64(value);
	memcpy(to, &value, sizeof(value));
}

/*
 * A read past the end gives zero or NULL and sets `overrun`, which stays set,
 * so a run of reads needs one check.
 */
struct cursor {
	struct bytes bytes;
	size_t offset;
	bool overrun;
};

static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->bytes.size - cursor->offset;
}

static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
	if (cursor->overrun || size > cursor_left(cursor)) {
		cursor->overrun = true;
		return NULL;
	}
	cursor->offset += size;
	return cursor->bytes.data + cursor->offset - size;
}

static inline uint64_t cursor_take64(struct cursor *cursor)
{
	const uint8_t *from = cursor_take(cursor, 8);

	return from ? load64(from) : 0;
}

/*
 * Bytes that grow. A zeroed buffer is empty. When memory runs out `failed` is
 * set and stays set, so a run of writes needs one check.
 */
struct buffer {
	uint8_t *data;
	size_t size;
	size_t capacity;
	bool failed;
};

/* Add `size` bytes for the caller to fill; NULL on failure. */
uint8_t *buffer_extend(struct buffer *buffer, size_t size);
void buffer_release(struct buffer *buffer);

void buffer_put(struct buffer *buffer, const void *data, size_t size);
void buffer_put32(struct buffer *buffer, uint32_t value);
void buffer_put64(struct buffer *buffer, uint64_t value);

/* Append text, with a NUL behind it that `size` leaves out. */
void buffer_printf(struct buffer *buffer, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* What buffer_printf() has written; "" after a failure. */
static inline const char *buffer_text(const struct buffer *buffer)
{
	return buffer->size && !buffer->failed ? (const char *)buffer->data
					       : "";
}

/* Empty the buffer and keep its memory. */
static inline void buffer_clear(struct buffer *buffer)
{
	buffer->size = 0;
	buffer->failed = false;
}

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
	return (struct bytes){ buffer->data, buffer->size };
}

#endif
