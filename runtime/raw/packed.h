/*
 * Lists of integers, packed so that they unpack without a branch: two-bit
 * codes, four to a byte, then each value in the 0, 1, 3 or 8 bytes that its
 * code calls for. Most counters are zero and cost only their code.
 */
#ifndef CTXPROF_RAW_PACKED_H
#define CTXPROF_RAW_PACKED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Both directions move whole words, and may touch this much past the end. */
#define CTXPROF_PACKED_SLACK 32

static inline size_t ctxprof_packed_min(size_t count)
{
	return (count + 3) / 4;
}

static inline size_t ctxprof_packed_max(size_t count)
{
	return ctxprof_packed_min(count) + count * 8;
}

/* A position in a list. Every step but the last covers a multiple of four. */
struct ctxprof_packed {
	uint8_t *codes;
	uint8_t *values;
};

static inline struct ctxprof_packed ctxprof_packed_start(uint8_t *list,
							 size_t count)
{
	return (struct ctxprof_packed){ list,
					list + ctxprof_packed_min(count) };
}

void ctxprof_packed_put(struct ctxprof_packed *at, const uint64_t *values,
			size_t count);

/* The size that a list's codes call for. Check it before unpacking. */
size_t ctxprof_packed_size(const uint8_t *list, size_t count);

void ctxprof_packed_get(uint64_t *values, struct ctxprof_packed *at,
			size_t count);

#endif
