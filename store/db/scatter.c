#include "store/db/scatter.h"

#include "base/clones.h"
#include "store/db/schema.h"

#include <stdlib.h>
#include <sys/param.h>

/* Nodes are taken so many at a time, and in short loops that do not branch. */
#define SLICE 512

struct scatter_slice {
	size_t first, count;
	uint32_t totals[SLICE]; /* where each node's function has its total */
	uint64_t entries[SLICE], sums[SLICE];
};

/* An ordinary function's only context is its total too. */
static bool has_totals(const struct db_scatter *scatter)
{
	return scatter->profile->series.kind & KIND_CONTEXTUAL;
}

/* The first total is nobody's, and takes what the tallies have. */
static bool begin(struct db_scatter *scatter)
{
	const struct profile *profile = scatter->profile;
	uint32_t *starts =
		calloc(profile->functions.count + 1, sizeof(*starts));
	uint32_t cells = 1;

	scatter->starts = starts;
	scatter->below = calloc(profile->nodes.count + 1, sizeof(uint64_t));
	if (!starts || !scatter->below)
		return false;
	array_each(node, &profile->nodes)
		starts[(node->target + 1) & -(uint64_t)node_is_context(node)] =
			1;
	for (size_t i = 0; i < profile->functions.count; i++)
		if (starts[i + 1]) {
			starts[i + 1] = cells;
			cells += profile->functions.items[i].counters;
		}
	*starts = 0;
	return (scatter->totals = calloc(cells, sizeof(uint64_t)));
}

/* Adds the last counts of `cells` that are left, which are the slice's. */
static inline bool add_counts(struct db_scatter *scatter,
			      struct scatter_slice *slice,
			      const struct sparse_cells *cells, bool totalled,
			      struct db_vector *vector)
{
	const uint32_t *places = scatter->places->cells + slice->first;
	const size_t left = cells->counts.count - scatter->counts_done;
	const uint64_t *count = cells->counts.items + left;
	const uint32_t *offset = cells->offsets.items + left;
	uint64_t *totals = scatter->totals, sum = 0;

	for (size_t node = slice->count; node;) {
		const uint64_t value = *--count;
		const uint32_t at = *--offset;

		if (!db_vector_count(vector, places[node - 1] + at, value))
			return false;
		slice->entries[node - 1] = value;
		if (totalled) {
			counts_add(&totals[slice->totals[node - 1] + at],
				   &value, 1);
			counts_add(&sum, &value, 1);
			slice->sums[node - 1] = sum;
			sum &= -(uint64_t)(at != 0);
		}
		node -= !at;
	}
	scatter->counts_done =
		cells->counts.count - (size_t)(count - cells->counts.items);
	return true;
}

static inline bool add_weights(struct db_scatter *scatter,
			       const struct scatter_slice *slice,
			       struct db_vector *vector)
{
	const struct node *nodes = scatter->profile->nodes.items;
	uint64_t *below = scatter->below + 1; /* NO_INDEX comes before them */
	uint32_t heavy[SLICE], count = 0;

	for (size_t i = slice->first + slice->count; i-- > slice->first;) {
		const uint64_t weight =
			count_add(slice->sums[i - slice->first], below[i]) &
			-(uint64_t)node_is_context(&nodes[i]);
		uint64_t *above = &scatter->below[nodes[i].parent + 1];

		*above = count_add(*above, weight);
		heavy[count] = (uint32_t)i;
		count += below[i] != 0;
	}
	while (count--)
		if (db_node_has_weight(&nodes[heavy[count]]) &&
		    !db_vector_count(vector,
				     scatter->places->cells[heavy[count]] - 1,
				     below[heavy[count]]))
			return false;
	return true;
}

CLONED static bool add_slice(struct db_scatter *scatter,
			     struct scatter_slice *slice,
			     const struct sparse_cells *cells,
			     struct db_vector *vector)
{
	const struct node *nodes = scatter->profile->nodes.items + slice->first;
	const uint32_t *places = scatter->places->cells + slice->first;
	uint64_t entries = scatter->entries;

	if (has_totals(scatter)) {
		for (size_t i = 0; i < slice->count; i++)
			slice->totals[i] =
				scatter->starts[(nodes[i].target + 1) &
						-(uint64_t)node_is_context(
							&nodes[i])];
		if (!add_counts(scatter, slice, cells, true, vector) ||
		    !add_weights(scatter, slice, vector))
			return false;
	} else if (!add_counts(scatter, slice, cells, false, vector)) {
		return false;
	}
	for (size_t i = 0; i < slice->count; i++) {
		const uint64_t context = node_is_context(&nodes[i]);

		db_vector_mark(vector, places[i], context);
		entries = count_add(entries, slice->entries[i] & -context);
	}
	scatter->entries = entries;
	return true;
}

static bool add_totals(const struct db_scatter *scatter,
		       struct db_vector *vector)
{
	const struct profile *profile = scatter->profile;

	for (size_t i = 0; i < profile->functions.count; i++) {
		const uint32_t start = scatter->starts[i + 1];
		const uint64_t *total = scatter->totals + start;

		for (uint32_t j = 0;
		     start && j < profile->functions.items[i].counters; j++)
			if ((total[j] || !j) &&
			    !db_vector_count(vector,
					     scatter->places->totals[i] + j,
					     total[j]))
				return false;
	}
	return true;
}

bool db_scatter(struct db_scatter *scatter, struct db_vector *vector,
		size_t most, bool *done)
{
	const size_t count = scatter->profile->nodes.count;
	struct scatter_slice slice;

	if (has_totals(scatter) && !scatter->below && !begin(scatter))
		return false;
	while (scatter->nodes_done < count && vector->used < most) {
		slice.count = MIN(SLICE, count - scatter->nodes_done);
		scatter->nodes_done += slice.count;
		slice.first = count - scatter->nodes_done;
		if (!scatter->cells) {
			scatter->counts_done = 0;
			if (!sparse_squeeze(&scatter->sliced, scatter->profile,
					    slice.first,
					    slice.first + slice.count))
				return false;
		}
		if (!add_slice(scatter, &slice,
			       scatter->cells ?: &scatter->sliced, vector))
			return false;
	}
	*done = scatter->nodes_done == count;
	return !*done || !has_totals(scatter) || add_totals(scatter, vector);
}

void db_scatter_release(struct db_scatter *scatter)
{
	sparse_release(&scatter->sliced);
	free(scatter->below);
	free(scatter->totals);
	free(scatter->starts);
}
