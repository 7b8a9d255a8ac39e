#include "runtime/raw/sum.h"

#include <string.h>

#include "runtime/raw/packed.h"

#define FIRST_CAPACITY 64

/* order.c sorts by 4 bits of kind and 28 of function. */
#define LAST_CAPACITY (1U << 28)

static inline size_t first_cell(const struct raw_index *index, uint64_t key)
{
	key *= 0x9e3779b97f4a7c15;
	return ((key ^ (key >> 32)) * 0x9e3779b97f4a7c15 >> 32) &
	       (2 * (size_t)index->capacity - 1);
}

static inline size_t next_cell(const struct raw_index *index, size_t cell)
{
	return (cell + 1) & (2 * (size_t)index->capacity - 1);
}

/* The cell that holds a function, or the empty one where it belongs. */
static inline uint32_t *function_cell(const struct raw_sum *sum,
				      const struct raw_function *key)
{
	const struct raw_index *index = &sum->functions;
	size_t at = first_cell(index, key->guid + key->module + key->counters);

	for (; index->cells[at]; at = next_cell(index, at)) {
		const struct raw_function *other =
			&sum->trees.functions[index->cells[at] - 1];

		if (other->guid == key->guid && other->module == key->module &&
		    other->counters == key->counters)
			break;
	}
	return &index->cells[at];
}

static inline uint32_t *node_cell(const struct raw_sum *sum,
				  struct raw_node key)
{
	const struct raw_index *index = &sum->nodes;
	size_t at =
		first_cell(index, ((uint64_t)key.parent << 32 | key.function) +
					  key.callsite * 0x2545f4914f6cdd1dU);

	while (index->cells[at] &&
	       memcmp(&sum->trees.nodes[index->cells[at] - 1], &key,
		      sizeof(key)))
		at = next_cell(index, at);
	return &index->cells[at];
}

static void *enlarge(const struct raw_sum *sum, const void *array, size_t used,
		     size_t capacity, size_t size)
{
	void *larger = raw_allocate(sum->memory, capacity, size);

	return larger && used ? memcpy(larger, array, used * size) : larger;
}

/* Replace an index with an empty one for at least `count` elements. */
static bool enlarge_index(const struct raw_sum *sum, struct raw_index *index,
			  size_t count)
{
	if (count > LAST_CAPACITY)
		return false;
	for (index->capacity = FIRST_CAPACITY; index->capacity < count;)
		index->capacity *= 2;
	index->cells = raw_allocate(sum->memory, index->capacity,
				    2 * sizeof(*index->cells));
	return index->cells;
}

