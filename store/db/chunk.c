#include "store/db/chunk.h"

#include "store/model/count.h"

#include <math.h>

size_t db_chunk_pack(const struct db_chunk *chunk,
		     uint8_t packed[DB_PACKED_MAX])
{
	uint8_t *value = packed + DB_PACKED_VALUES;
	uint64_t all = 1;
	size_t width, rank = 0;

	for (size_t i = 0; i < DB_CHUNK_CELLS; i++)
		all |= chunk->cells[i];
	width = (size_t)(71 - __builtin_clzll(all)) / 8;
	packed[DB_PACKED_WIDTH] = (uint8_t)width;
	for (size_t word = 0; word < DB_CHUNK_WORDS; word++) {
		const uint64_t *cells = chunk->cells + 64 * word;
		const uint16_t before = htole16((uint16_t)rank);
		uint64_t stored = 0;

		for (size_t i = 64; i--;)
			stored = stored << 1 | (cells[i] != 0);
		stored |= chunk->stored[word];
		store64(packed + DB_PACKED_CONTEXTS + 8 * word,
			chunk->contexts[word]);
		store64(packed + DB_PACKED_STORED + 8 * word, stored);
		memcpy(packed + DB_PACKED_RANKS + 2 * word, &before, 2);
		for (; stored; stored &= stored - 1, value += width, rank++)
			store64(value, cells[__builtin_ctzll(stored)]);
	}
	return (size_t)(value - packed);
}

bool db_chunk_is_valid(struct bytes packed)
{
	size_t width, rank = 0;

	if (packed.size < DB_PACKED_VALUES)
		return false;
	for (size_t word = 0; word < DB_CHUNK_WORDS; word++) {
		const uint8_t *before =
			packed.data + DB_PACKED_RANKS + 2 * word;

		if ((load32(before) & 0xffff) != rank)
			return false;
		rank += (size_t)__builtin_popcountll(
			db_bitmap_word(packed.data + DB_PACKED_STORED, word));
	}
	width = packed.data[DB_PACKED_WIDTH];
	return width >= 1 && width <= 8 &&
	       packed.size == DB_PACKED_VALUES + rank * width;
}

uint64_t db_count_share(uint64_t count, double share)
{
	const uint64_t part = (uint64_t)ceill((long double)count * share);

	return part ?: count > 0;
}

bool db_chunk_add(struct db_chunk *chunk, const uint8_t *packed, double share)
{
	const size_t width = packed[DB_PACKED_WIDTH];
	const uint64_t mask = UINT64_MAX >> (64 - 8 * width);
	const uint8_t *value = packed + DB_PACKED_VALUES;
	const bool whole = share >= 1;
	bool saturated = false;

	for (size_t word = 0; word < DB_CHUNK_WORDS; word++) {
		uint64_t *cells = chunk->cells + 64 * word;
		uint64_t stored =
			db_bitmap_word(packed + DB_PACKED_STORED, word);

		chunk->stored[word] |= stored;
		chunk->contexts[word] |=
			db_bitmap_word(packed + DB_PACKED_CONTEXTS, word);
		for (; stored; stored &= stored - 1, value += width) {
			uint64_t count = load64(value) & mask;

			if (!whole)
				count = db_count_share(count, share);
			saturated |= counts_add(&cells[__builtin_ctzll(stored)],
						&count, 1);
		}
	}
	return saturated;
}
