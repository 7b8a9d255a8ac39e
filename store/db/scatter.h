/* Moving a profile's counts to their places in a vector. */
#ifndef STORE_DB_SCATTER_H
#define STORE_DB_SCATTER_H

#include "store/db/vector.h"
#include "store/model/sparse.h"

/* Where a profile's counts go. */
struct db_places {
	uint32_t dictionary;
	uint32_t *totals; /* by function: the first cell of its total */
	uint32_t *cells;  /* by node: its first */
};

/* Set the first three, and zero the rest. */
struct db_scatter {
	const struct profile *profile;
	const struct sparse_cells *cells; /* NULL if it has them itself */
	const struct db_places *places;

	uint64_t entries; /* counter 0, over the contexts so far */

	/* It goes from the last node to the first, so children come first. */
	size_t nodes_done, counts_done;
	struct sparse_cells sliced;

	/* In these two, item `n` is at `n + 1`. */
	uint64_t *below;  /* by node: the sum of the contexts below it */
	uint32_t *starts; /* by function: its place in `totals`, or 0 */
	uint64_t *totals;
};

/*
 * Go on until all is `*done`, or until `vector` has `most` chunks. False when
 * memory is out.
 */
bool db_scatter(struct db_scatter *scatter, struct db_vector *vector,
		size_t most, bool *done);
void db_scatter_release(struct db_scatter *scatter);

#endif
