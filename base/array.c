#include "base/array.h"

#include "base/quota.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Faulting in such an array page by page takes as long as filling it. */
#define HUGE_ARRAY (16 << 20)

static void ask_for_huge_pages(char *memory, size_t size)
{
	const size_t lead = (uintptr_t)memory % (size_t)getpagesize();

	(void)madvise(memory - lead, lead + size, MADV_HUGEPAGE);
}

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
	if (wanted * item_size >= HUGE_ARRAY)
		ask_for_huge_pages(memory, wanted * item_size);
	memcpy(items, (const void *)&memory, sizeof(memory));
	*capacity = wanted;
	return true;
}
