#include "base/array.h"

#include "base/quota.h"

#include <stdlib.h>
#include <string.h>

bool array_grow(void *items, size_t *capacity, size_t count, size_t more,
		size_t item_size)
{
	size_t wanted;
	void *memory;

	if (__builtin_add_overflow(count, more, &wanted))
		return false;
	if (wanted < *capacity * 2)
		wanted = *capacity * 2;
	if (wanted < 16)
		wanted = 16;
	if (!quota_charge((wanted - *capacity) * item_size))
		return false;
	memcpy((void *)&memory, items, sizeof(memory));
	memory = reallocarray(memory, wanted, item_size);
	if (!memory)
		return false;
	memcpy(items, (const void *)&memory, sizeof(memory));
	*capacity = wanted;
	return true;
}
