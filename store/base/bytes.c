#include "store/base/bytes.h"

#include "store/base/array.h"

#include <stdlib.h>

uint8_t *ctxprof_buffer_extend(struct ctxprof_buffer *buffer, size_t size)
{
	const bool fits =
		buffer->data && buffer->capacity - buffer->size >= size;

	if (!fits &&
	    !ctxprof_array_grow((void *)&buffer->data, &buffer->capacity,
				buffer->size, size, 1))
		buffer->failed = true;
	if (buffer->failed)
		return NULL;
	buffer->size += size;
	return buffer->data + buffer->size - size;
}

void ctxprof_buffer_release(struct ctxprof_buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct ctxprof_buffer){ 0 };
}

void ctxprof_put(struct ctxprof_buffer *buffer, const void *data, size_t size)
{
	uint8_t *to = ctxprof_buffer_extend(buffer, size);

	if (to && size)
		memcpy(to, data, size);
}

void ctxprof_put32(struct ctxprof_buffer *buffer, uint32_t value)
{
	value = htole32(value);
	ctxprof_put(buffer, &value, sizeof(value));
}

void ctxprof_put64(struct ctxprof_buffer *buffer, uint64_t value)
{
	value = htole64(value);
	ctxprof_put(buffer, &value, sizeof(value));
}
