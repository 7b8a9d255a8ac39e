/*
 * Memory for runtime/raw in blocks of their own, so that ASan sees an overrun.
 */
#ifndef TESTS_FUZZ_HEAP_H
#define TESTS_FUZZ_HEAP_H

#include <stdlib.h>

#define HEAP_BLOCKS 1024
#define HEAP_LIMIT ((size_t)64 << 20)

struct heap {
	void *blocks[HEAP_BLOCKS];
	size_t count;
	size_t size;
};

static inline void *heap_allocate(void *context, size_t size)
{
	struct heap *heap = context;

	if (heap->count == HEAP_BLOCKS || size > HEAP_LIMIT - heap->size)
		return NULL;
	heap->size += size;
	return heap->blocks[heap->count++] = calloc(size ?: 1, 1);
}

static inline void heap_release(struct heap *heap)
{
	while (heap->count)
		free(heap->blocks[--heap->count]);
}

#endif
