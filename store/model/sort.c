/* The canonical order of a profile. */
#include "store/model/profile.h"

#include <stdlib.h>

/* Sorts as a number: two words that give the order, then what they stand for.
 */
struct ranked {
	uint64_t major, minor;
	uint32_t position;
};

struct sort {
	const struct ctxprof_profile *from;
	struct ctxprof_profile to;
	uint32_t *functions; /* where each function of `from` is in `to` */

	/* The children of each node of `from`; those of none come last. */
	uint32_t *first_child, *next_sibling;

	/* Nodes of `from` still to be placed, the next one last. */
	CTXPROF_ARRAY(struct ranked) pending;
};

static int compare_functions(const void *left, const void *right, void *list)
{
	const struct ctxprof_function *functions = list;
	const struct ranked *x = left, *y = right;
	const struct ctxprof_function *a, *b;

	if (x->major != y->major)
		return CTXPROF_COMPARE(x->major, y->major);
	a = &functions[x->position];
	b = &functions[y->position];
	return CTXPROF_COMPARE(a->shape, b->shape)
		       ?: CTXPROF_COMPARE(a->counters, b->counters)
				  ?: CTXPROF_COMPARE(a->mark, b->mark);
}

static int compare_descending(const void *left, const void *right, void *unused)
{
	const struct ranked *a = left, *b = right;

	(void)unused;
	return CTXPROF_COMPARE(b->major, a->major)
		       ?: CTXPROF_COMPARE(b->minor, a->minor);
}

static bool sort_functions(struct sort *sort)
{
	const struct ctxprof_function *functions = sort->from->functions.items;
	const size_t count = sort->from->functions.count;
	struct ctxprof_function *last = NULL;
	struct ranked *order;

	if (!ctxprof_array_reserve(&sort->pending, count + 1) ||
	    !ctxprof_array_reserve(&sort->to.functions, count + 1))
		return false;
	order = sort->pending.items;
	for (uint32_t i = 0; i < count; i++)
		order[i] = (struct ranked){ functions[i].guid, 0, i };
	qsort_r(order, count, sizeof(*order), compare_functions,
		(void *)functions);
	for (size_t i = 0; i < count; i++) {
		const struct ctxprof_function *next =
			&functions[order[i].position];

		if (last && ctxprof_function_same(last, next)) {
			ctxprof_function_widen(last, next);
		} else {
			last = &sort->to.functions
					.items[sort->to.functions.count++];
			*last = *next;
		}
		sort->functions[order[i].position] =
			(uint32_t)sort->to.functions.count - 1;
	}
	return true;
}

static void link_children(struct sort *sort)
{
	const uint32_t count = (uint32_t)sort->from->nodes.count;

	memset(sort->first_child, 0xff, (count + 1) * sizeof(uint32_t));
	for (uint32_t i = 0; i < count; i++) {
		const uint32_t parent = sort->from->nodes.items[i].parent;
		uint32_t *first =
			&sort->first_child[parent == CTXPROF_NONE ? count
								  : parent];

		sort->next_sibling[i] = *first;
		*first = i;
	}
}

static bool push_children(struct sort *sort, uint32_t parent)
{
	for (uint32_t i = sort->first_child[parent]; i != CTXPROF_NONE;
	     i = sort->next_sibling[i]) {
		const struct ctxprof_node *node = &sort->from->nodes.items[i];
		const struct ranked child = {
			(uint64_t)node->kind << 32 | node->site,
			ctxprof_node_is_context(node)
				? sort->functions[node->target]
				: node->target,
			i
		};

		if (!ctxprof_array_push(&sort->pending, child))
			return false;
	}
	return true;
}

/*
 * Turns the pending nodes from `base` on into the children of `parent`: orders
 * them, and leaves below them a marker, which ends the parent's subtree.
 */
