/* Memory that is released all at once. A zeroed arena is empty. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/array.h"

struct arena {
	ARRAY(void *) blocks;
};

/* Zeroed memory, or NULL. `arena` is a struct arena, as raw_memory has it. */
void *arena_allocate(void *arena, size_t size);
void arena_release(struct arena *arena);

#define arena_new(arena, type, count) \
	((type *)arena_allocate(arena, sizeof(type) * (count)))

#endif
