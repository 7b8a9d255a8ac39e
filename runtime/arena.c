#include "runtime/arena.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include "runtime/os.h"

#define SMALLEST_CHUNK ((size_t)256 << 10)
#define LARGEST_CHUNK ((size_t)2 << 20)
#define LARGEST_REQUEST ((size_t)1 << 46)

_Static_assert(sizeof(struct ctxprof_chunk) <= CTXPROF_ARENA_ALIGN,
	       "a chunk's header takes one unit");

static size_t mapped_size(const struct ctxprof_chunk *chunk)
{
	return (size_t)(chunk->start - (const char *)chunk) + chunk->size;
}

/* The header stays private even if the rest is mapped to a file. */
static struct ctxprof_chunk *new_chunk(const struct ctxprof_arena *arena,
				       size_t needed)
{
	size_t header =
		arena->back ? getauxval(AT_PAGESZ) : CTXPROF_ARENA_ALIGN;
	size_t size = load_relaxed(&arena->total);
	struct ctxprof_chunk *chunk;

	if (size > LARGEST_CHUNK)
		size = LARGEST_CHUNK;
	if (size < header + needed)
		size = header + needed;
	size = round_up(size, SMALLEST_CHUNK);
	chunk = ctxprof_map(NULL, size);
	if (!chunk)
		return NULL;
	chunk->start = (char *)chunk + header;
	chunk->size = size - header;
	chunk->used = needed;
	if (arena->back && !arena->back(chunk)) {
		munmap(chunk, size);
		return NULL;
	}
	return chunk;
}

void *ctxprof_arena_take(struct ctxprof_arena *arena, size_t size,
			 uint64_t *offset)
{
	struct ctxprof_chunk *current = load_acquire(&arena->current);
	struct ctxprof_chunk *chunk = current;
	size_t at = chunk ? load_relaxed(&chunk->used) : 0, left = 0;

	if (size > LARGEST_REQUEST)
		return NULL;
	size = round_up(size, CTXPROF_ARENA_ALIGN);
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

void ctxprof_arena_release(struct ctxprof_arena *arena)
{
	struct ctxprof_chunk *chunk = arena->chunks;

	*arena = (struct ctxprof_arena){ 0 };
	while (chunk) {
		struct ctxprof_chunk *next = chunk->next;

		munmap(chunk, mapped_size(chunk));
		chunk = next;
	}
}

static void *allocate(void *arena, size_t size)
{
	return ctxprof_arena_take(arena, size, NULL);
}

struct ctxprof_raw_memory ctxprof_arena_memory(struct ctxprof_arena *arena)
{
	return (struct ctxprof_raw_memory){ allocate, arena };
}

void *ctxprof_allocate(size_t size)
{
	static struct ctxprof_arena heap;

	return allocate(&heap, size);
}