static bool open_family(struct sort *sort, size_t base, uint32_t parent)
{
	const struct ranked marker = { UINT64_MAX, 0, parent };

	if (!ctxprof_array_push(&sort->pending, marker))
		return false;
	qsort_r(sort->pending.items + base, sort->pending.count - base,
		sizeof(marker), compare_descending, NULL);
	return true;
}

/* Places the next pending node below `*parent`, together with its repeats. */
static bool place_next(struct sort *sort, uint32_t *parent)
{
	const struct ctxprof_profile *from = sort->from;
	struct ctxprof_profile *to = &sort->to;
	const size_t end = sort->pending.count;
	const struct ranked next = sort->pending.items[end - 1];
	struct ctxprof_node node = from->nodes.items[next.position];
	size_t base = end;
	uint32_t place;

	node.parent = *parent;
	node.target = next.minor;
	place = ctxprof_profile_append_node(to, &node);
	if (place == CTXPROF_NONE)
		return false;
	while (!compare_descending(&sort->pending.items[base - 1], &next,
				   NULL)) {
		const uint32_t repeat = sort->pending.items[--base].position;

		to->stats.saturated |= ctxprof_counts_add(
			ctxprof_node_cells(to, &to->nodes.items[place]),
			ctxprof_node_cells(from, &from->nodes.items[repeat]),
			ctxprof_node_width(to, &node));
		if (to->weights)
			to->weights[place] = ctxprof_count_add(
				to->weights[place], from->weights[repeat]);
		if (!push_children(sort, repeat))
			return false;
	}
	memmove(sort->pending.items + base, sort->pending.items + end,
		(sort->pending.count - end) * sizeof(next));
	sort->pending.count -= end - base;
	to->ends[place] = place + 1;
	if (sort->pending.count == base)
		return true;
	*parent = place;
	return open_family(sort, base, place);
}

static bool sort_nodes(struct sort *sort)
{
	struct ctxprof_profile *to = &sort->to;
	uint32_t parent = CTXPROF_NONE;

	link_children(sort);
	if (!push_children(sort, (uint32_t)sort->from->nodes.count) ||
	    !open_family(sort, 0, parent))
		return false;
	while (sort->pending.count > 1) {
		if (sort->pending.items[sort->pending.count - 1].major !=
		    UINT64_MAX) {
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

enum ctxprof_status ctxprof_profile_sort(struct ctxprof_profile *profile,
					 struct ctxprof_error *err)
{
	const size_t nodes = profile->nodes.count + 1;
	struct sort sort = { .from = profile };
	struct ctxprof_profile *to = &sort.to;
	bool sorted;

	ctxprof_index_release(&profile->function_index);
	ctxprof_index_release(&profile->node_index);
	sort.functions = calloc(profile->functions.count + 1, sizeof(uint32_t));
	sort.first_child = calloc(nodes, sizeof(uint32_t));
	sort.next_sibling = calloc(nodes, sizeof(uint32_t));
	to->ends = calloc(nodes, sizeof(uint32_t));
	if (profile->weights)
		to->weights = calloc(nodes, sizeof(uint64_t));
	sorted = sort.functions && sort.first_child && sort.next_sibling &&
		 to->ends && (to->weights || !profile->weights) &&
		 ctxprof_array_reserve(&to->nodes, nodes) &&
		 ctxprof_array_reserve(&to->cells, profile->cells.count) &&
		 sort_functions(&sort) && sort_nodes(&sort);
	if (sorted) {
		SWAP(profile->functions, to->functions);
		SWAP(profile->nodes, to->nodes);
		SWAP(profile->cells, to->cells);
		SWAP(profile->ends, to->ends);
		SWAP(profile->weights, to->weights);
		profile->stats.saturated |= to->stats.saturated;
		profile->layout = profile->layout_nodes = 0;
	}
	ctxprof_profile_release(to);
	free(sort.functions);
	free(sort.first_child);
	free(sort.next_sibling);
	free(sort.pending.items);
	return sorted ? CTXPROF_OK : ctxprof_fail_nomem(err);
}
