#include "runtime/tree.h"

#include <string.h>

#include "base/assert.h"

#define FIRST_INDEX_BITS 6
#define LAST_INDEX_BITS 31
#define LARGEST_BLOCK ((size_t)256 << 10)

_Static_assert(offsetof(struct rt_node, edge.count) == RAW_LIVE_NODE_SIZE,
	       "counters lie where a dump reads them");
_Static_assert(offsetof(struct rt_edge, count) == 24,
	       "counters lie where compiled code adds to them");

struct rt_arena rt_node_arena = { .is_paged = true };
struct rt_edge rt_no_edge = { .key = RT_KEY_RETIRED };

struct rt_index *rt_index_new(uint32_t bits)
{
	struct rt_index *index = rt_allocate(
		sizeof(*index) + (sizeof(struct rt_edge *) << bits));

	if (index) {
		index->shift = 64 - bits;
		index->mask = (1U << bits) - 1;
	}
	return index;
}

struct rt_tree *rt_tree_new(void)
{
	static uint32_t count;
	struct rt_tree *tree = rt_allocate(sizeof(*tree));

	if (!tree || !(tree->index = rt_index_new(FIRST_INDEX_BITS)))
		return NULL;
	tree->id = fetch_add(&count, 1);
	return tree;
}

static bool is_asleep(const struct rt_node *node)
{
	return load_relaxed(&node->live.flags) & RAW_LIVE_ASLEEP;
}

static void insert(struct rt_index *index, struct rt_edge *edge)
{
	uint64_t key = load_acquire(&edge->key);
	uint32_t cell = rt_index_cell(index, edge->anchor,
				      key & ~(RT_KEY_WATCHED | RT_KEY_RETIRED));

	if (key & RT_KEY_RETIRED && !is_asleep(rt_edge_node(edge)))
		return;
	while (index->cells[cell])
		cell = (cell + 1) & index->mask;
	index->count++;
	store_release(&index->cells[cell], edge);
}

/* Keep the index at most half full after one more edge. */
static bool make_room(struct rt_tree *tree)
{
	const struct rt_index *old = tree->index;
	uint32_t bits = 64 - old->shift + 1;
	struct rt_index *index;

	if (old->count <= old->mask / 2)
		return true;
	if (bits > LAST_INDEX_BITS || !(index = rt_index_new(bits)))
		return false;
	for (size_t cell = 0; cell <= old->mask; cell++)
		if (old->cells[cell])
			insert(index, old->cells[cell]);
	store_release(&tree->index, index);
	return true;
}

bool rt_tree_index(struct rt_tree *tree, struct rt_edge *edge)
{
	if (!make_room(tree))
		return false;
	insert(tree->index, edge);
	return true;
}

/* Blocks start small, for ten thousand threads, and double, for one. */
static bool add_block(struct rt_tree *tree, size_t needed)
{
	struct raw_live_block *last = tree->block, *block;
	size_t size = !last			   ? 0
		      : last->size < LARGEST_BLOCK ? 2 * last->size
						   : LARGEST_BLOCK;
	uint64_t offset;

	if (size < sizeof(*block) + needed)
		size = round_up(sizeof(*block) + needed, RAW_LIVE_GRAIN);
	block = rt_arena_take(&rt_node_arena, size, &offset);
	if (!block)
		return false;
	block->size = size;
	store_release(&block->type, last ? RAW_LIVE_FURTHER : RAW_LIVE_FIRST);
	if (last)
		store_release(&last->next, offset);
	store_release(last ? &last->next_in_memory : &tree->first_block, block);
	tree->block = block;
	return true;
}

static void empty_slots(struct rt_node *node)
{
	struct rt_edge **slots = rt_node_slots(node);

	for (size_t i = 0, count = node->live.callsites; i < count; i++)
		slots[i] = rt_empty_slot(node);
}

struct rt_node *rt_tree_add(struct rt_tree *tree, const struct rt_node *model)
{
	struct raw_live_block *block = tree->block;
	struct rt_node *node, *parent = model->parent;
	size_t size = rt_node_size(model);

	ASSERT(!parent || (parent->tree == tree->id &&
			   parent->edge.target == &parent->edge));
	ASSERT(!model->edge.target ||
	       rt_edge_node(model->edge.target)->tree == tree->id);
	if (!make_room(tree) ||
	    ((!block || block->size - sizeof(*block) - block->used < size) &&
	     !add_block(tree, size)))
		return NULL;
	block = tree->block;
	node = rt_block_node(block, block->used);
	*node = *model;
	node->number = tree->node_count;
	node->tree = tree->id;
	node->live.parent = parent ? parent->number : RAW_NO_PARENT;
	node->root = node->live.kind == RAW_ROOT ? node
		     : parent			 ? parent->root
						 : NULL;
	if (model->edge.target)
		node->live.target = rt_edge_node(model->edge.target)->number;
	else
		node->edge.target = &node->edge;
	empty_slots(node);

