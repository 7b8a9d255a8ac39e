/*
 * From a sum back to a profile. The canonical order is: functions by GUID,
 * module and counter count; nodes in preorder, with siblings by callsite, kind
 * and function.
 */
#include <string.h>

#include "runtime/raw/layout.h"
#include "runtime/raw/packed.h"
#include "runtime/raw/sum.h"

#define FUNCTION_BITS (32 - RAW_KIND_BITS)

struct order_item {
	uint64_t key;
	uint32_t number;
};

/* What becomes of one node of the sum. One more stands above the roots. */
struct order_place {
	uint32_t subtree;      /* nodes kept, itself included */
	uint32_t siblings_end; /* of its children, among the items */
	uint32_t position;
};

struct order {
	const struct raw_sum *sum;
	struct order_place *places;
	uint32_t *ranks; /* for each function, 1 + its new number, or 0 */
	struct order_item *items, *spare;
};

static void merge(struct order_item *out, const struct order_item *in,
		  size_t middle, size_t end)
{
	size_t left = 0, right = middle;

	for (size_t i = 0; i < end; i++) {
		bool from_left =
			right == end ||
			(left < middle && in[left].key <= in[right].key);

		out[i] = in[from_left ? left++ : right++];
	}
}

/* Stable. qsort() may call malloc(), which a dump must not. */
static void sort(struct order_item *items, size_t count,
		 struct order_item *spare)
{
	size_t sorted = 1;

	while (sorted < count && items[sorted - 1].key <= items[sorted].key)
		sorted++;
	if (sorted >= count)
		return;
	for (size_t run = 1; run < count; run *= 2) {
		for (size_t i = 0; i < count; i += 2 * run) {
			size_t left = count - i;

			merge(spare + i, items + i, left < run ? left : run,
			      left < 2 * run ? left : 2 * run);
		}
		memcpy(items, spare, count * sizeof(*items));
	}
}

static struct order_place *parent_place(const struct order *order,
					uint32_t node)
{
	const struct raw_trees *trees = &order->sum->trees;
	uint32_t parent = trees->nodes[node].parent;

	return &order->places[parent == RAW_NO_PARENT ? trees->node_count
						      : parent];
}

static bool is_zero(const struct raw_sum *sum, uint32_t node)
{
	if (sum->entries[node])
		return false;
	for (uint32_t at = sum->firsts[node]; at; at = sum->counts[at].next)
		if (sum->counts[at].value)
			return false;
	return true;
}

/* Find what is kept, and set the counts of `out`. */
static void measure(struct raw_trees *out, const struct order *order)
{
	const struct raw_trees *trees = &order->sum->trees;

	*out = (struct raw_trees){ 0 };
	for (uint32_t i = trees->node_count; i--;) {
		struct order_place *place = &order->places[i];
		struct order_place *parent = parent_place(order, i);
		uint32_t *rank = &order->ranks[trees->nodes[i].function];

		if (!place->subtree && is_zero(order->sum, i))
			continue;
		parent->subtree += ++place->subtree;
		parent->siblings_end++;
		out->function_count += !*rank;
		*rank = 1;
		out->node_count++;
		out->counter_count += raw_node_width(trees, &trees->nodes[i]);
	}
}

static void order_functions(const struct raw_trees *out,
			    const struct order *order)
{
	const struct raw_function *from = order->sum->trees.functions;
	struct order_item *items = order->items;
	uint32_t count = 0;

	for (uint32_t i = 0; i < order->sum->trees.function_count; i++)
		if (order->ranks[i])
			items[count++] =
				(struct order_item){ from[i].counters, i };
	sort(items, count, order->spare);
	for (uint32_t i = 0; i < count; i++)
		items[i].key = from[items[i].number].module;
	sort(items, count, order->spare);
	for (uint32_t i = 0; i < count; i++)
		items[i].key = from[items[i].number].guid;
	sort(items, count, order->spare);

	for (uint32_t i = 0; i < count; i++) {
		out->functions[i] = from[items[i].number];
		order->ranks[items[i].number] = i + 1;
	}
}

/* Lay the kept nodes out in `items`, each one's children side by side. */
static void group_siblings(const struct order *order)
{
	const struct raw_trees *trees = &order->sum->trees;
	uint32_t start = order->places[trees->node_count].siblings_end;

	order->places[trees->node_count].siblings_end = 0;
	for (uint32_t i = 0; i < trees->node_count; i++) {
		const struct raw_node *node = &trees->nodes[i];
		struct order_place *place = &order->places[i];
		uint32_t children = place->siblings_end;

		place->siblings_end = start;
		start += children;
		if (!place->subtree)
			continue;
		order->items[parent_place(order, i)->siblings_end++] =
			(struct order_item){
				(uint64_t)node->callsite << 32 |
					node->kind << FUNCTION_BITS |
					(order->ranks[node->function] - 1),
				i
			};
	}
}

