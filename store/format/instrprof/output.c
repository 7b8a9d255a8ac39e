#include "store/format/instrprof/output.h"

#include "base/index.h"
#include "store/format/instrprof/input.h"

#include <stdlib.h>

size_t instrprof_put_blank(struct buffer *file)
{
	const size_t offset = file->size;

	buffer_put64(file, 0);
	return offset;
}

void instrprof_patch(struct buffer *file, size_t offset, uint64_t word)
{
	if (!file->failed)
		store64(file->data + offset, word);
}

void instrprof_put_zeros(struct buffer *file, size_t size)
{
	uint8_t *to = size ? buffer_extend(file, size) : NULL;

	if (to)
		memset(to, 0, size);
}

void instrprof_pad(struct buffer *file, size_t start)
{
	instrprof_put_zeros(file, instrprof_padding(file->size - start));
}

void instrprof_put_block(struct buffer *file, const struct buffer *strings)
{
	file->failed |= strings->failed;
	if (!strings->size)
		return;
	for (size_t rest = strings->size; rest; rest >>= 7)
		buffer_put(
			file,
			&(uint8_t){ (rest & 0x7f) | (rest > 0x7f ? 0x80 : 0) },
			1);
	instrprof_put_zeros(file, 1); /* not compressed */
	buffer_put(file, strings->data, strings->size);
}

void instrprof_put_strings(struct buffer *file, const struct buffer *strings)
{
	const size_t size = instrprof_put_blank(file), start = file->size;

	instrprof_put_block(file, strings);
	instrprof_patch(file, size, file->size - start);
	instrprof_pad(file, start);
}

/*
 * A bucket's count has 16 bits. Only hashes that were made to collide get near
 * that, and then readers still find every entry when they go through the file.
 */
static uint16_t chain_length(const uint32_t *next, uint32_t entry)
{
	uint16_t length = 0;

	for (; entry != NO_INDEX && length < UINT16_MAX; length++)
		entry = next[entry];
	return length;
}

size_t instrprof_put_table(struct buffer *file, const uint64_t *hashes,
			   size_t count,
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

		if (head + INDEX_AHEAD < count) {
			const size_t later =
				hashes[head + INDEX_AHEAD] & (buckets - 1);

			__builtin_prefetch(&first[later]);
			__builtin_prefetch(&offsets[later]);
		}
		if (first[bucket] != head)
			continue;
		offsets[bucket] = htole64(file->size);
		for (uint32_t i = head; i != NO_INDEX; i = next[i], left--) {
			if (!left) {
				left = chain_length(next, i);
				buffer_put(file, &(uint16_t){ htole16(left) },
					   2);
			}
			buffer_put64(file, hashes[i]);
			put(context, i);
		}
	}
	instrprof_pad(file, 0);
	table = file->size;
	buffer_put64(file, buckets);
	buffer_put64(file, count);
	buffer_put(file, offsets, buckets * sizeof(*offsets));
done:
	free(first);
	free(offsets);
	return table;
}