	store_relaxed(&tree->node_count, tree->node_count + 1);
	store_relaxed(&tree->counter_count,
		      tree->counter_count + node->live.counters);
	store_release(&block->used, block->used + size);
	insert(tree->index, &node->edge);
	return node;
}

/*
 * The next block, with how much of this one is in use. In this order, a reader
 * that goes on to the next block has seen all of this one.
 */
static struct raw_live_block *read_block(struct raw_live_block *block,
					 size_t *used)
{
	struct raw_live_block *next = load_acquire(&block->next_in_memory);

	*used = load_acquire(&block->used);
	return next;
}

bool rt_tree_sum(const struct rt_tree *tree, struct raw_live_scan *scan)
{
	struct raw_live_block *block = load_acquire(&tree->first_block);
	struct raw_live_block *next;
	struct raw_error error;
	size_t used;

	if (!raw_sum_reserve(scan->sum, load_relaxed(&tree->node_count),
			     load_relaxed(&tree->counter_count) / 4))
		return false;
	for (scan->count = 0; block; block = next) {
		next = read_block(block, &used);
		if (raw_live_scan(scan, block, used, &error))
			return false;
	}
	return true;
}

static void change_key(struct rt_node *node, enum rt_key_change change)
{
	const bool is_retired = load_relaxed(&node->edge.key) & RT_KEY_RETIRED;
	const uint16_t flags = load_relaxed(&node->live.flags);

	if (change == RT_WAKE && is_asleep(node))
		__atomic_fetch_and(&node->edge.key, ~RT_KEY_RETIRED,
				   __ATOMIC_RELEASE);
	if (change == RT_SLEEP && !is_retired)
		store_relaxed(&node->live.flags,
			      (uint16_t)(flags | RAW_LIVE_ASLEEP));
	if (change != RT_SLEEP && is_asleep(node))
		store_relaxed(&node->live.flags,
			      (uint16_t)(flags & ~RAW_LIVE_ASLEEP));
	if (change != RT_WAKE)
		__atomic_fetch_or(&node->edge.key, RT_KEY_RETIRED,
				  __ATOMIC_RELEASE);
}

void rt_tree_change_keys(struct rt_tree *tree, enum rt_key_change change,
			 bool (*applies)(const struct rt_node *node,
					 const void *context),
			 const void *context)
{
	struct raw_live_block *block = load_acquire(&tree->first_block);
	struct raw_live_block *next;
	size_t used;

	for (; block; block = next) {
		next = read_block(block, &used);
		for (size_t at = 0; at < used;) {
			struct rt_node *node = rt_block_node(block, at);

			if (applies(node, context))
				change_key(node, change);
			at += rt_node_size(node);
		}
	}
	fetch_add(&tree->key_changes, 1);
}

uint32_t rt_block_copy_blank(struct raw_live_block *to,
			     struct raw_live_block *from)
{
	uint32_t count = 0;

	*to = *from;
	for (size_t at = 0; at < from->used; count++) {
		struct rt_node *node = rt_block_node(from, at);
		struct rt_node *copy = rt_block_node(to, at);
		struct rt_edge **slots;

		memcpy(copy, node, RAW_LIVE_NODE_SIZE);
		slots = rt_node_slots(copy);
		for (uint32_t i = 0; i < node->live.callsites; i++)
			slots[i] = rt_empty_slot(node);
		at += rt_node_size(node);
	}
	return count;
}

void rt_tree_restart(struct rt_tree *tree, struct raw_live_block *block,
		     uint32_t nodes_before)
{
	uint32_t left = tree->node_count - nodes_before;
	size_t at = 0;

	if (!block)
		return;
	while (left) {
		struct rt_node *node = rt_block_node(block, at);

		if (at == block->used) {
			block = block->next_in_memory;
			at = 0;
			continue;
		}
		memset(rt_node_counters(node), 0,
		       node->live.counters * sizeof(uint64_t));
		empty_slots(node);
		at += rt_node_size(node);
		left--;
	}
	if (rt_node_arena.back)
		memset(rt_block_node(block, at), 0,
		       block->size - sizeof(*block) - at);
	block->used = at;
	block->next = 0;
	block->next_in_memory = NULL;
	tree->block = block;
}
