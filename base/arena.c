#include "base/arena.h"

#include "base/quota.h"

#include <stdlib.h>

void *arena_allocate(void *arena, size_t size)
{
	struct arena *owner = arena;
	void *block = quota_charge(size) ? calloc(1, size ?: 1) : NULL;

	if (block && array_push(&owner->blocks, block))
		return block;
	free(block);
	return NULL;
}

void arena_release(struct arena *arena)
{
	array_each(block, &arena->blocks)
		free(*block);
	free((void *)arena->blocks.items);
	*arena = (struct arena){ 0 };
}
