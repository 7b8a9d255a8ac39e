#include "store/db/chunk.h"

#include "store/model/count.h"

#include <math.h>

size_t ctxprof_chunk_pack(const struct ctxprof_chunk *chunk,
			  uint8_t packed[CTXPROF_PACKED_MAX])
{
	uint8_t *value = packed + CTXPROF_PACKED_VALUES;
	uint64_t all = 1;
	size_t width, rank = 0;

	for (size_t i = 0; i < CTXPROF_CHUNK_CELLS; i++)
		all |= chunk->cells[i];
	width = (size_t)(71 - __builtin_clzll(all)) / 8;
	packed[CTXPROF_PACKED_WIDTH] = (uint8_t)width;
	for (size_t word = 0; word < CTXPROF_CHUNK_WORDS; word++) {
		const uint64_t *cells = chunk->cells + 64 * word;
		const uint16_t before = htole16((uint16_t)rank);
		uint64_t stored = 0;

		for (size_t i = 64; i--;)
			stored = stored << 1 | (cells[i] != 0);
		stored |= chunk->stored[word];
		ctxprof_store64(packed + CTXPROF_PACKED_CONTEXTS + 8 * word,
				chunk->contexts[word]);
		ctxprof_store64(packed + CTXPROF_PACKED_STORED + 8 * word,
				stored);
		memcpy(packed + CTXPROF_PACKED_RANKS + 2 * word, &before, 2);
		for (; stored; stored &= stored - 1, value += width, rank++)
			ctxprof_store64(value, cells[__builtin_ctzll(stored)]);
	}
	return (size_t)(value - packed);
}

bool ctxprof_chunk_is_valid(struct ctxprof_bytes packed)
{
	size_t width, rank = 0;

	if (packed.size < CTXPROF_PACKED_VALUES)
		return false;
	for (size_t word = 0; word < CTXPROF_CHUNK_WORDS; word++) {
		const uint8_t *before =
			packed.data + CTXPROF_PACKED_RANKS + 2 * word;

		if ((ctxprof_load32(before) & 0xffff) != rank)
			return false;
		rank += (size_t)__builtin_popcountll(ctxprof_bitmap_word(
			packed.data + CTXPROF_PACKED_STORED, word));
	}
	width = packed.data[CTXPROF_PACKED_WIDTH];
	return width >= 1 && width <= 8 &&
	       packed.size == CTXPROF_PACKED_VALUES + rank * width;
}

uint64_t ctxprof_count_share(uint64_t count, double share)
{
	const uint64_t part = (uint64_t)ceill((long double)count * share);

	return part ?: count > 0;
}

bool ctxprof_chunk_add(struct ctxprof_chunk *chunk, const uint8_t *packed,
		       double share)
{
	const size_t width = packed[CTXPROF_PACKED_WIDTH];
	const uint64_t mask = UINT64_MAX >> (64 - 8 * width);
	const uint8_t *value = packed + CTXPROF_PACKED_VALUES;
	const bool whole = share >= 1;
	bool saturated = false;

	for (size_t word = 0; word < CTXPROF_CHUNK_WORDS; word++) {
		uint64_t *cells = chunk->cells + 64 * word;
		uint64_t stored = ctxprof_bitmap_word(
			packed + CTXPROF_PACKED_STORED, word);

		chunk->stored[word] |= stored;
		chunk->contexts[word] |= ctxprof_bitmap_word(
			packed + CTXPROF_PACKED_CONTEXTS, word);
		for (; stored; stored &= stored - 1, value += width) {
			uint64_t count = ctxprof_load64(value) & mask;

			if (!whole)
				count = ctxprof_count_share(count, share);
			saturated |= ctxprof_counts_add(
				&cells[__builtin_ctzll(stored)], &count, 1);
		}
	}
	return saturated;
}
