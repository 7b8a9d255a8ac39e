/* The cells of a profile that are not zero: in a real one, a sixth of them. */
#ifndef STORE_MODEL_SPARSE_H
#define STORE_MODEL_SPARSE_H

#include "store/model/profile.h"

/* A zeroed one is empty. */
struct sparse_cells {
	uint64_t *marks; /* a bit for each cell, and a word to spare */
	size_t count;	 /* of those that are set */

	/* Their counts, or NULL if those are only in the profile. */
	uint64_t *values;
};

/* With `squeeze` it copies the counts too. False when memory is out. */
bool sparse_from_profile(struct sparse_cells *cells,
			 const struct profile *profile, bool squeeze);

/* Put squeezed counts back among cells that are all zero. */
void sparse_expand(const struct sparse_cells *cells, uint64_t *to);

void sparse_release(struct sparse_cells *cells);

/* The marks of 1 to 64 cells. */
static inline uint64_t sparse_marks(const struct sparse_cells *cells,
				    size_t first, uint32_t count)
{
	const uint64_t *word = cells->marks + first / 64;

	return (word[0] >> first % 64 | word[1] << 1 << (63 - first % 64)) &
	       UINT64_MAX >> (64 - count);
}

#endif
