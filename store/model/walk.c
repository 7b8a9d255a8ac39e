#include "store/model/walk.h"

#include "store/model/calls.h"
#include "store/model/tape_record.h"

#include <stdlib.h>
#include <sys/param.h>

/* The bytes that all runs together read ahead, and the limits for each. */
enum {
	READ_AHEAD = 4 << 20,
	SMALLEST_BLOCK = 4 << 10,
	LARGEST_BLOCK = 32 << 10,
};

struct run_reader {
	uint64_t next, end; /* in the spill, of what is not in `block` yet */
	struct buffer block;
	size_t at; /* of its next record */
};

/*
 * The next record of a run. A run has all ancestors of its nodes, so the parent
 * of that record is on the path, and the deepest of all runs comes first.
 */
struct run_head {
	__uint128_t order; /* by depth, kind, site and target */
	struct run_reader *reader;
};

static const struct tape_record *record_of(const struct run_reader *reader)
{
	return (const struct tape_record *)(reader->block.data + reader->at);
}

/* Makes sure that the block has the next `size` bytes of the run. */
static bool read_more(struct walk *walk, struct run_reader *reader, size_t size)
{
	const size_t ahead =
		MIN(MAX(READ_AHEAD / walk->tape->runs.count, SMALLEST_BLOCK),
		    LARGEST_BLOCK);
	struct buffer *block = &reader->block;
	const size_t left = block->size - reader->at;
	const size_t more =
		MIN(MAX(size, ahead) - left, reader->end - reader->next);
	uint8_t *to;

	if (left)
		memmove(block->data, block->data + reader->at, left);
	block->size = left;
	reader->at = 0;
	to = buffer_extend(block, more + TAPE_RECORD_SLACK);
	if (!to)
		return !fail_nomem(&walk->error);
	block->size = left + more;
	reader->next += more;
	return !spill_read(&walk->tape->spill, reader->next - more, to, more,
			   &walk->error);
}

static inline bool has_bytes(struct walk *walk, struct run_reader *reader,
			     size_t size)
{
	return reader->block.size - reader->at >= size ||
	       read_more(walk, reader, size);
}

/* False at the end of the run, or after a failure. */
static inline bool read_head(struct walk *walk, struct run_head *head)
{
	struct run_reader *reader = head->reader;
	const struct tape_record *record;
	uint64_t place, target;

	if ((reader->at == reader->block.size && reader->next == reader->end) ||
	    !has_bytes(walk, reader, sizeof(*record)) ||
	    !has_bytes(walk, reader, tape_record_size(record_of(reader))))
		return false;
	record = record_of(reader);
	place = (uint64_t)~record->depth << 36 | (uint64_t)record->kind << 32 |
		record->site;
	target = record->target;
	if (record->kind <= NODE_CALL) {
		target = walk->tape->ranks.items[target];
		__builtin_prefetch(
			&walk->path.functions.items[target].counters);
	}
	head->order = (__uint128_t)place << 64 | target;
	return true;
}

static inline void sift_down(struct walk *walk, size_t at, struct run_head head)
{
	struct run_head *heap = walk->heap.items;

	for (size_t child; (child = 2 * at + 1) < walk->heap.count;
	     at = child) {
		child += child + 1 < walk->heap.count &&
			 heap[child + 1].order < heap[child].order;
		if (head.order <= heap[child].order)
			break;
		heap[at] = heap[child];
	}
	heap[at] = head;
}

static void open_runs(struct walk *walk)
{
	const struct tape *tape = walk->tape;

	walk->readers = calloc(tape->runs.count, sizeof(*walk->readers));
	if (!walk->readers || !array_reserve(&walk->heap, tape->runs.count)) {
		(void)fail_nomem(&walk->error);
		return;
	}
	for (size_t i = 0; i < tape->runs.count; i++) {
		struct run_head head = { .reader = &walk->readers[i] };

		head.reader->next = i ? tape->runs.items[i - 1] : 0;
		head.reader->end = tape->runs.items[i];
		if (read_head(walk, &head))
			walk->heap.items[walk->heap.count++] = head;
	}
	for (size_t i = walk->heap.count / 2; i--;)
		sift_down(walk, i, walk->heap.items[i]);
}

void walk_start(struct walk *walk, const struct tape *tape, unsigned flags,
		size_t note_size)
{
	*walk = (struct walk){ .path = tape->profile,
			       .tape = tape,
			       .flags = flags,
			       .note_size = note_size };
	memset(&walk->path.nodes, 0, sizeof(walk->path.nodes));
	walk->path.ends = NULL;
	walk->path.weights = NULL;
	if (!tape->runs.count)
		return;
	memset(&walk->path.cells, 0, sizeof(walk->path.cells));
	open_runs(walk);
}