/* Place the children of the node at `parent`. Their counters follow later. */
static void place_children(const struct raw_trees *out, uint32_t *sources,
			   const struct order *order, uint32_t parent,
			   uint32_t start, uint32_t end)
{
	uint32_t position = parent + 1;

	sort(order->items + start, end - start, order->spare);
	for (uint32_t i = start; i < end; i++) {
		uint32_t number = order->items[i].number;
		struct raw_node node = order->sum->trees.nodes[number];

		node.parent = parent;
		node.function = order->ranks[node.function] - 1;
		out->nodes[position] = node;
		sources[position] = number;
		order->places[number].position = position;
		position += order->places[number].subtree;
	}
}

static void order_nodes(const struct raw_trees *out, uint32_t *sources,
			const struct order *order)
{
	const struct raw_sum *sum = order->sum;
	uint32_t start = order->places[sum->trees.node_count].siblings_end;

	place_children(out, sources, order, RAW_NO_PARENT, 0, start);
	for (uint32_t i = 0; i < sum->trees.node_count; i++) {
		const struct order_place *place = &order->places[i];

		if (place->siblings_end > start)
			place_children(out, sources, order, place->position,
				       start, place->siblings_end);
		start = place->siblings_end;
	}
}

/* Pack the counters of the profile's nodes, which are the sum's `sources`. */
static bool pack(struct raw_profile *profile, const struct raw_sum *sum,
		 const uint32_t *sources, const struct raw_memory *memory)
{
	const struct raw_trees *trees = &profile->trees;
	size_t values = trees->node_count + sum->last_count, start = 0;
	uint8_t *list = raw_allocate(memory,
				     raw_packed_min(trees->counter_count) +
					     8 * values + RAW_PACKED_SLACK,
				     1);
	struct raw_packer packer;

	if (!list)
		return false;
	packer = raw_packer_start(list, trees->counter_count);
	profile->header.folded = 0;
	for (uint32_t i = 0; i < trees->node_count; i++) {
		uint32_t node = sources ? sources[i] : i;

		raw_packer_set(&packer, start, sum->entries[node]);
		for (uint32_t at = sum->firsts[node]; at;
		     at = sum->counts[at].next)
			raw_packer_set(&packer, start + sum->counts[at].index,
				       sum->counts[at].value);
		start += raw_node_width(trees, &trees->nodes[i]);
		if (trees->nodes[i].kind == RAW_LINK_ANCESTOR)
			profile->header.folded += sum->entries[node];
	}
	profile->packed = list;
	profile->packed_size = (size_t)(packer.values - list);
	profile->header.spilled = sum->spilled;
	profile->header.samples = sum->samples;
	profile->header.estimated = sum->estimated;
	profile->header.saturated = sum->saturated;
	return true;
}

bool raw_sum_copy(struct raw_profile *profile, const struct raw_sum *sum,
		  const struct raw_memory *memory)
{
	const struct raw_trees *from = &sum->trees;
	struct raw_trees *to = &profile->trees;

	*to = *from;
	if (!raw_allocate_trees(to, memory))
		return false;
	if (from->node_count) {
		memcpy(to->functions, from->functions,
		       from->function_count * sizeof(*from->functions));
		memcpy(to->nodes, from->nodes,
		       from->node_count * sizeof(*from->nodes));
	}
	return pack(profile, sum, NULL, memory);
}

bool raw_sum_finish(struct raw_profile *profile, const struct raw_sum *sum)
{
	const struct raw_memory *memory = sum->memory;
	struct raw_trees *out = &profile->trees;
	struct order order = { .sum = sum };
	uint32_t *sources;

	order.places = raw_allocate(memory, (size_t)sum->trees.node_count + 1,
				    sizeof(struct order_place));
	order.ranks = raw_allocate(memory, sum->trees.function_count,
				   sizeof(*order.ranks));
	if (!order.places || !order.ranks)
		return false;
	measure(out, &order);

	order.items = raw_allocate(memory, 2 * (size_t)out->node_count,
				   sizeof(*order.items));
	sources = raw_allocate(memory, out->node_count, sizeof(*sources));
	if (!order.items || !sources || !raw_allocate_trees(out, memory))
		return false;
	order.spare = order.items + out->node_count;

	order_functions(out, &order);
	group_siblings(&order);
	order_nodes(out, sources, &order);
	return pack(profile, sum, sources, memory);
}
