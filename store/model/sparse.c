#include "store/model/sparse.h"

#include "base/assert.h"
#include "base/clones.h"

#include <stdlib.h>

/* Compilers make a few vector instructions of this. */
static inline uint64_t nonzero_bits(const uint64_t *cells, uint64_t count)
{
	uint64_t bits = 0;

	for (uint64_t i = 0; i < count; i++)
		bits |= (uint64_t)(cells[i] != 0) << i;
	return bits;
}

/* By words of 64 cells, since a loop for each node would be mispredicted. */
CLONED static bool squeeze(struct sparse_cells *cells, const uint64_t *from,
			   size_t count, const uint64_t *starts)
{
	size_t start = 0;

	for (size_t first = 0; first < count; first += 64, starts++) {
		uint64_t bits =
			count - first >= 64
				? nonzero_bits(from + first, 64)
				: nonzero_bits(from + first, count - first);
		const uint64_t begins = *starts;
		uint64_t *counts;
		uint32_t *offsets;

		if (!array_reserve(&cells->counts, 64) ||
		    !array_reserve(&cells->offsets, 64))
			return false;
		counts = cells->counts.items + cells->counts.count;
		offsets = cells->offsets.items + cells->counts.count;
		for (bits |= begins; bits; bits &= bits - 1) {
			const size_t bit = (size_t)__builtin_ctzll(bits);

			start += (first + bit - start) & -(begins >> bit & 1);
			*counts++ = from[first + bit];
			*offsets++ = (uint32_t)(first + bit - start);
		}
		cells->counts.count = cells->offsets.count =
			(size_t)(counts - cells->counts.items);
	}
	return true;
}

bool sparse_squeeze(struct sparse_cells *cells, const struct profile *profile,
		    size_t first, size_t end)
{
	const struct node *nodes = profile->nodes.items;
	uint64_t *starts, word = 0;
	size_t base, count;
	bool done;

	cells->counts.count = cells->offsets.count = 0;
	if (first == end)
		return true;
	base = nodes[first].cell;
	count = nodes[end - 1].cell + node_width(profile, &nodes[end - 1]) -
		base;
	starts = calloc(count / 64 + 1, sizeof(*starts));
	if (!starts)
		return false;
	for (size_t i = first, last = 0; i < end; i++) {
		const size_t cell = nodes[i].cell - base;

		ASSERT(i == first ||
		       cell == last + node_width(profile, &nodes[i - 1]));
		word &= -(uint64_t)(cell / 64 == last / 64);
		starts[cell / 64] = word |= UINT64_C(1) << cell % 64;
		last = cell;
	}
	done = array_reserve(&cells->counts, 3 * (end - first) + 64) &&
	       array_reserve(&cells->offsets, 3 * (end - first) + 64) &&
	       squeeze(cells, profile->cells.items + base, count, starts);
	free(starts);
	return done;
}

void sparse_expand(const struct sparse_cells *cells, struct profile *profile)
{
	const struct node *nodes = profile->nodes.items;

	for (size_t i = 0, begun = 0; i < cells->counts.count; i++) {
		const uint32_t offset = cells->offsets.items[i];

		begun += !offset;
		profile->cells.items[nodes[begun - 1].cell + offset] =
			cells->counts.items[i];
	}
}

void sparse_release(struct sparse_cells *cells)
{
	free(cells->counts.items);
	free(cells->offsets.items);
	*cells = (struct sparse_cells){ 0 };
}