static inline void sift_up(struct walk *walk, size_t at, struct run_head head)
{
	struct run_head *heap = walk->heap.items;

	for (; at && head.order < heap[(at - 1) / 2].order; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = head;
}

static inline void take_cells(struct run_reader *reader, uint64_t *cells)
{
	tape_record_cells(record_of(reader), cells);
	reader->at += tape_record_size(record_of(reader));
}

static inline bool first_has_repeat(const struct walk *walk)
{
	const struct run_head *heap = walk->heap.items;

	return (walk->heap.count > 1 && heap[1].order == heap->order) ||
	       (walk->heap.count > 2 && heap[2].order == heap->order);
}

/* No run may go on to the children of a node before all have given that. */
static inline bool merge_next(struct walk *walk, struct node *node)
{
	struct run_head *heap = walk->heap.items, head;
	const struct tape_record *record = record_of(heap->reader);
	const size_t runs = walk->heap.count;
	const uint32_t width = record->width;
	struct profile *path = &walk->path;
	size_t taken; /* from here on, the heap has those that gave it */

	*node = (struct node){ .target = (uint64_t)heap->order,
			       .site = record->site,
			       .kind = record->kind,
			       .cell = (uint32_t)path->cells.count };
	if (!array_reserve(&path->cells, width))
		return false;
	path->cells.count += width;
	take_cells(heap->reader, node_cells(path, node));
	while (first_has_repeat(walk)) {
		if (!array_reserve(&walk->addend, width))
			return false;
		head = *heap;
		sift_down(walk, 0, heap[--walk->heap.count]);
		heap[walk->heap.count] = head;
		take_cells(heap->reader, walk->addend.items);
		counts_add(node_cells(path, node), walk->addend.items, width);
	}
	taken = walk->heap.count;
	head = *heap;
	if (!read_head(walk, &head))
		head = heap[--walk->heap.count];
	sift_down(walk, 0, head);
	for (; taken < runs; taken++) {
		head = heap[taken];
		if (read_head(walk, &head))
			sift_up(walk, walk->heap.count++, head);
	}
	return true;
}

static inline bool has_next(const struct walk *walk)
{
	return walk->heap.count || walk->met < walk->tape->profile.nodes.count;
}

/* Whether the next node is a child of the last on the path. */
static inline bool goes_down(const struct walk *walk)
{
	const size_t length = walk->path.nodes.count;

	if (walk->heap.count)
		return record_of(walk->heap.items->reader)->depth == length;
	return has_next(walk) &&
	       walk->tape->profile.nodes.items[walk->met].parent ==
		       walk->levels.items[length - 1].number;
}

static inline void drop_last(struct walk *walk)
{
	struct profile *path = &walk->path;

	path->nodes.count--;
	if (walk->readers)
		path->cells.count = path->nodes.items[path->nodes.count].cell;
}

static void count_calls(struct walk *walk)
{
	const uint32_t ancestor = link_ancestor(&walk->path, walk->node);
	struct walk_level *levels = walk->levels.items;

	if (walk->node->kind == NODE_CALL || node_is_edge(walk->node))
		levels[walk->depth].calls = *walk_cells(walk);
	if (ancestor != NO_INDEX)
		levels[ancestor].calls -=
			MIN(levels[ancestor].calls, *walk_cells(walk));
}

static inline bool enter(struct walk *walk)
{
	const uint32_t depth = (uint32_t)walk->path.nodes.count;
	struct node node;

	if (walk->readers) {
		walk->width = record_of(walk->heap.items->reader)->width;
		if (!merge_next(walk, &node))
			return false;
	} else {
		node = walk->tape->profile.nodes.items[walk->met];
		walk->width = node_width(&walk->path, &node);
	}
	node.parent = depth - 1;
	walk->levels.count = depth;
	walk->notes.count = depth * walk->note_size;
	if (!array_push(&walk->path.nodes, node) ||
	    !array_push(&walk->levels,
			(struct walk_level){ walk->met++, 0, walk->width }) ||
	    !array_reserve(&walk->notes, walk->note_size))
		return false;
	walk->depth = depth;
	walk->node = &walk->path.nodes.items[depth];
	if (walk->note_size)
		memset(walk_note(walk, depth), 0, walk->note_size);
	if (walk->flags & WALK_CALLS)
		count_calls(walk);
	return true;
}

bool walk_next(struct walk *walk)
{
	if (walk->error.status)
		return false;
	if (walk->leaving)
		drop_last(walk);
	for (; walk->path.nodes.count && !goes_down(walk); drop_last(walk)) {
		if (!(walk->flags & WALK_LEAVE))
			continue;
		walk->depth = (uint32_t)walk->path.nodes.count - 1;
		walk->node = &walk->path.nodes.items[walk->depth];
		walk->width = walk_level(walk)->width;
		return walk->leaving = true;
	}
	walk->leaving = false;
	return has_next(walk) && (enter(walk) || !fail_nomem(&walk->error));
}

enum ctxprof_status walk_end(struct walk *walk, bool fine,
			     struct ctxprof_error *err)
{
	for (size_t i = 0; walk->readers && i < walk->tape->runs.count; i++)
		buffer_release(&walk->readers[i].block);
	if (walk->tape->runs.count)
		free(walk->path.cells.items);
	free(walk->path.nodes.items);
	free(walk->levels.items);
	free(walk->notes.items);
	free(walk->readers);
	free(walk->heap.items);
	free(walk->addend.items);
	if (walk->error.status)
		return (*err = walk->error).status;
	return fine ? CTXPROF_OK : fail_nomem(err);
}
