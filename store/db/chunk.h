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

#include "base/assert.h"
#include "base/bytes.h"

enum {
	DB_CHUNK_CELLS = 512,
	DB_CHUNK_WORDS = DB_CHUNK_CELLS / 64,
	DB_CHUNK_RUN = 56, /* bits that one load gives at any offset */
};

struct db_chunk {
	uint64_t stored[DB_CHUNK_WORDS];   /* also when zero */
	uint64_t contexts[DB_CHUNK_WORDS]; /* the first cells of those */
	uint64_t cells[DB_CHUNK_CELLS];
};

/* Offsets in a packed chunk. */
enum {
	DB_PACKED_CONTEXTS = 0,
	DB_PACKED_STORED = 64,
	DB_PACKED_RANKS = 128, /* u16: values before each word of stored */
	DB_PACKED_WIDTH = 144, /* u8: bytes a value, 1 to 8 */
	DB_PACKED_VALUES = 145,
	DB_PACKED_MAX = DB_PACKED_VALUES + 8 * DB_CHUNK_CELLS,
};

/* Returns the size. */
size_t db_chunk_pack(const struct db_chunk *chunk,
		     uint8_t packed[DB_PACKED_MAX]);

/* The functions below need this, and 8 readable bytes after `packed`. */
bool db_chunk_is_valid(struct bytes packed);

/* Add `share` of each count. Returns whether any sum reached the ceiling. */
bool db_chunk_add(struct db_chunk *chunk, const uint8_t *packed, double share);

uint64_t db_count_share(uint64_t count, double share);

static inline uint64_t db_bitmap_word(const uint8_t *bitmap, size_t word)
{
	return load64(bitmap + 8 * word);
}

static inline uint32_t db_chunk_contexts(const uint8_t *packed)
{
	int count = 0;

	for (size_t word = 0; word < DB_CHUNK_WORDS; word++)
		count += __builtin_popcountll(
			db_bitmap_word(packed + DB_PACKED_CONTEXTS, word));
	return (uint32_t)count;
}

/* A value's place depends on the header: start on its likely line meanwhile. */
static inline void db_chunk_prefetch(const uint8_t *packed, size_t size,
				     uint32_t cell)
{
	const uint8_t *likely =
		packed + DB_PACKED_VALUES +
		(size - DB_PACKED_VALUES) * cell / DB_CHUNK_CELLS;

	__builtin_prefetch(likely - 24);
	__builtin_prefetch(likely + 40);
}

/*
 * Read `count` cells from `first` on, at most DB_CHUNK_RUN and all in this
 * chunk. Returns whether the first is stored.
 */
static inline bool db_chunk_read(const uint8_t *packed, uint32_t first,
				 uint32_t count, uint64_t *cells)
{
	const size_t word = first / 64, width = packed[DB_PACKED_WIDTH];
	const uint64_t mask = UINT64_MAX >> (64 - 8 * width);
	const uint8_t *bitmap = packed + DB_PACKED_STORED;
	const uint64_t stored = load64(bitmap + first / 8) >> first % 8;
	const uint64_t before = db_bitmap_word(bitmap, word) &
				((UINT64_C(1) << first % 64) - 1);
	const size_t rank =
		(load32(packed + DB_PACKED_RANKS + 2 * word) & 0xffff) +
		(size_t)__builtin_popcountll(before);
	const uint8_t *value = packed + DB_PACKED_VALUES + rank * width;
	uint64_t bits = stored;

	ASSERT(count <= DB_CHUNK_RUN && first + count <= DB_CHUNK_CELLS);
	for (uint32_t i = 0; i < count; i++, bits >>= 1) {
		const uint64_t keep = -(bits & 1);

		cells[i] = load64(value) & mask & keep;
		value += width & keep;
	}
	return stored & 1;
}

#endif
