/*
 * The cells of some nodes that are not zero, a sixth of them in a real profile,
 * in order. Each node's first cell is there in any case.
 */
#ifndef STORE_MODEL_SPARSE_H
#define STORE_MODEL_SPARSE_H

#include "store/model/profile.h"

/* A zeroed one is empty. */
struct sparse_cells {
	ARRAY(uint64_t) counts;
	ARRAY(uint32_t) offsets; /* in their nodes, so 0 begins the next */
};

/* Replace them by those of nodes `first` to `end`. False when memory is out. */
bool sparse_squeeze(struct sparse_cells *cells, const struct profile *profile,
		    size_t first, size_t end);

/* Put those of all nodes back among cells that are zero. */
void sparse_expand(const struct sparse_cells *cells, struct profile *profile);

void sparse_release(struct sparse_cells *cells);

#endif
