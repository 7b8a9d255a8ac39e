#include "store/model/sparse.h"

#include <stdlib.h>

/* Compilers turn the inner loop into a few vector instructions. */
#ifdef __x86_64__
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
static size_t mark_words(uint64_t *restrict marks,
			 const uint64_t *restrict cells, size_t words)
{
	size_t count = 0;

	for (size_t word = 0; word < words; word++, cells += 64) {
		uint64_t bits = 0;

		for (uint64_t i = 0; i < 64; i++)
			bits |= (uint64_t)(cells[i] != 0) << i;
		marks[word] = bits;
		count += (size_t)__builtin_popcountll(bits);
	}
	return count;
}

/* For each marked cell in turn, with its position and that of its value. */
#define each_mark(cell, value, cells)                                         \
	for (size_t word_ = 0, (value) = 0, (cell); (value) < (cells)->count; \
	     word_++)                                                         \
		for (uint64_t left_ = (cells)->marks[word_];                  \
		     left_ &&                                                 \
		     ((cell) = 64 * word_ + (size_t)__builtin_ctzll(left_),   \
		     true);                                                   \
		     left_ &= left_ - 1, (value)++)

bool sparse_from_profile(struct sparse_cells *cells,
			 const struct profile *profile, bool squeeze)
{
	const size_t words = profile->cells.count / 64;
	const uint64_t *from = profile->cells.items;
	uint64_t last[64] = { 0 };

	*cells = (struct sparse_cells){ .marks = calloc(words + 2,
							sizeof(uint64_t)) };
	if (!cells->marks)
		return false;
	for (size_t i = 64 * words; i < profile->cells.count; i++)
		last[i % 64] = from[i];
	cells->count = mark_words(cells->marks, from, words) +
		       mark_words(cells->marks + words, last, 1);
	if (!squeeze)
		return true;
	cells->values = malloc((cells->count + 1) * sizeof(uint64_t));
	if (!cells->values)
		return false;
	each_mark(cell, value, cells) cells->values[value] = from[cell];
	return true;
}

void sparse_expand(const struct sparse_cells *cells, uint64_t *to)
{
	each_mark(cell, value, cells) to[cell] = cells->values[value];
}

void sparse_release(struct sparse_cells *cells)
{
	free(cells->marks);
	free(cells->values);
	*cells = (struct sparse_cells){ 0 };
}
