#include "base/cli/heap.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	HUGE_PAGE = 2 << 20,
	HEAP = 64 << 20,
	SMALL_RUN = 1 << 20, /* one that needs no more clears no huge page */
};

void cli_heap_prepare(void)
{
	uintptr_t start = (uintptr_t)sbrk(0) + SMALL_RUN, end;
	void *volatile block;

	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, HEAP / 4);
	mallopt(M_TRIM_THRESHOLD, 2 * HEAP);
	mallopt(M_TOP_PAD, HEAP);
	block = malloc(SMALL_RUN); /* makes the heap grow by its pad */
	free(block);
	start += -start % HUGE_PAGE;
	end = (uintptr_t)sbrk(0);
	if (start < end)
		(void)madvise((void *)start, end - start, MADV_HUGEPAGE);
}
