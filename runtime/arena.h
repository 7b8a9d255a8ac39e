/*
 * Zeroed memory from mapped chunks, handed out by a bump pointer. Any thread or
 * signal handler may take some; nothing is given back but the whole.
 */
#ifndef RUNTIME_ARENA_H
#define RUNTIME_ARENA_H

#include "runtime/raw/raw.h"

/* The unit of every size and address: threads never share a cache line. */
#define RT_ARENA_ALIGN 64

struct rt_chunk {
	struct rt_chunk *next;
	char *start;
	size_t size;
	size_t used;
	uint64_t offset;  /* of `start` in the live file, or 0 */
	bool is_detached; /* it has yet to be mapped there */
};

/* Starts as all zeros. */
struct rt_arena {
	struct rt_chunk *current;
	struct rt_chunk *chunks;
	size_t total;
	bool is_paged; /* chunks start on a page, apart from their headers */

	/*
	 * If set, it is given each new chunk, to map to a file.
	 */
	bool (*back)(struct rt_chunk *chunk);
};

/*
 * NULL if out of memory. `offset`, if given, gets its place in the file or 0.
 */
void *rt_arena_take(struct rt_arena *arena, size_t size, uint64_t *offset);

/* Unmap everything and leave the arena empty. No one else may be using it. */
void rt_arena_release(struct rt_arena *arena);

/* The arena as runtime/raw wants it. */
struct raw_memory rt_arena_memory(struct rt_arena *arena);

/* Memory for the life of the process, or NULL. */
void *rt_allocate(size_t size);

#endif
