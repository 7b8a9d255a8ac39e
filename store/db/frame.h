/*
 * The counts of a closed window are compressed, a frame of 16 chunks at a time.
 * A frame is a 16-bit number of tokens, and zstd of those and of their counts.
 * A token is a byte: 8 times the cells to skip, plus the length of the count
 * that follows them. Unlike bitmaps, tokens are the same wherever a subtree
 * lies, so zstd finds the subtrees that repeat.
 */
#ifndef STORE_DB_FRAME_H
#define STORE_DB_FRAME_H

#include "store/db/codec.h"
#include "store/db/vector.h"

#define DB_FRAME_CHUNKS 16

/* Append frame `number` of a vector, unless that is empty. */
void db_frame_compress(struct db_codec *codec, const struct db_vector *vector,
		       uint32_t number, struct buffer *out);

/*
 * Add `share` of the counts that frame `number` has in the chunks of `range`.
 * Gives CTXPROF_DAMAGED or CTXPROF_NOMEM without a message.
 */
enum ctxprof_status db_frame_add(struct db_codec *codec, struct bytes frame,
				 uint32_t number, struct db_chunk_range range,
				 double share, struct db_vector *vector);

#endif
