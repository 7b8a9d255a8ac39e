#include "store/db/frame.h"

#include "base/clones.h"
#include "store/db/rows.h"

#include <sys/param.h>

enum {
	FRAME_CELLS = DB_FRAME_CHUNKS * DB_CHUNK_CELLS,
	FRAME_BYTES = FRAME_CELLS * (1 + 8),

	/* A token that skips this many cells has no count. */
	LONG_SKIP = 31,

	/* A length of 0 repeats the count before, and this one means 8. */
	LONG_COUNT = 7,
};

struct frame_writer {
	uint8_t *token, *count;
	uint32_t cell; /* after the last count */
	uint64_t last;
};

static inline void put_count(struct frame_writer *writer, uint32_t cell,
			     uint64_t count)
{
	const uint32_t length =
		howmany(db_bit_width(count | 1), 8) * (count != writer->last);
	uint32_t skip = cell - writer->cell;

	for (; skip >= LONG_SKIP; skip -= LONG_SKIP)
		*writer->token++ = 8 * LONG_SKIP;
	*writer->token++ = (uint8_t)(8 * skip + MIN(length, LONG_COUNT));
	store64(writer->count, count);
	writer->count += length + (length == LONG_COUNT);
	writer->cell = cell + 1;
	writer->last = count;
}

CLONED void db_frame_compress(struct db_codec *codec,
			      const struct db_vector *vector, uint32_t number,
			      struct buffer *out)
{
	uint8_t *tokens = db_codec_scratch(codec, FRAME_BYTES + 8), *counts;
	struct frame_writer writer;
	uint16_t token_count;

	out->failed |= !tokens;
	if (out->failed)
		return;
	counts = tokens + FRAME_CELLS;
	writer = (struct frame_writer){ .token = tokens, .count = counts };
	for (uint32_t i = 0; i < DB_FRAME_CHUNKS; i++) {
		const struct db_chunk *chunk =
			db_vector_chunk(vector, number * DB_FRAME_CHUNKS + i);

		for (uint32_t word = 0; chunk && word < DB_CHUNK_WORDS; word++)
			for (uint64_t left = chunk->stored[word]; left;
			     left &= left - 1) {
				const uint32_t cell =
					64 * word +
					(uint32_t)__builtin_ctzll(left);

				put_count(&writer, i * DB_CHUNK_CELLS + cell,
					  chunk->cells[cell]);
			}
	}
	if (writer.token == tokens)
		return;
	token_count = htole16((uint16_t)(writer.token - tokens));
	buffer_put(out, &token_count, sizeof(token_count));

	/* Apart, each gets a code for its own bytes. */
	db_compress(codec, (struct bytes){ tokens, le16toh(token_count) }, out);
	db_compress(codec,
		    (struct bytes){ counts, (size_t)(writer.count - counts) },
		    out);
}

CLONED enum ctxprof_status db_frame_add(struct db_codec *codec,
					struct bytes frame, uint32_t number,
					struct db_chunk_range range,
					double share, struct db_vector *vector)
{
	const uint64_t first = (uint64_t)range.first * DB_CHUNK_CELLS;
	const uint64_t end = MIN(range.end, (number + 1) * DB_FRAME_CHUNKS) *
			     (uint64_t)DB_CHUNK_CELLS;
	uint8_t *tokens = db_codec_scratch(codec, FRAME_BYTES + 8);
	uint64_t cell = (uint64_t)number * FRAME_CELLS, count = 0;
	size_t token_count, size = FRAME_BYTES, offset;

	if (!tokens)
		return CTXPROF_NOMEM;
	if (frame.size < sizeof(uint32_t))
		return CTXPROF_DAMAGED;
	offset = token_count = load32(frame.data) & 0xffff;
	TRY(db_decompress(codec,
			  (struct bytes){ frame.data + 2, frame.size - 2 },
			  tokens, &size));
	for (size_t i = 0; i < token_count && offset <= size; i++) {
		const uint32_t skip = tokens[i] / 8, code = tokens[i] % 8;
		const uint32_t length = code + (code == LONG_COUNT);
		const uint64_t next = load64(tokens + offset) &
				      UINT64_MAX >> (64 - 8 * length) % 64;

		cell += skip;
		if (skip == LONG_SKIP)
			continue;
		if (cell >= end)
			return CTXPROF_OK;
		count = length ? next : count;
		offset += length;
		if (cell >= first &&
		    !db_vector_count(vector, (uint32_t)cell,
				     share < 1 ? db_count_share(count, share)
					       : count))
			return CTXPROF_NOMEM;
		cell++;
	}
	return offset == size ? CTXPROF_OK : CTXPROF_DAMAGED;
}
