#include "runtime/raw/sum.h"

#include <string.h>

#define FIRST_CAPACITY 64
#define LAST_CAPACITY (1U << 29)

static inline size_t first_cell(const struct ctxprof_raw_index *index,
				uint64_t key)
{
	key *= 0x9e3779b97f4a7c15;
	return ((key ^ (key >> 32)) * 0x9e3779b97f4a7c15 >> 32) &
	       (2 * (size_t)index->capacity - 1);
}

static inline size_t next_cell(const struct ctxprof_raw_index *index,
			       size_t cell)
{
	return (cell + 1) & (2 * (size_t)index->capacity - 1);
}

/* The cell that holds a function, or the empty one where it belongs. */
static inline uint32_t *function_cell(const struct ctxprof_raw_sum *sum,
				      const struct ctxprof_raw_function *key)
{
	const struct ctxprof_raw_index *index = &sum->functions;
	size_t at = first_cell(index, key->guid + key->module + key->counters);

	for (; index->cells[at]; at = next_cell(index, at)) {
		const struct ctxprof_raw_function *other =
			&sum->trees.functions[index->cells[at] - 1];

		if (other->guid == key->guid && other->module == key->module &&
		    other->counters == key->counters)
			break;
	}
	return &index->cells[at];
}

static inline uint32_t *node_cell(const struct ctxprof_raw_sum *sum,
				  struct ctxprof_raw_node key)
{
	const struct ctxprof_raw_index *index = &sum->nodes;
	size_t at =
		first_cell(index, ((uint64_t)key.parent << 32 | key.function) +
					  key.callsite * 0x2545f4914f6cdd1d);

	while (index->cells[at] &&
	       memcmp(&sum->trees.nodes[index->cells[at] - 1], &key,
		      sizeof(key)))
		at = next_cell(index, at);
	return &index->cells[at];
}

static void *enlarge(const struct ctxprof_raw_sum *sum, const void *array,
		     size_t used, size_t capacity, size_t size)
{
	void *larger = ctxprof_raw_allocate(sum->memory, capacity, size);

	return larger && used ? memcpy(larger, array, used * size) : larger;
}

/* Replace an index with an empty one for at least `count` elements. */
static bool enlarge_index(const struct ctxprof_raw_sum *sum,
			  struct ctxprof_raw_index *index, size_t count)
{
	if (count > LAST_CAPACITY)
		return false;
	for (index->capacity = FIRST_CAPACITY; index->capacity < count;)
		index->capacity *= 2;
	index->cells = ctxprof_raw_allocate(sum->memory, index->capacity,
					    2 * sizeof(*index->cells));
	return index->cells;
}

static bool reserve_functions(struct ctxprof_raw_sum *sum, size_t count)
{
	struct ctxprof_raw_trees *trees = &sum->trees;

	if (!enlarge_index(sum, &sum->functions, count))
		return false;
	trees->functions =
		enlarge(sum, trees->functions, trees->function_count,
			sum->functions.capacity, sizeof(*trees->functions));
	if (!trees->functions)
		return false;
	for (uint32_t i = 0; i < trees->function_count; i++)
		*function_cell(sum, &trees->functions[i]) = i + 1;
	return true;
}

static bool reserve_nodes(struct ctxprof_raw_sum *sum, size_t count)
{
	struct ctxprof_raw_trees *trees = &sum->trees;

	if (!enlarge_index(sum, &sum->nodes, count))
		return false;
	trees->nodes = enlarge(sum, trees->nodes, trees->node_count,
			       sum->nodes.capacity, sizeof(*trees->nodes));
	sum->offsets = enlarge(sum, sum->offsets, trees->node_count,
			       sum->nodes.capacity, sizeof(*sum->offsets));
	if (!trees->nodes || !sum->offsets)
		return false;
	for (uint32_t i = 0; i < trees->node_count; i++)
		*node_cell(sum, trees->nodes[i]) = i + 1;
	return true;
}

bool ctxprof_raw_sum_reserve(struct ctxprof_raw_sum *sum, size_t nodes,
			     size_t counters)
{
	struct ctxprof_raw_trees *trees = &sum->trees;

	if (nodes > sum->nodes.capacity && !reserve_nodes(sum, nodes))
		return false;
	if (counters <= sum->counter_capacity)
		return true;
	sum->counter_capacity += counters;
	trees->counters = enlarge(sum, trees->counters, trees->counter_count,
				  sum->counter_capacity, sizeof(uint64_t));
	return trees->counters;
}

