/*
 * Pieces of an indexed file, appended to a buffer that holds all of it. They
 * set its `failed` when memory is out.
 */
#ifndef STORE_FORMAT_LLVM_OUTPUT_H
#define STORE_FORMAT_LLVM_OUTPUT_H

#include "store/base/bytes.h"

/* Leave a word to be patched later, and give its offset. */
size_t ctxprof_llvm_put_blank(struct ctxprof_buffer *file);
void ctxprof_llvm_patch(struct ctxprof_buffer *file, size_t offset,
			uint64_t word);

void ctxprof_llvm_put_zeros(struct ctxprof_buffer *file, size_t size);

/* Pad what has been written since `start` to whole words. */
void ctxprof_llvm_pad(struct ctxprof_buffer *file, size_t start);

/* A section of names, from strings that the byte 1 separates. */
void ctxprof_llvm_put_strings(struct ctxprof_buffer *file,
			      const struct ctxprof_buffer *strings);

/*
 * An on-disk hash table with an entry for each of `count` hashes; `put` writes
 * what follows the hash of one. Gives the offset of its buckets.
 */
size_t ctxprof_llvm_put_table(struct ctxprof_buffer *file,
			      const uint64_t *hashes, size_t count,
			      void (*put)(void *context, size_t entry),
			      void *context);

#endif
