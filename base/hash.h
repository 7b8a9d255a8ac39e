#ifndef BASE_HASH_H
#define BASE_HASH_H

#include <stdint.h>

/* Hashes two words into one, all of whose bits depend on both. */
static inline uint64_t hash_mix(uint64_t a, uint64_t b)
{
	uint64_t hash = a * UINT64_C(0x9e3779b97f4a7c15) + b;

	hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
	return hash ^ hash >> 32;
}

#endif
