/*
 * One thread's nodes. Only their thread adds to them, so counters need no
 * atomics; a dump reads them from any thread. A tree outlives its thread and
 * passes to a later one.
 *
 *	 a context                        the context of its callee
 *	+-----------------+ <-----.      +-----------------+
 *	| live, number    |        '-----|-parent          |
 *	| parent, root    |        .---> | edge.key        |
 *	| edge.key        |       |  .-> | edge.target ----|--. itself, or in a
 *	| edge.target     | <-.   |  '---|-----------------|--' link another
 * node | edge.anchor     |   |   |  .---|-edge.anchor     | | edge.count      |
 *   |   |  |   | edge.count      | | more counters   |   |   |  |   | ...
 *       | | slot 0, empty --|---'   |  | | slot 1 ---------|-------'  |
 *	+-----------------+ <--------'
 *
 * A slot caches the edge that was last taken from its callsite. The tree's
 * index holds all edges, by anchor and key.
 */
#ifndef RUNTIME_TREE_H
#define RUNTIME_TREE_H

#include <sys/types.h>

#include "runtime/arena.h"
#include "runtime/os.h"
#include "runtime/raw/live.h"

/*
 * A key says where an edge leads. Its low bits are an address that stands for
 * one copy of a function, or TWIN_SIZES_KEY. Either flag makes
 * the callee's comparison fail: a watched edge must be seen by rt_enter(), and
 * a retired one is to be replaced.
 *
 *	63       62       61 ... 48                   47 ... 0
 *	watched  retired  clang 19: a hash of shape   address
 */
#define RT_KEY_WATCHED (UINT64_C(1) << 63)
#define RT_KEY_RETIRED (UINT64_C(1) << 62)
#define RT_KEY_ADDRESS ((UINT64_C(1) << 48) - 1)

/*
 * An anchor says where an edge leads from. It is the address of a slot; that of
 * a root, for a call under it from no known callsite; or one of these lists,
 * which a tree has for each weight.
 */
enum rt_list {
	RT_ENTRIES, /* links for calls from no known callsite and no root */
	RT_ROOTS,
	RT_FLAT,    /* contexts outside any root */
	RT_SPILLED, /* flat contexts for calls that were past the budget */
	RT_SAMPLES, /* one node that counts the draws won */
};

struct rt_anchor {
	uintptr_t bits;
};

static inline struct rt_anchor rt_anchor_at(const void *address)
{
	return (struct rt_anchor){ (uintptr_t)address };
}

static inline struct rt_anchor rt_anchor_in(enum rt_list list, uint32_t weight)
{
	return (struct rt_anchor){ ~((uintptr_t)list << 32 | weight) };
}

/*
 * One way into a function. It has the place and size of the header that clang
 * skips, then counter 0. A context is its own target; a link is an edge whose
 * target is another node, so that the hooks treat both alike.
 */
struct __attribute__((may_alias)) rt_edge {
	uint64_t key;
	struct rt_edge *target;
	struct rt_anchor anchor;
	uint64_t count;
};

/* Followed by the other counters, then the slots. */
struct rt_node {
	struct raw_live_node live;
	uint32_t number;
	uint32_t tree;
	struct rt_node *parent;
	struct rt_node *root; /* NULL in flat code */
	struct rt_edge edge;
};

struct rt_index {
	uint32_t shift;
	uint32_t mask;
	size_t count;
	struct rt_edge *cells[];
};

/* See activation.h. */
struct rt_activation {
	struct rt_node *root; /* NULL if calls from here are under no root */
	uintptr_t frame;
	const struct rt_local *local;
	uint32_t outer_weight; /* the thread's, until this began */
};

#define RT_ACTIVATIONS 16

struct rt_tree {
	struct rt_index *index;
	uint64_t lease; /* new each time that a thread takes the tree */
	uint32_t id;

	struct rt_peer *peers; /* see peers.c */
	uint32_t peer_count;
	uint32_t peer_capacity;
	uint32_t last_peer;
	size_t depth; /* may pass RT_ACTIVATIONS */
	struct rt_activation activations[RT_ACTIVATIONS];

	struct raw_live_block *first_block, *block;
	uint32_t node_count;
	uint64_t counter_count;
	uint64_t charged;	/* to the budget */
	struct rt_watch *watch; /* see detect.c */

	uint64_t key_changes;
	struct rt_blank *blank;			 /* see blank.c */
	void (*on_borrow)(struct rt_tree *tree); /* if set; see fork.c */

	struct rt_tree *next;
	uint64_t holder; /* see thread.c */
};

/* Where the nodes of all trees come from. */
extern struct rt_arena rt_node_arena;

