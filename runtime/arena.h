/*
 * Zeroed memory from mapped chunks, handed out by a bump pointer. Any thread or
 * signal handler may take some; nothing is given back but the whole.
 */
#ifndef CTXPROF_RUNTIME_ARENA_H
#define CTXPROF_RUNTIME_ARENA_H

#include "runtime/raw/raw.h"

/* The unit of every size and address: threads never share a cache line. */
#define CTXPROF_ARENA_ALIGN 64

struct ctxprof_chunk {
	struct ctxprof_chunk *next;
	char *start;
	size_t size;
	size_t used;
	uint64_t offset; /* of `start` in the live file, or 0 */
};

/* Starts as all zeros. */
struct ctxprof_arena {
	struct ctxprof_chunk *current;
	struct ctxprof_chunk *chunks;
	size_t total;

	/*
	 * If set, it is given each new chunk, in whole pages, to map to a file.
	 */
	bool (*back)(struct ctxprof_chunk *chunk);
};

/*
 * NULL if out of memory. `offset`, if given, gets its place in the file or 0.
 */
void *ctxprof_arena_take(struct ctxprof_arena *arena, size_t size,
			 uint64_t *offset);

/* Unmap everything and leave the arena empty. No one else may be using it. */
void ctxprof_arena_release(struct ctxprof_arena *arena);

/* The arena as runtime/raw wants it. */
struct ctxprof_raw_memory ctxprof_arena_memory(struct ctxprof_arena *arena);

/* Memory for the life of the process, or NULL. */
void *ctxprof_allocate(size_t size);

#endif
