#include "store/db/chunk.h"

#include "base/clones.h"
#include "store/db/rows.h"
#include "store/model/count.h"

#include <math.h>
#include <sys/param.h>

/* One load gives this many bits at any offset. Wider counts take all 64. */
#define WIDEST_PACKED 56

static const uint8_t no_words[8];
const struct db_packed db_packed_empty = { .data = no_words };

/* Its header must be there, with 8 readable bytes after that. */
static size_t word_size(const uint8_t *start)
{
	const struct db_word word = db_word_at(start);
	const int stored = __builtin_popcountll(word.stored);

	if (!stored)
		return 1;
	return howmany(word.bit + word.width +
			       word.width *
				       (size_t)__builtin_popcountll(
					       word.differs << (64 - stored)),
		       8);
}

bool db_packed_open(struct db_packed *packed, struct bytes bytes)
{
	size_t offset = 0;

	packed->data = bytes.data;
	for (size_t word = 0; word < DB_CHUNK_WORDS; word++) {
		if (offset >= bytes.size || bytes.data[offset] > 64 ||
		    (bytes.data[offset] &&
		     offset + DB_WORD_HEADER >= bytes.size))
			return false;
		packed->words[word] = (uint16_t)offset;
		offset += word_size(bytes.data + offset);
	}
	return offset == bytes.size;
}

uint64_t db_count_share(uint64_t count, double share)
{
	const uint64_t part = (uint64_t)ceill((long double)count * share);

	return part ?: count > 0;
}

CLONED bool db_chunk_add(struct db_chunk *chunk, const struct db_packed *packed,
			 double share)
{
	const bool whole = share >= 1;
	bool saturated = false;

	for (size_t i = 0; i < DB_CHUNK_WORDS; i++) {
		struct db_word word = db_word_at(db_packed_word(packed, i));
		uint64_t *cells = chunk->cells + 64 * i;

		chunk->stored[i] |= word.stored;
		for (uint64_t left = word.stored; left; left &= left - 1) {
			uint64_t count = db_word_next(&word, 1);

			if (!whole)
				count = db_count_share(count, share);
			saturated |= counts_add(&cells[__builtin_ctzll(left)],
						&count, 1);
		}
	}
	return saturated;
}

/* Inlined twice: with no `old` word, its first loop is a third as long. */
static uint8_t *pack_word(uint64_t stored, const uint64_t *cells,
			  struct db_word *old, uint8_t *to, bool *wide,
			  bool *saturated)
{
	uint64_t counts[64 + 1], differs = 0, all = 1, last = UINT64_MAX;
	struct db_bit_writer writer;
	unsigned count = 0, distinct = 0, width;

	stored |= old ? old->stored : 0;
	for (uint64_t left = stored; left; left &= left - 1, count++) {
		const int cell = __builtin_ctzll(left);
		uint64_t sum = cells[cell];

		if (old)
			sum = count_add(
				sum,
				db_word_next(old, old->stored >> cell & 1));
		counts[distinct] = sum;
		differs |= (uint64_t)(sum != last) << count;
		distinct += sum != last;
		all |= last = sum;
	}
	width = db_bit_width(all);
	if (width > WIDEST_PACKED) {
		width = 64;
		*wide = true;
		for (unsigned i = 0; i < distinct; i++)
			*saturated |= counts[i] == COUNT_MAX;
	}
	*to = (uint8_t)width;
	store64(to + 1, stored);
	store64(to + DB_WORD_HEADER, differs);
	writer = (struct db_bit_writer){ .next = to + DB_WORD_HEADER +
						 howmany(count, 8) };
	for (unsigned i = 0; i < distinct; i++)
		db_bits_put(&writer, counts[i], width);
	return db_bits_end(&writer);
}

CLONED size_t db_chunk_pack(const struct db_chunk *chunk,
			    const struct db_packed *old,
			    uint8_t packed[DB_PACKED_MAX], bool *wide,
			    bool *saturated)
{
	uint8_t *to = packed;

	for (size_t i = 0; i < DB_CHUNK_WORDS; i++) {
		struct db_word word = db_word_at(db_packed_word(old, i));
		const uint64_t *cells = chunk->cells + 64 * i;

		if (!chunk->stored[i])
			to = mempcpy(to, word.start, word_size(word.start));
		else if (word.stored)
			to = pack_word(chunk->stored[i], cells, &word, to, wide,
				       saturated);
		else
			to = pack_word(chunk->stored[i], cells, NULL, to, wide,
				       saturated);
	}
	return (size_t)(to - packed);
}