uint32_t ctxprof_raw_sum_function(struct ctxprof_raw_sum *sum,
				  const struct ctxprof_raw_function *function)
{
	struct ctxprof_raw_trees *trees = &sum->trees;
	struct ctxprof_raw_function *known;
	uint32_t *cell;

	if (trees->function_count == sum->functions.capacity &&
	    !reserve_functions(sum, (size_t)trees->function_count + 1))
		return CTXPROF_RAW_NONE;
	cell = function_cell(sum, function);
	if (!*cell) {
		trees->functions[trees->function_count++] = *function;
		*cell = trees->function_count;
	}
	known = &trees->functions[*cell - 1];
	if (known->callsites < function->callsites)
		known->callsites = function->callsites;
	return *cell - 1;
}

uint32_t ctxprof_raw_sum_node(struct ctxprof_raw_sum *sum,
			      struct ctxprof_raw_node node)
{
	struct ctxprof_raw_trees *trees = &sum->trees;
	uint64_t end;
	uint32_t *cell;

	if (trees->node_count == sum->nodes.capacity &&
	    !reserve_nodes(sum, (size_t)trees->node_count + 1))
		return CTXPROF_RAW_NONE;
	cell = node_cell(sum, node);
	if (*cell)
		return *cell - 1;

	end = trees->counter_count + ctxprof_raw_node_width(trees, &node);
	if (end > sum->counter_capacity &&
	    !ctxprof_raw_sum_reserve(sum, 0, end))
		return CTXPROF_RAW_NONE;
	trees->nodes[trees->node_count] = node;
	sum->offsets[trees->node_count] = trees->counter_count;
	trees->counter_count = end;
	*cell = ++trees->node_count;
	return *cell - 1;
}

static inline void combine(struct ctxprof_raw_sum *sum, uint64_t *count,
			   uint64_t other, bool subtract)
{
	if (subtract) {
		*count -= other < *count ? other : *count;
	} else if (__builtin_add_overflow(*count, other, count)) {
		*count = UINT64_MAX;
		sum->saturated = true;
	}
}

static bool combine_trees(struct ctxprof_raw_sum *sum,
			  const struct ctxprof_raw_profile *profile,
			  bool subtract)
{
	const struct ctxprof_raw_trees *from = &profile->trees;
	const uint64_t *counters = from->counters;
	uint32_t *nodes,
		*functions = ctxprof_raw_allocate(sum->memory,
						  (size_t)from->function_count +
							  from->node_count,
						  sizeof(*functions));

	if (!functions)
		return false;
	nodes = functions + from->function_count;
	for (uint32_t i = 0; i < from->function_count; i++) {
		functions[i] =
			ctxprof_raw_sum_function(sum, &from->functions[i]);
		if (functions[i] == CTXPROF_RAW_NONE)
			return false;
	}
	for (uint32_t i = 0; i < from->node_count; i++) {
		struct ctxprof_raw_node node = from->nodes[i];
		uint32_t width = ctxprof_raw_node_width(from, &node);
		uint64_t *into;

		node.function = functions[node.function];
		if (node.parent != CTXPROF_RAW_NO_PARENT)
			node.parent = nodes[node.parent];
		nodes[i] = ctxprof_raw_sum_node(sum, node);
		if (nodes[i] == CTXPROF_RAW_NONE)
			return false;
		into = sum->trees.counters + sum->offsets[nodes[i]];
		while (width--)
			combine(sum, into++, *counters++, subtract);
	}
	combine(sum, &sum->spilled, profile->header.spilled, subtract);
	return true;
}

bool ctxprof_raw_sum_add(struct ctxprof_raw_sum *sum,
			 const struct ctxprof_raw_profile *profile)
{
	sum->saturated |= profile->header.saturated;
	return combine_trees(sum, profile, false);
}

bool ctxprof_raw_sum_subtract(struct ctxprof_raw_sum *sum,
			      const struct ctxprof_raw_profile *profile)
{
	return combine_trees(sum, profile, true);
}
