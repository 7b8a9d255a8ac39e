/* The canonical order of a profile. */
#include "base/sort.h"

#include "store/model/profile.h"

#include <stdlib.h>

/* In `pending`, what follows the last child of a node. */
#define END_OF_FAMILY UINT64_MAX

/* What is read in sorted order lies anywhere, so it is asked for so early. */
#define AHEAD 8

struct sort {
	const struct profile *from;
	struct profile to;

	/* By function of `from`, and small enough to stay in the cache. */
	struct {
		uint32_t place, counters;
	} *functions;

	/* The children of each node of `from`; those of none come last. */
	uint32_t *first_child, *next_sibling;

	/* Values are the nodes of `from` still to be placed, the next last. */
	keyed_array pending;
};

static int compare_shapes(const void *left, const void *right, void *list)
{
	const struct function *functions = list;
	const struct keyed *x = left, *y = right;
	const struct function *a = &functions[x->value];
	const struct function *b = &functions[y->value];
	int order = COMPARE(a->shape, b->shape);

	order = order ?: COMPARE(a->counters, b->counters);
	return order ?: COMPARE(a->mark, b->mark);
}

static bool order_functions(const struct profile *profile, struct keyed *order)
{
	const size_t count = profile->functions.count;

	for (size_t i = 0; i < count; i++)
		order[i] =
			(struct keyed){ profile->functions.items[i].guid, i };
	if (!sort_keyed(order, count))
		return false;
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && order[end].key == order[first].key)
			end++;
		if (end - first > 1)
			qsort_r(order + first, end - first, sizeof(*order),
				compare_shapes, profile->functions.items);
	}
	return true;
}

static bool sort_functions(struct sort *sort)
{
	const size_t count = sort->from->functions.count;
	struct function *sorted;
	uint32_t kept = 0;

	if (!array_reserve(&sort->pending, count) ||
	    !array_reserve(&sort->to.functions, count) ||
	    !order_functions(sort->from, sort->pending.items))
		return false;
	sorted = sort->to.functions.items;
	for (size_t i = 0; i < count; i++) {
		const size_t position = sort->pending.items[i].value;
		const struct function *next =
			&sort->from->functions.items[position];

		if (i + AHEAD < count) {
			const size_t later =
				sort->pending.items[i + AHEAD].value;

			__builtin_prefetch(&sort->from->functions.items[later]);
			__builtin_prefetch(
				&sort->from->functions.items[later].hash);
			__builtin_prefetch(&sort->functions[later]);
		}
		if (kept && function_same(&sorted[kept - 1], next))
			function_widen(&sorted[kept - 1], next);
		else
			sorted[kept++] = *next;
		sort->functions[position].place = kept - 1;
		sort->functions[position].counters = next->counters;
	}
	sort->to.functions.count = kept;
	return true;
}

static void link_children(struct sort *sort)
{
	const uint32_t count = (uint32_t)sort->from->nodes.count;

	memset(sort->first_child, 0xff, (count + 1) * sizeof(uint32_t));
	for (uint32_t i = 0; i < count; i++) {
		const uint32_t parent = sort->from->nodes.items[i].parent;
		uint32_t *first =
			&sort->first_child[parent == NO_INDEX ? count : parent];

		sort->next_sibling[i] = *first;
		*first = i;
	}
}

/* Siblings go by kind and site, and then by target. */
static uint64_t kind_and_site(const struct sort *sort, uint64_t position)
{
	const struct node *node = &sort->from->nodes.items[position];

	return (uint64_t)node->kind << 32 | node->site;
}

static uint64_t new_target(const struct sort *sort, uint64_t position)
{
	const struct node *node = &sort->from->nodes.items[position];

	return node_is_context(node) ? sort->functions[node->target].place
				     : node->target;
}

static bool is_repeat(const struct sort *sort, uint64_t position, uint64_t of)
{
	return position != END_OF_FAMILY &&
	       kind_and_site(sort, position) == kind_and_site(sort, of) &&
	       new_target(sort, position) == new_target(sort, of);
}

static bool push(struct sort *sort, uint64_t key, uint64_t value)
{
	return array_push(&sort->pending, (struct keyed){ key, value });
}

static bool push_children(struct sort *sort, uint64_t parent)
{
	for (uint32_t child = sort->first_child[parent]; child != NO_INDEX;
	     child = sort->next_sibling[child])
		if (!push(sort, ~new_target(sort, child), child))
			return false;
	return true;
}

/* Orders the pending nodes from `base` on, and puts an end below them. */
static bool open_family(struct sort *sort, size_t base)
{
	const size_t count = sort->pending.count - base;
	struct keyed *family;

	if (!push(sort, 0, END_OF_FAMILY))
		return false;
	family = sort->pending.items + base;
	if (!sort_keyed(family, count))
		return false;
	for (size_t i = 0; i < count; i++)
		family[i].key = ~kind_and_site(sort, family[i].value);
	return sort_keyed(family, count + 1);
}

