#ifndef RUNTIME_RAW_CHECKSUM_H
#define RUNTIME_RAW_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* XXH3, 64 bits. */
uint64_t raw_checksum(const void *bytes, size_t size);

#endif
