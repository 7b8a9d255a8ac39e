#include "runtime/arena.h"

#include <sys/auxv.h>

#include "runtime/os.h"

#define SMALLEST_CHUNK ((size_t)256 << 10)
#define LARGEST_CHUNK ((size_t)2 << 20)
#define LARGEST_REQUEST ((size_t)1 << 46)

_Static_assert(sizeof(struct rt_chunk) <= RT_ARENA_ALIGN,
	       "a chunk's header takes one unit");

static size_t mapped_size(const struct rt_chunk *chunk)
{
	return (size_t)(chunk->start - (const char *)chunk) + chunk->size;
}

/* The header stays private even if the rest is mapped to a file. */
static struct rt_chunk *new_chunk(const struct rt_arena *arena, size_t needed)
{
	size_t header = arena->is_paged ? getauxval(AT_PAGESZ) : RT_ARENA_ALIGN;
	size_t size = load_relaxed(&arena->total);
	struct rt_chunk *chunk;

	if (size > LARGEST_CHUNK)
		size = LARGEST_CHUNK;
	if (size < header + needed)
		size = header + needed;
	size = round_up(size, SMALLEST_CHUNK);
	chunk = rt_map(NULL, size);
	if (!chunk)
		return NULL;
	chunk->start = (char *)chunk + header;
	chunk->size = size - header;
	chunk->used = needed;
	if (arena->back && !arena->back(chunk)) {
		rt_unmap(chunk, size);
		return NULL;
	}
	return chunk;
}

void *rt_arena_take(struct rt_arena *arena, size_t size, uint64_t *offset)
{
	struct rt_chunk *current = load_acquire(&arena->current);
	struct rt_chunk *chunk = current;
	size_t at = chunk ? load_relaxed(&chunk->used) : 0, left = 0;

	if (size > LARGEST_REQUEST)
		return NULL;
	size = round_up(size, RT_ARENA_ALIGN);
	while (chunk && (left = chunk->size - at) >= size)
		if (compare_exchange(&chunk->used, &at, at + size))
			goto done;

	chunk = new_chunk(arena, size);
	if (!chunk)
		return NULL;
	at = 0;
	fetch_add(&arena->total, mapped_size(chunk));
	chunk->next = load_relaxed(&arena->chunks);
	while (!compare_exchange(&arena->chunks, &chunk->next, chunk))
		;
	if (chunk->size - size > left)
		compare_exchange(&arena->current, &current, chunk);
done:
	if (offset)
		*offset = chunk->offset ? chunk->offset + at : 0;
	return chunk->start + at;
}

void rt_arena_release(struct rt_arena *arena)
{
	struct rt_chunk *chunk = arena->chunks;

	*arena = (struct rt_arena){ 0 };
	while (chunk) {
		struct rt_chunk *next = chunk->next;

		rt_unmap(chunk, mapped_size(chunk));
		chunk = next;
	}
}

static void *allocate(void *arena, size_t size)
{
	return rt_arena_take(arena, size, NULL);
}

struct raw_memory rt_arena_memory(struct rt_arena *arena)
{
	return (struct raw_memory){ allocate, arena };
}

void *rt_allocate(size_t size)
{
	static struct rt_arena heap;

	return allocate(&heap, size);
}
