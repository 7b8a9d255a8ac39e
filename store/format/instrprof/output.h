/*
 * Pieces of an indexed file, appended to a buffer that holds all of it. They
 * set its `failed` when memory is out.
 */
#ifndef STORE_FORMAT_INSTRPROF_OUTPUT_H
#define STORE_FORMAT_INSTRPROF_OUTPUT_H

#include "base/bytes.h"

/* Leave a word to be patched later, and give its offset. */
size_t instrprof_put_blank(struct buffer *file);
void instrprof_patch(struct buffer *file, size_t offset, uint64_t word);

void instrprof_put_zeros(struct buffer *file, size_t size);

/* Pad what has been written since `start` to whole words. */
void instrprof_pad(struct buffer *file, size_t start);

/* A block of names, from strings that the byte 1 separates. */
void instrprof_put_block(struct buffer *file, const struct buffer *strings);

/* The same as a section: its size, that block and padding. */
void instrprof_put_strings(struct buffer *file, const struct buffer *strings);

/*
 * An on-disk hash table with an entry for each of `count` hashes; `put` writes
 * what follows the hash of one. Gives the offset of its buckets.
 */
size_t instrprof_put_table(struct buffer *file, const uint64_t *hashes,
			   size_t count,
			   void (*put)(void *context, size_t entry),
			   void *context);

#endif
