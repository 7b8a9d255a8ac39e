#include "base/bytes.h"

#include "base/array.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

uint8_t *buffer_extend(struct buffer *buffer, size_t size)
{
	const bool fits =
		buffer->data && buffer->capacity - buffer->size >= size;

	if (!fits && !array_grow((void *)&buffer->data, &buffer->capacity,
				 buffer->size, size, 1))
		buffer->failed = true;
	if (buffer->failed)
		return NULL;
	buffer->size += size;
	return buffer->data + buffer->size - size;
}

void buffer_release(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

void buffer_put(struct buffer *buffer, const void *data, size_t size)
{
	uint8_t *to = buffer_extend(buffer, size);

	if (to && size)
		memcpy(to, data, size);
}

void buffer_put32(struct buffer *buffer, uint32_t value)
{
	value = htole32(value);
	buffer_put(buffer, &value, sizeof(value));
}

void buffer_put64(struct buffer *buffer, uint64_t value)
{
	value = htole64(value);
	buffer_put(buffer, &value, sizeof(value));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0) {
		buffer->failed = true;
		return;
	}
	buffer_put(buffer, text, (size_t)length + 1);
	buffer->size -= !buffer->failed;
	free(text);
}