static bool reserve_functions(struct raw_sum *sum, size_t count)
{
	struct raw_trees *trees = &sum->trees;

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

static bool reserve_nodes(struct raw_sum *sum, size_t count)
{
	struct raw_trees *trees = &sum->trees;

	if (!enlarge_index(sum, &sum->nodes, count))
		return false;
	trees->nodes = enlarge(sum, trees->nodes, trees->node_count,
			       sum->nodes.capacity, sizeof(*trees->nodes));
	sum->entries = enlarge(sum, sum->entries, trees->node_count,
			       sum->nodes.capacity, sizeof(*sum->entries));
	sum->firsts = enlarge(sum, sum->firsts, trees->node_count,
			      sum->nodes.capacity, sizeof(*sum->firsts));
	if (!trees->nodes || !sum->entries || !sum->firsts)
		return false;
	for (uint32_t i = 0; i < trees->node_count; i++)
		*node_cell(sum, trees->nodes[i]) = i + 1;
	return true;
}

bool raw_sum_reserve(struct raw_sum *sum, size_t nodes, size_t counts)
{
	if (nodes > sum->nodes.capacity && !reserve_nodes(sum, nodes))
		return false;
	if (counts < sum->count_capacity)
		return true;
	sum->count_capacity += counts + 1;
	if (sum->count_capacity > UINT32_MAX)
		return false;
	sum->counts =
		enlarge(sum, sum->counts, sum->counts ? sum->last_count + 1 : 0,
			sum->count_capacity, sizeof(*sum->counts));
	return sum->counts;
}

uint32_t raw_sum_function(struct raw_sum *sum,
			  const struct raw_function *function)
{
	struct raw_trees *trees = &sum->trees;
	struct raw_function *known;
	uint32_t *cell;

	if (trees->function_count == sum->functions.capacity &&
	    !reserve_functions(sum, (size_t)trees->function_count + 1))
		return RAW_NONE;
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

uint32_t raw_sum_node(struct raw_sum *sum, struct raw_node node)
{
	struct raw_trees *trees = &sum->trees;
	uint32_t *cell;

	if (trees->node_count == sum->nodes.capacity &&
	    !reserve_nodes(sum, (size_t)trees->node_count + 1))
		return RAW_NONE;
	cell = node_cell(sum, node);
	if (!*cell) {
		trees->nodes[trees->node_count] = node;
		trees->counter_count += raw_node_width(trees, &node);
		*cell = ++trees->node_count;
	}
	return *cell - 1;
}

uint64_t *raw_sum_counter(struct raw_sum *sum, uint32_t node, uint32_t index,
			  uint32_t *cursor)
{
	uint32_t *link;

	if (sum->last_count + 1 >= sum->count_capacity &&
	    !raw_sum_reserve(sum, 0, sum->last_count + FIRST_CAPACITY))
		return NULL;
	link = *cursor ? &sum->counts[*cursor].next : &sum->firsts[node];
	while (*link && sum->counts[*link].index < index)
		link = &sum->counts[*link].next;
	if (!*link || sum->counts[*link].index != index) {
		sum->counts[++sum->last_count] =
			(struct raw_count){ 0, index, *link };
		*link = (uint32_t)sum->last_count;
	}
	*cursor = *link;
	return &sum->counts[*link].value;
}

static inline void combine(struct raw_sum *sum, uint64_t *count, uint64_t other,
			   bool subtract)
{
	if (subtract) {
		*count -= other < *count ? other : *count;
	} else if (__builtin_add_overflow(*count, other, count)) {
		*count = UINT64_MAX;
		sum->saturated = true;
	}
}

/* Take in the counters from `start` to before `end` as those of `node`. */
static bool combine_node(struct raw_sum *sum, uint32_t node,
			 struct raw_packed *from, size_t start, size_t end,
			 bool subtract)
{
	uint32_t cursor = 0;
	uint64_t value;

	for (size_t at = start; raw_packed_next(&value, from, &at, end); at++) {
		uint64_t *count =
			at == start ? &sum->entries[node]
				    : raw_sum_counter(sum, node,
						      (uint32_t)(at - start),
						      &cursor);

		if (!count)
			return false;
		combine(sum, count, value, subtract);
	}
	return true;
}

static bool combine_trees(struct raw_sum *sum,
			  const struct raw_profile *profile, bool subtract)
{
	const struct raw_trees *from = &profile->trees;
	struct raw_packed counters;
	uint32_t *functions, *nodes;
	size_t start = 0;

	combine(sum, &sum->spilled, profile->header.spilled, subtract);
	combine(sum, &sum->samples, profile->header.samples, subtract);
	if (!from->node_count)
		return true;
	counters = raw_packed_start(profile->packed, from->counter_count);
	functions = raw_allocate(
		sum->memory, (size_t)from->function_count + from->node_count,
		sizeof(*functions));
	if (!functions)
		return false;
	nodes = functions + from->function_count;
	for (uint32_t i = 0; i < from->function_count; i++) {
		functions[i] = raw_sum_function(sum, &from->functions[i]);
		if (functions[i] == RAW_NONE)
			return false;
	}
	for (uint32_t i = 0; i < from->node_count; i++) {
		struct raw_node node = from->nodes[i];
		size_t end = start + raw_node_width(from, &node);

		node.function = functions[node.function];
		if (node.parent != RAW_NO_PARENT)
			node.parent = nodes[node.parent];
		nodes[i] = raw_sum_node(sum, node);
		if (nodes[i] == RAW_NONE ||
		    !combine_node(sum, nodes[i], &counters, start, end,
				  subtract))
			return false;
		start = end;
	}
	return true;
}

bool raw_sum_add(struct raw_sum *sum, const struct raw_profile *profile)
{
	sum->saturated |= profile->header.saturated;
	sum->estimated |= profile->header.estimated;
	return combine_trees(sum, profile, false);
}

bool raw_sum_subtract(struct raw_sum *sum, const struct raw_profile *profile)
{
	return combine_trees(sum, profile, true);
}
