#include "runtime/raw/checksum.h"

/* Compiled in, so that a profiled program needs no library for it. */
#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t raw_checksum(const void *bytes, size_t size)
{
	return XXH3_64bits(bytes, size);
}
