/*
 * A vector of counts is kept in chunks of 512 cells, so that a commit rewrites
 * only what changed. A packed chunk can be read in place. Each word of 64 cells
 * is a byte with a width, or 0 if the word is empty, and then:
 *
 *	u64	which cells are stored
 *	bits	for each of those, whether it differs from the one before
 *	bits	the counts that do, of that width each
 *
 * Most counters are zero, and a third of the others repeat their neighbour.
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
	DB_WORD_HEADER = 1 + 8,

	/* With 8 bytes to spare. */
	DB_PACKED_MAX = DB_CHUNK_WORDS * (DB_WORD_HEADER + 8 + 64 * 8) + 8,
};

struct db_chunk {
	uint64_t stored[DB_CHUNK_WORDS]; /* all but zeros, and some of those */
	uint64_t contexts[DB_CHUNK_WORDS]; /* first cells, from a profile */
	uint64_t gained[DB_CHUNK_WORDS];   /* those new to the sum last saved */
	uint64_t cells[DB_CHUNK_CELLS];
};

/* A packed chunk that has been checked. */
struct db_packed {
	const uint8_t *data; /* followed by 8 readable bytes */
	uint16_t words[DB_CHUNK_WORDS];
};

/* Stands in for a chunk that a sum does not have. */
extern const struct db_packed db_packed_empty;

/* False if it is malformed. */
bool db_packed_open(struct db_packed *packed, struct bytes bytes);

/* Steps through the cells of one word. */
struct db_word {
	const uint8_t *start;
	uint64_t stored, differs, mask;
	size_t bit, width; /* of the count that was read last */
};

static inline struct db_word db_word_at(const uint8_t *start)
{
	const size_t width = *start;
	uint64_t stored;

	if (!width)
		return (struct db_word){ .start = start };
	stored = load64(start + 1);
	return (struct db_word){
		.start = start,
		.stored = stored,
		.differs = load64(start + DB_WORD_HEADER),
		.mask = UINT64_MAX >> (64 - width),
		.bit = 8 * (DB_WORD_HEADER +
			    ((size_t)__builtin_popcountll(stored) + 7) / 8) -
		       width,
		.width = width,
	};
}

/* The next stored count if `has` is 1. If it is 0, gives 0 and stays. */
static inline uint64_t db_word_next(struct db_word *word, uint64_t has)
{
	word->bit += word->width & -(word->differs & has);
	word->differs >>= has;
	return load64(word->start + word->bit / 8) >> word->bit % 8 &
	       word->mask & -has;
}

static inline const uint8_t *db_packed_word(const struct db_packed *packed,
					    size_t word)
{
	return packed->data + packed->words[word];
}

/* Read `count` of a word's cells. Returns whether the first is stored. */
static inline bool db_word_read(const uint8_t *start, uint32_t first,
				uint32_t count, uint64_t *cells)
{
	struct db_word word = db_word_at(start);
	const int before = __builtin_popcountll(word.stored &
						((UINT64_C(1) << first) - 1));
	const uint64_t stored = word.stored >> first;

	ASSERT(first + count <= 64);
	word.bit += word.width *
		    (size_t)__builtin_popcountll(word.differs &
						 ((UINT64_C(1) << before) - 1));
	word.differs >>= before;
	for (uint32_t i = 0; i < count; i++)
		cells[i] = db_word_next(&word, stored >> i & 1);
	return stored & 1;
}

uint64_t db_count_share(uint64_t count, double share);

/* Add `share` of each count. Returns whether any sum reached the ceiling. */
bool db_chunk_add(struct db_chunk *chunk, const struct db_packed *packed,
		  double share);

/*
 * Pack the sum of `chunk` and `old`, and return its size. Sets `*wide` if a
 * count has more than 56 bits, and `*saturated` if one is at the ceiling.
 */
size_t db_chunk_pack(const struct db_chunk *chunk, const struct db_packed *old,
		     uint8_t packed[DB_PACKED_MAX], bool *wide,
		     bool *saturated);

#endif