/* A later node first, and in a later call what that node leads to. */
PREFETCHER prefetch_pending(const struct sort *sort)
{
	const struct keyed *end = sort->pending.items + sort->pending.count;
	const struct node *nodes = sort->from->nodes.items, *node;

	if (sort->pending.count < 2 * AHEAD ||
	    end[-2 * AHEAD].value == END_OF_FAMILY ||
	    end[-AHEAD].value == END_OF_FAMILY)
		return;
	__builtin_prefetch(&nodes[end[-2 * AHEAD].value]);
	__builtin_prefetch(&sort->first_child[end[-2 * AHEAD].value]);
	node = &nodes[end[-AHEAD].value];
	__builtin_prefetch(node_cells(sort->from, node));
	if (node_is_context(node))
		__builtin_prefetch(&sort->functions[node->target]);
}

/* Places the next pending node below `*parent`, together with its repeats. */
static bool place_next(struct sort *sort, uint32_t *parent)
{
	const struct profile *from = sort->from;
	struct profile *to = &sort->to;
	const size_t end = sort->pending.count;
	const uint64_t next = sort->pending.items[end - 1].value;
	struct node node = from->nodes.items[next];
	const uint32_t width = node_is_context(&node)
				       ? sort->functions[node.target].counters
				       : 1;
	size_t base = end;
	uint32_t place;

	node.parent = *parent;
	node.target = new_target(sort, next);
	place = profile_append(to, &node, node_cells(from, &node), width);
	if (place == NO_INDEX)
		return false;
	do {
		const uint64_t repeat = sort->pending.items[--base].value;

		if (repeat != next)
			to->stats.saturated |= counts_add(
				node_cells(to, &to->nodes.items[place]),
				node_cells(from, &from->nodes.items[repeat]),
				width);
		if (to->weights)
			to->weights[place] = count_add(to->weights[place],
						       from->weights[repeat]);
		if (!push_children(sort, repeat))
			return false;
	} while (is_repeat(sort, sort->pending.items[base - 1].value, next));
	memmove(sort->pending.items + base, sort->pending.items + end,
		(sort->pending.count - end) * sizeof(*sort->pending.items));
	sort->pending.count -= end - base;
	to->ends[place] = place + 1;
	if (sort->pending.count == base)
		return true;
	*parent = place;
	return open_family(sort, base);
}

static bool sort_nodes(struct sort *sort)
{
	struct profile *to = &sort->to;
	uint32_t parent = NO_INDEX;

	link_children(sort);
	if (!push_children(sort, sort->from->nodes.count) ||
	    !open_family(sort, 0))
		return false;
	while (sort->pending.count > 1) {
		if (sort->pending.items[sort->pending.count - 1].value !=
		    END_OF_FAMILY) {
			prefetch_pending(sort);
			if (!place_next(sort, &parent))
				return false;
			continue;
		}
		sort->pending.count--;
		to->ends[parent] = (uint32_t)to->nodes.count;
		parent = to->nodes.items[parent].parent;
	}
	return true;
}

#define SWAP(a, b)                          \
	do {                                \
		const __auto_type a_ = (a); \
		(a) = (b);                  \
		(b) = a_;                   \
	} while (0)

enum ctxprof_status profile_sort(struct profile *profile,
				 struct ctxprof_error *err)
{
	const size_t nodes = profile->nodes.count + 1;
	struct sort sort = { .from = profile };
	struct profile *to = &sort.to;
	bool sorted;

	index_release(&profile->function_index);
	index_release(&profile->node_index);
	sort.functions =
		calloc(profile->functions.count + 1, sizeof(*sort.functions));
	sort.first_child = calloc(nodes, sizeof(uint32_t));
	sort.next_sibling = calloc(nodes, sizeof(uint32_t));
	to->ends = calloc(nodes, sizeof(uint32_t));
	if (profile->weights)
		to->weights = calloc(nodes, sizeof(uint64_t));
	sorted = sort.functions && sort.first_child && sort.next_sibling &&
		 to->ends && (to->weights || !profile->weights) &&
		 array_reserve(&to->nodes, nodes) &&
		 array_reserve(&to->cells, profile->cells.count) &&
		 sort_functions(&sort) && sort_nodes(&sort);
	if (sorted) {
		SWAP(profile->functions, to->functions);
		SWAP(profile->nodes, to->nodes);
		SWAP(profile->cells, to->cells);
		SWAP(profile->ends, to->ends);
		SWAP(profile->weights, to->weights);
		profile->stats.saturated |= to->stats.saturated;
		profile->layout = (struct profile_layout){ 0 };
		profile_drop_memo(profile);
	}
	profile_release(to);
	free(sort.functions);
	free(sort.first_child);
	free(sort.next_sibling);
	free(sort.pending.items);
	return sorted ? CTXPROF_OK : fail_nomem(err);
}
