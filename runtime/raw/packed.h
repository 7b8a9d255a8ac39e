/*
 * Lists of integers, packed so that they unpack without a branch: two-bit
 * codes, four to a byte, then each value in the 0, 1, 3 or 8 bytes that its
 * code calls for. Most counters are zero and cost only their code.
 */
#ifndef RUNTIME_RAW_PACKED_H
#define RUNTIME_RAW_PACKED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Both directions move whole words, and may touch this much past the end. */
#define RAW_PACKED_SLACK 32

static const uint8_t raw_packed_widths[4] = { 0, 1, 3, 8 };
static const uint64_t raw_packed_masks[4] = { 0, 0xff, 0xffffff, UINT64_MAX };

/* Append a value's bytes, and return its code. */
static inline unsigned raw_packed_write(uint8_t **out, uint64_t value)
{
	unsigned code = (unsigned)(value > raw_packed_masks[0]) +
			(value > raw_packed_masks[1]) +
			(value > raw_packed_masks[2]);

	memcpy(*out, &value, sizeof(value));
	*out += raw_packed_widths[code];
	return code;
}

static inline uint64_t raw_packed_read(const uint8_t **in, unsigned code)
{
	uint64_t word;

	memcpy(&word, *in, sizeof(word));
	*in += raw_packed_widths[code];
	return word & raw_packed_masks[code];
}

static inline size_t raw_packed_min(size_t count)
{
	return (count + 3) / 4;
}

static inline size_t raw_packed_max(size_t count)
{
	return raw_packed_min(count) + count * 8;
}

/* A list that is being written. */
struct raw_packer {
	uint8_t *codes;
	uint8_t *values;
};

static inline struct raw_packer raw_packer_start(uint8_t *list, size_t count)
{
	return (struct raw_packer){ list, list + raw_packed_min(count) };
}

/* Append values; in every step but the last, a multiple of four. */
void raw_packer_put(struct raw_packer *at, const uint64_t *values,
		    size_t count);

/* Or, in a list that starts as zeros, set values at rising positions. */
static inline void raw_packer_set(struct raw_packer *at, size_t position,
				  uint64_t value)
{
	unsigned code = raw_packed_write(&at->values, value);

	at->codes[position / 4] |= (uint8_t)(code << (position % 4 * 2));
}

/* The size that a list's codes call for. Check it before reading. */
size_t raw_packed_size(const uint8_t *list, size_t count);

/* A list that is being read. */
struct raw_packed {
	const uint8_t *codes;
	const uint8_t *values;
};

static inline struct raw_packed raw_packed_start(const uint8_t *list,
						 size_t count)
{
	return (struct raw_packed){ list, list + raw_packed_min(count) };
}

/* Read values; in every step but the last, a multiple of four. */
void raw_packed_get(uint64_t *values, struct raw_packed *at, size_t count);

/* Or skip zeros: read the next other value from `*position` up to `end`. */
static inline bool raw_packed_next(uint64_t *value, struct raw_packed *at,
				   size_t *position, size_t end)
{
	for (; *position < end; *position = *position / 4 * 4 + 32) {
		uint64_t codes;
		unsigned zeros;

		memcpy(&codes, at->codes + *position / 4, sizeof(codes));
		codes >>= *position % 4 * 2;
		if (!codes)
			continue;
		zeros = (unsigned)__builtin_ctzll(codes) / 2;
		if ((*position += zeros) >= end)
			break;
		*value = raw_packed_read(&at->values,
					 (codes >> (2 * zeros)) & 3);
		return true;
	}
	return false;
}

#endif
