/*
 * A vector of counts is kept in chunks of 512 cells, so that a commit rewrites
 * only what changed. A packed chunk leaves out zeros and gives the rest as many
 * bytes as the largest needs, yet any cell can be read in place.
 *
 * The first cell of whatever was in a profile is stored even if it is zero.
 * That tells a context that never ran from one that a sum does not have.
 */
#ifndef STORE_DB_CHUNK_H
#define STORE_DB_CHUNK_H

#include "store/base/bytes.h"

enum {
	CTXPROF_CHUNK_CELLS = 512,
	CTXPROF_CHUNK_WORDS = CTXPROF_CHUNK_CELLS / 64,
	CTXPROF_CHUNK_RUN = 56, /* bits that one load gives at any offset */
};

struct ctxprof_chunk {
	uint64_t stored[CTXPROF_CHUNK_WORDS];	/* also when zero */
	uint64_t contexts[CTXPROF_CHUNK_WORDS]; /* the first cells of those */
	uint64_t cells[CTXPROF_CHUNK_CELLS];
};

/* Offsets in a packed chunk. */
enum {
	CTXPROF_PACKED_CONTEXTS = 0,
	CTXPROF_PACKED_STORED = 64,
	CTXPROF_PACKED_RANKS = 128, /* u16: values before each word of stored */
	CTXPROF_PACKED_WIDTH = 144, /* u8: bytes a value, 1 to 8 */
	CTXPROF_PACKED_VALUES = 145,
	CTXPROF_PACKED_MAX = CTXPROF_PACKED_VALUES + 8 * CTXPROF_CHUNK_CELLS,
};

/* Returns the size. */
size_t ctxprof_chunk_pack(const struct ctxprof_chunk *chunk,
			  uint8_t packed[CTXPROF_PACKED_MAX]);

/* The functions below need this, and 8 readable bytes after `packed`. */
bool ctxprof_chunk_is_valid(struct ctxprof_bytes packed);

/* Add `share` of each count. Returns whether any sum reached the ceiling. */
bool ctxprof_chunk_add(struct ctxprof_chunk *chunk, const uint8_t *packed,
		       double share);

uint64_t ctxprof_count_share(uint64_t count, double share);

static inline uint64_t ctxprof_bitmap_word(const uint8_t *bitmap, size_t word)
{
	return ctxprof_load64(bitmap + 8 * word);
}

static inline uint32_t ctxprof_chunk_contexts(const uint8_t *packed)
{
	int count = 0;

	for (size_t word = 0; word < CTXPROF_CHUNK_WORDS; word++)
		count += __builtin_popcountll(ctxprof_bitmap_word(
			packed + CTXPROF_PACKED_CONTEXTS, word));
	return (uint32_t)count;
}

/* A value's place depends on the header: start on its likely line meanwhile. */
static inline void ctxprof_chunk_prefetch(const uint8_t *packed, size_t size,
					  uint32_t cell)
{
	const uint8_t *likely =
		packed + CTXPROF_PACKED_VALUES +
		(size - CTXPROF_PACKED_VALUES) * cell / CTXPROF_CHUNK_CELLS;

	__builtin_prefetch(likely - 24);
	__builtin_prefetch(likely + 40);
}

/*
 * Read `count` cells from `first` on, at most CTXPROF_CHUNK_RUN and all in this
 * chunk. Returns whether the first is stored.
 */
static inline bool ctxprof_chunk_read(const uint8_t *packed, uint32_t first,
				      uint32_t count, uint64_t *cells)
{
	const size_t word = first / 64, width = packed[CTXPROF_PACKED_WIDTH];
	const uint64_t mask = UINT64_MAX >> (64 - 8 * width);
	const uint8_t *bitmap = packed + CTXPROF_PACKED_STORED;
	const uint64_t stored = ctxprof_load64(bitmap + first / 8) >> first % 8;
	const uint64_t before = ctxprof_bitmap_word(bitmap, word) &
				((UINT64_C(1) << first % 64) - 1);
	const size_t rank =
		(ctxprof_load32(packed + CTXPROF_PACKED_RANKS + 2 * word) &
		 0xffff) +
		(size_t)__builtin_popcountll(before);
	const uint8_t *value = packed + CTXPROF_PACKED_VALUES + rank * width;
	uint64_t bits = stored;

	for (uint32_t i = 0; i < count; i++, bits >>= 1) {
		const uint64_t keep = -(bits & 1);

		cells[i] = ctxprof_load64(value) & mask & keep;
		value += width & keep;
	}
	return stored & 1;
}

#endif
