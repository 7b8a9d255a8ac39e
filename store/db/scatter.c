#include "store/db/scatter.h"

#include "store/db/schema.h"

#include <stdlib.h>
#include <sys/param.h>

/* The top bit of a start says that the function has a context. */
#define HAS_CONTEXT (UINT32_C(1) << 31)

/* An ordinary function's only context is its total too. */
static bool has_totals(const struct db_scatter *scatter)
{
	return scatter->profile->series.kind & KIND_CONTEXTUAL;
}

static bool begin(struct db_scatter *scatter)
{
	const struct profile *profile = scatter->profile;
	size_t cells = 0;

	scatter->starts =
		calloc(profile->functions.count + 1, sizeof(uint32_t));
	scatter->below = calloc(profile->nodes.count + 1, sizeof(uint64_t));
	if (!scatter->starts || !scatter->below)
		return false;
	array_each(node, &profile->nodes) {
		if (!node_is_context(node) || scatter->starts[node->target])
			continue;
		scatter->starts[node->target] = HAS_CONTEXT | (uint32_t)cells;
		cells += node_width(profile, node);
	}
	return cells < HAS_CONTEXT &&
	       (scatter->totals = calloc(cells + 1, sizeof(uint64_t)));
}

/*
 * Adds the cells that `marks` has, of at most one word of the vector from
 * `cell` on, and returns their sum. `from` has either all cells or only those.
 */
static inline __uint128_t add_marked(struct db_vector *vector,
				     struct db_chunk *chunk, uint32_t cell,
				     uint64_t marks, const uint64_t *from,
				     bool squeezed, uint64_t *totals)
{
	uint64_t *to = chunk->cells + cell % DB_CHUNK_CELLS;
	__uint128_t sum = 0;

	chunk->stored[cell % DB_CHUNK_CELLS / 64] |= marks << cell % 64;
	for (; marks; marks &= marks - 1) {
		const int i = __builtin_ctzll(marks);
		const uint64_t count = squeezed ? *from++ : from[i];

		if (counts_add(&to[i], &count, 1) |
		    (totals && counts_add(&totals[i], &count, 1)))
			vector->saturated = true;
		sum += count;
	}
	return sum;
}

/* Adds a node's own counts, last first, and gives their sum. */
static inline bool add_cells(struct db_scatter *scatter,
			     struct db_vector *vector, const struct node *node,
			     uint32_t first, uint64_t *totals, uint64_t *sum)
{
	const struct sparse_cells *cells = scatter->cells;
	uint32_t end = node_width(scatter->profile, node);
	struct db_chunk *chunk = NULL;
	const uint64_t *from = NULL;
	uint64_t marks = 0;
	__uint128_t all = 0;

	for (uint32_t start; end; end = start) {
		start = end - MIN(end, (first + end - 1) % 64 + 1);
		marks = sparse_marks(cells, node->cell + start, end - start);
		if (!marks && start)
			continue;
		chunk = db_vector_intern(vector,
					 (first + start) / DB_CHUNK_CELLS);
		if (!chunk)
			return false;
		scatter->values_done += (size_t)__builtin_popcountll(marks);
		from = cells->values
			       ? cells->values + cells->count -
					 scatter->values_done
			       : node_cells(scatter->profile, node) + start;
		all += add_marked(vector, chunk, first + start, marks, from,
				  cells->values,
				  totals ? totals + start : NULL);
	}
	ASSERT(chunk);
	chunk->stored[first % DB_CHUNK_CELLS / 64] |= UINT64_C(1) << first % 64;
	if (node_is_context(node)) {
		db_vector_mark(vector, first);
		if (marks & 1)
			scatter->entries = count_add(scatter->entries, *from);
	}
	*sum = all < COUNT_MAX ? (uint64_t)all : COUNT_MAX;
	return true;
}

static inline bool add_node(struct db_scatter *scatter,
			    struct db_vector *vector, size_t position)
{
	const struct node *node = &scatter->profile->nodes.items[position];
	const uint32_t cell = scatter->places->cells[position];
	uint64_t *below = scatter->below, sum;

	/* Squeezed counts are found by their order. */
	ASSERT(!position || node[-1].cell < node->cell);
	if (!below || !node_is_context(node))
		return add_cells(scatter, vector, node, cell, NULL, &sum);
	if (!add_cells(scatter, vector, node, cell,
		       scatter->totals +
			       (scatter->starts[node->target] & ~HAS_CONTEXT),
		       &sum))
		return false;
	if (node->parent != NO_INDEX)
		below[node->parent] = count_add(
			below[node->parent], count_add(sum, below[position]));
	return !below[position] || !db_node_has_weight(node) ||
	       db_vector_count(vector, cell - 1, below[position]);
}

static bool add_totals(const struct db_scatter *scatter,
		       struct db_vector *vector)
{
	const struct profile *profile = scatter->profile;

	for (size_t i = 0; i < profile->functions.count; i++) {
		const uint32_t start = scatter->starts[i];
		const uint64_t *total =
			scatter->totals + (start & ~HAS_CONTEXT);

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

	if (has_totals(scatter) && !scatter->below && !begin(scatter))
		return false;
	while (scatter->nodes_done < count && vector->used < most)
		if (!add_node(scatter, vector, count - ++scatter->nodes_done))
			return false;
	*done = scatter->nodes_done == count;
	return !*done || !has_totals(scatter) || add_totals(scatter, vector);
}

void db_scatter_release(struct db_scatter *scatter)
{
	free(scatter->below);
	free(scatter->totals);
	free(scatter->starts);
}
