#include "store/format/llvm/output.h"

#include "store/base/index.h"
#include "store/format/llvm/input.h"

#include <stdlib.h>

size_t ctxprof_llvm_put_blank(struct ctxprof_buffer *file)
{
	const size_t offset = file->size;

	ctxprof_put64(file, 0);
	return offset;
}

void ctxprof_llvm_patch(struct ctxprof_buffer *file, size_t offset,
			uint64_t word)
{
	if (!file->failed)
		ctxprof_store64(file->data + offset, word);
}

void ctxprof_llvm_put_zeros(struct ctxprof_buffer *file, size_t size)
{
	uint8_t *to = size ? ctxprof_buffer_extend(file, size) : NULL;

	if (to)
		memset(to, 0, size);
}

void ctxprof_llvm_pad(struct ctxprof_buffer *file, size_t start)
{
	ctxprof_llvm_put_zeros(file, ctxprof_llvm_padding(file->size - start));
}

void ctxprof_llvm_put_strings(struct ctxprof_buffer *file,
			      const struct ctxprof_buffer *strings)
{
	const size_t size = ctxprof_llvm_put_blank(file), start = file->size;

	file->failed |= strings->failed;
	if (!strings->size)
		return;
	for (size_t rest = strings->size; rest; rest >>= 7)
		ctxprof_put(
			file,
			&(uint8_t){ (rest & 0x7f) | (rest > 0x7f ? 0x80 : 0) },
			1);
	ctxprof_llvm_put_zeros(file, 1); /* not compressed */
	ctxprof_put(file, strings->data, strings->size);
	ctxprof_llvm_patch(file, size, file->size - start);
	ctxprof_llvm_pad(file, start);
}

/*
 * A bucket's count has 16 bits. Only hashes that were made to collide get near
 * that, and then readers still find every entry when they go through the file.
 */
static uint16_t chain_length(const uint32_t *next, uint32_t entry)
{
	uint16_t length = 0;

	for (; entry != CTXPROF_NONE && length < UINT16_MAX; length++)
		entry = next[entry];
	return length;
}

size_t ctxprof_llvm_put_table(struct ctxprof_buffer *file,
			      const uint64_t *hashes, size_t count,
			      void (*put)(void *context, size_t entry),
			      void *context)
{
	size_t buckets = 1, table = 0;
	uint32_t *first, *next;
	uint64_t *offsets;

	while (3 * buckets <= 4 * count)
		buckets *= 2;
	first = reallocarray(NULL, buckets + count, sizeof(*first));
	offsets = calloc(buckets, sizeof(*offsets));
	if (!first || !offsets) {
		file->failed = true;
		goto done;
	}
	next = memset(first, 0xff, buckets * sizeof(*first));
	next += buckets;
	for (size_t i = count; i--;) {
		next[i] = first[hashes[i] & (buckets - 1)];
		first[hashes[i] & (buckets - 1)] = (uint32_t)i;
	}

	/* Buckets may lie in any order; that of the entries suits caches. */
	for (uint32_t head = 0; head < count; head++) {
		const size_t bucket = hashes[head] & (buckets - 1);
		uint16_t left = 0;

		if (first[bucket] != head)
			continue;
		offsets[bucket] = htole64(file->size);
		for (uint32_t i = head; i != CTXPROF_NONE;
		     i = next[i], left--) {
			if (!left) {
				left = chain_length(next, i);
				ctxprof_put(file, &(uint16_t){ htole16(left) },
					    2);
			}
			ctxprof_put64(file, hashes[i]);
			put(context, i);
		}
	}
	ctxprof_llvm_pad(file, 0);
	table = file->size;
	ctxprof_put64(file, buckets);
	ctxprof_put64(file, count);
	ctxprof_put(file, offsets, buckets * sizeof(*offsets));
done:
	free(first);
	free(offsets);
	return table;
}
