#include "store/model/tape.h"

#include "base/sort.h"
#include "store/model/tape_record.h"

#include <stdlib.h>
#include <sys/param.h>

/* Up to this many siblings are sorted by insertion. */
#define SMALL_FAMILY 48

/* A node of the batch that is still to be written. */
struct unwritten {
	uint64_t kind_and_site, target;
	uint32_t node, depth;
};

struct run_writer {
	struct tape *tape;

	/* By node; those without a parent are the children of the last. */
	struct {
		uint32_t first_child, next_sibling;
	} *links;

	/* A family for each depth, with the next node last. */
	struct unwritten *stack;
	size_t count;
};

void tape_release(struct tape *tape)
{
	profile_release(&tape->profile);
	spill_release(&tape->spill);
	free(tape->runs.items);
	free(tape->ranks.items);
	free(tape->held.items);
	*tape = (struct tape){ 0 };
}

static int compare_functions(const void *left, const void *right, void *list)
{
	const struct function *functions = list;
	const struct function *a =
		&functions[((const struct keyed *)left)->value];
	const struct function *b =
		&functions[((const struct keyed *)right)->value];

	return COMPARE(a->shape, b->shape)
		?: COMPARE(a->counters, b->counters)
		?: COMPARE(a->mark, b->mark);
}

/* Gives the functions the positions that profile_sort() would. */
static bool rank_functions(struct tape *tape)
{
	struct function *functions = tape->profile.functions.items;
	const size_t count = tape->profile.functions.count;
	struct keyed *order;
	uint32_t rank = NO_INDEX;
	bool fine;

	if (tape->ranks.count == count)
		return true;
	tape->ranks.count = 0;
	order = reallocarray(NULL, count, sizeof(*order));
	for (size_t i = 0; order && i < count; i++)
		order[i] = (struct keyed){ functions[i].guid, i };
	fine = order && array_reserve(&tape->ranks, count) &&
	       sort_keyed(order, count);
	for (size_t i = 0, end = 0; fine && i < count; i++) {
		const bool first = i == end; /* of its GUID */

		while (end < count && order[end].key == order[i].key)
			end++;
		if (first && end - i > 1)
			qsort_r(order + i, end - i, sizeof(*order),
				compare_functions, functions);
		rank += first ||
			compare_functions(&order[i - 1], &order[i], functions);
		tape->ranks.items[order[i].value] = rank;
		tape->ranks.count++;
	}
	free(order);
	return fine;
}

static bool goes_before(const struct unwritten *a, const struct unwritten *b)
{
	return a->kind_and_site != b->kind_and_site
		       ? a->kind_and_site < b->kind_and_site
		       : a->target < b->target;
}

static bool sort_large_family(struct unwritten *family, size_t count)
{
	struct keyed *order = reallocarray(NULL, count, sizeof(*order));
	struct unwritten *copy = reallocarray(NULL, count, sizeof(*copy));
	bool fine = order && copy;

	for (size_t i = 0; fine && i < count; i++) {
		copy[i] = family[i];
		order[i] = (struct keyed){ family[i].target, i };
	}
	fine = fine && sort_keyed(order, count);
	for (size_t i = 0; fine && i < count; i++)
		order[i].key = copy[order[i].value].kind_and_site;
	fine = fine && sort_keyed(order, count);
	for (size_t i = 0; fine && i < count; i++)
		family[count - 1 - i] = copy[order[i].value];
	free(order);
	free(copy);
	return fine;
}

/* Backwards. False when memory is out. */
static bool sort_family(struct unwritten *family, size_t count)
{
	if (count > SMALL_FAMILY)
		return sort_large_family(family, count);
	for (size_t i = 1; i < count; i++) {
		const struct unwritten next = family[i];
		size_t at = i;

		for (; at && goes_before(&family[at - 1], &next); at--)
			family[at] = family[at - 1];
		family[at] = next;
	}
	return true;
}

static void push_children(struct run_writer *writer, uint32_t parent,
			  uint32_t depth)
{
	const struct tape *tape = writer->tape;

	for (uint32_t child = writer->links[parent].first_child;
	     child != NO_INDEX; child = writer->links[child].next_sibling) {
		const struct node *node = &tape->profile.nodes.items[child];

		writer->stack[writer->count++] = (struct unwritten){
			(uint64_t)node->kind << 32 | node->site,
			node_is_context(node) ? tape->ranks.items[node->target]
					      : node->target,
			child,
			depth,
		};
	}
}

/* Writes the next node with its repeats, and puts their children there. */
static bool write_next(struct run_writer *writer)
{
	struct tape *tape = writer->tape;
	struct profile *batch = &tape->profile;
	const size_t end = writer->count;
	const struct unwritten next = writer->stack[end - 1];
	const struct node *node = &batch->nodes.items[next.node];
	const uint32_t width = (next.node + 1 < batch->nodes.count
					? node[1].cell
					: (uint32_t)batch->cells.count) -
			       node->cell;
	size_t base = end - 1;

	push_children(writer, next.node, next.depth + 1);
	while (base && writer->stack[base - 1].depth == next.depth &&
	       !goes_before(&next, &writer->stack[base - 1])) {
		const uint32_t repeat = writer->stack[--base].node;

		batch->stats.saturated |= counts_add(
			node_cells(batch, node),
			node_cells(batch, &batch->nodes.items[repeat]), width);
		push_children(writer, repeat, next.depth + 1);
	}
	for (size_t i = end; i < writer->count; i++)
		writer->stack[i - (end - base)] = writer->stack[i];
	writer->count -= end - base;
	tape->written++;
	if (node_is_context(node))
		tape->sum = count_add(
			tape->sum, counts_sum(node_cells(batch, node), width));
	tape->kinds |= 1U << node->kind;
	tape->depth = MAX(tape->depth, next.depth);
	return sort_family(writer->stack + base, writer->count - base) &&
	       tape_record_put(&tape->spill.tail, node, next.depth,
			       node_cells(batch, node), width);
}