static inline struct rt_node *rt_edge_node(struct rt_edge *edge)
{
	return (struct rt_node *)((uintptr_t)edge -
				  offsetof(struct rt_node, edge));
}

static inline uint64_t rt_node_key(const struct rt_node *node)
{
	return load_relaxed(&node->edge.key) &
	       ~(RT_KEY_WATCHED | RT_KEY_RETIRED);
}

static inline struct rt_node *rt_block_node(struct raw_live_block *block,
					    size_t at)
{
	return (struct rt_node *)((char *)(block + 1) + at);
}

static inline size_t rt_node_size(const struct rt_node *node)
{
	return raw_live_node_size(node->live.counters, node->live.callsites);
}

static inline uint64_t *rt_node_counters(struct rt_node *node)
{
	return (uint64_t *)((char *)node + RAW_LIVE_NODE_SIZE);
}

static inline struct rt_edge **rt_node_slots(struct rt_node *node)
{
	return (struct rt_edge **)((char *)node + RAW_LIVE_NODE_SIZE) +
	       node->live.counters;
}

/* How many calls each count of a context stands for. */
static inline uint32_t rt_node_weight(const struct rt_node *context)
{
	return raw_live_weight(&(context->root ?: context)->live);
}

static inline bool rt_is_spilled(const struct rt_node *node)
{
	return node->live.flags & RAW_LIVE_SPILLED;
}

/* An empty slot holds this, whose first word no key equals. */
static inline struct rt_edge *rt_empty_slot(struct rt_node *owner)
{
	return (struct rt_edge *)&owner->edge.target;
}

/* What the slots hold in memory that counts nothing. It has no target. */
extern struct rt_edge rt_no_edge;

/* The context that a slot's contents lead from; NULL for rt_no_edge. */
static inline struct rt_node *rt_slot_owner(struct rt_edge *held)
{
	struct rt_edge *own =
		(struct rt_edge *)((uintptr_t)held -
				   offsetof(struct rt_edge, target));

	if (load_relaxed(&held->key) == (uintptr_t)own)
		return rt_edge_node(own);
	return held->target ? rt_edge_node(held)->parent : NULL;
}

static inline uint32_t rt_index_cell(const struct rt_index *index,
				     struct rt_anchor anchor, uint64_t key)
{
	return (uint32_t)((anchor.bits * 0x9e3779b97f4a7c15 +
			   key * 0xd6e8feb86659fd93) >>
			  index->shift);
}

/* Safe even if a signal handler adds edges meanwhile: old indexes stay. */
static inline struct rt_edge *
rt_tree_find(const struct rt_tree *tree, struct rt_anchor anchor, uint64_t key)
{
	const struct rt_index *index = load_relaxed(&tree->index);
	uint32_t cell = rt_index_cell(index, anchor, key);
	struct rt_edge *edge;

	while ((edge = load_relaxed(&index->cells[cell])) &&
	       (edge->anchor.bits != anchor.bits ||
		(load_relaxed(&edge->key) & ~RT_KEY_WATCHED) != key))
		cell = (cell + 1) & index->mask;
	return edge;
}

/* An empty index of 2 to the `bits` cells, or NULL. */
struct rt_index *rt_index_new(uint32_t bits);

/* A tree with no nodes and no thread, or NULL. */
struct rt_tree *rt_tree_new(void);

/*
 * These two need the tree borrowed (see thread.h), and fail only for lack of
 * memory. The first indexes an edge that is part of no node. The second makes a
 * node like `model`: of it, the function, kind, callsite, parent, key, anchor
 * and, for a link, the target are used.
 */
bool rt_tree_index(struct rt_tree *tree, struct rt_edge *edge);
struct rt_node *rt_tree_add(struct rt_tree *tree, const struct rt_node *model);

enum rt_key_change {
	RT_RETIRE,
	RT_SLEEP, /* retire it, but keep it in the index */
	RT_WAKE,
};

/* These two may be called from any thread. */
bool rt_tree_sum(const struct rt_tree *tree, struct raw_live_scan *scan);
void rt_tree_change_keys(struct rt_tree *tree, enum rt_key_change change,
			 bool (*applies)(const struct rt_node *node,
					 const void *context),
			 const void *context);

/*
 * In the child of a fork, from `block` on: zero the counters and, since a copy
 * of a live file may be later than the fork, forget whatever the parent added
 * after it.
 */
void rt_tree_restart(struct rt_tree *tree, struct raw_live_block *block,
		     uint32_t nodes_before);

/*
 * Write into zeros what a block would hold once restarted, and return its
 * number of nodes.
 */
uint32_t rt_block_copy_blank(struct raw_live_block *to,
			     struct raw_live_block *from);

#endif
