/* What a live file gives is the same each time, and is sound. */
#include <stdlib.h>
#include <string.h>

#include "runtime/raw/spool.h"
#include "runtime/raw/sum.h"
#include "tests/fuzz/heap.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct heap heap = { 0 };
	const struct raw_memory memory = { heap_allocate, &heap };
	struct raw_profile profile;
	struct raw_error error;
	struct raw_view view;
	const void *first, *again;
	size_t first_size, again_size;

	if (raw_recover(&first, &first_size, data, size, &memory, NULL,
			&error) ||
	    raw_recover(&again, &again_size, data, size, &memory, NULL,
			&error) ||
	    !first_size)
		goto done;
	if (first_size != again_size || memcmp(first, again, first_size))
		abort();

	/* A pending dump is passed on unread; the rest is of our own making. */
	if (!raw_open(&view, first, first_size, 0, SIZE_MAX, &error) &&
	    !view.header.more && !memmem(data, size, first, first_size) &&
	    raw_load(&profile, first, first_size, &memory, NULL, &error) ==
		    RAW_CORRUPT)
		abort();
done:
	heap_release(&heap);
	return 0;
}