static bool write_run(struct run_writer *writer)
{
	struct tape *tape = writer->tape;
	const uint32_t count = (uint32_t)tape->profile.nodes.count;

	memset(writer->links, 0xff, (count + 1) * sizeof(*writer->links));
	for (uint32_t i = 0; i < count; i++) {
		const uint32_t parent =
			MIN(tape->profile.nodes.items[i].parent, count);

		writer->links[i].next_sibling =
			writer->links[parent].first_child;
		writer->links[parent].first_child = i;
	}
	push_children(writer, count, 0);
	if (!sort_family(writer->stack, writer->count))
		return false;
	while (writer->count)
		if (!write_next(writer))
			return false;
	return array_push(&tape->runs, spill_size(&tape->spill)) &&
	       spill_settle(&tape->spill);
}

/* Begins the next batch with the held nodes and their paths, counting zero. */
static void keep_held(struct tape *tape, uint32_t *places)
{
	struct profile *batch = &tape->profile;
	struct node *nodes = batch->nodes.items;
	uint32_t kept = 0, cells = 0;

	memset(places, 0xff, batch->nodes.count * sizeof(*places));
	array_each(held, &tape->held)
		for (uint32_t at = *held;
		     at != NO_INDEX && places[at] == NO_INDEX;
		     at = nodes[at].parent)
			places[at] = 0;
	for (uint32_t i = 0; i < batch->nodes.count; i++) {
		struct node node = nodes[i];

		if (places[i] == NO_INDEX)
			continue;
		if (node.parent != NO_INDEX)
			node.parent = places[node.parent];
		node.cell = cells;
		cells += node_width(batch, &node);
		places[i] = kept;
		nodes[kept++] = node;
	}
	array_each(held, &tape->held)
		if (*held != NO_INDEX)
			*held = places[*held];
	tape->kept_nodes = batch->nodes.count = kept;
	tape->kept_cells = batch->cells.count = cells;
	memset(batch->cells.items, 0, cells * sizeof(uint64_t));
	index_release(&batch->node_index);
}

bool tape_write_batch(struct tape *tape)
{
	const size_t room = tape->profile.nodes.count + 1;
	struct run_writer writer = {
		.tape = tape,
		.links = reallocarray(NULL, room, sizeof(*writer.links)),
		.stack = reallocarray(NULL, room, sizeof(*writer.stack)),
	};
	const bool fine = writer.links && writer.stack &&
			  rank_functions(tape) && write_run(&writer);

	if (fine)
		keep_held(tape, (uint32_t *)writer.links);
	free(writer.links);
	free(writer.stack);
	return fine;
}

/* Moves each function to its rank, in place, since there may be millions. */
static bool sort_functions(struct tape *tape)
{
	struct function *functions = tape->profile.functions.items;
	const size_t count = tape->profile.functions.count;
	uint32_t *places = reallocarray(NULL, count + 1, sizeof(*places));
	size_t distinct = 0;

	if (!places)
		return false;
	for (size_t i = 0; i < count; i++) {
		places[i] = tape->ranks.items[i];
		distinct = MAX(distinct, (size_t)places[i] + 1);
	}
	for (size_t i = 0; i < count; i++) {
		while (places[i] != i && places[i] != NO_INDEX) {
			const uint32_t to = places[i];
			const struct function moving = functions[i];

			if (places[to] == to) {
				function_widen(&functions[to], &moving);
				places[i] = NO_INDEX;
				continue;
			}
			functions[i] = functions[to];
			places[i] = places[to];
			functions[to] = moving;
			places[to] = to;
		}
	}
	tape->profile.functions.count = distinct;
	free(places);
	return true;
}

enum ctxprof_status tape_finish(struct tape *tape, bool filled,
				struct ctxprof_error *err)
{
	struct profile *batch = &tape->profile;

	free(tape->held.items);
	memset(&tape->held, 0, sizeof(tape->held));
	if (filled && !tape->runs.count)
		return profile_sort(batch, err);
	index_release(&batch->function_index);
	filled = filled && tape_write_batch(tape) && sort_functions(tape);
	free(batch->nodes.items);
	free(batch->cells.items);
	memset(&batch->nodes, 0, sizeof(batch->nodes));
	memset(&batch->cells, 0, sizeof(batch->cells));
	TRY(spill_check(&tape->spill, err));
	return filled ? CTXPROF_OK : fail_nomem(err);
}

uint64_t tape_sum(const struct tape *tape)
{
	const struct profile *batch = &tape->profile;
	uint64_t sum = tape->sum;

	array_each(node, &batch->nodes)
		if (node_is_context(node))
			sum = count_add(sum,
					counts_sum(node_cells(batch, node),
						   node_width(batch, node)));
	return sum;
}

enum ctxprof_status tape_replace(struct tape *tape, struct tape *nodes,
				 bool filled, struct ctxprof_error *err)
{
	nodes->profile.series = tape->profile.series;
	nodes->profile.stats = tape->profile.stats;
	nodes->profile.names = tape->profile.names;
	tape->profile.names = (struct names){ 0 };
	tape_release(tape);
	*tape = *nodes;
	*nodes = (struct tape){ 0 };
	return tape_finish(tape, filled, err);
}
