/*
 * The one in-memory model: every reader fills it and every writer consumes it.
 *
 * A profile is a forest of nodes over one vector of counts, its cells. A node
 * is either a context, which owns a cell for each counter of its function, or
 * a tally: a leaf below a context with a single cell. Links, value profiles and
 * MC/DC bitmaps are all tallies, so one rule merges everything: nodes with the
 * same parent, kind, site and target add their cells.
 *
 * An ordinary profile has a flat context for each function, and its tallies.
 */
#ifndef STORE_MODEL_PROFILE_H
#define STORE_MODEL_PROFILE_H

#include "store/model/count.h"
#include "store/model/metadata.h"
#include "store/model/names.h"
#include "store/model/series.h"

#include <stdatomic.h>

/* Stores keep these numbers, and siblings sort by them. */
enum node_kind {
	/* Contexts. The target is a position in `functions`. */
	NODE_ROOT,	/* no parent */
	NODE_FLAT,	/* no parent; its children are tallies */
	NODE_UNHANDLED, /* below a root, from no known callsite */
	NODE_CALL,	/* from callsite `site` of its parent */

	/* Calls from `site` to the GUID `target`, whose counters are in... */
	NODE_LINK_ANCESTOR,
	NODE_LINK_ROOT,
	NODE_LINK_FLAT,

	/* How often value site `site` saw `target`, which is... */
	NODE_VALUE_CALL,   /* a callee's GUID */
	NODE_VALUE_SIZE,   /* a size in bytes */
	NODE_VALUE_VTABLE, /* a vtable's GUID */

	NODE_BIT,	     /* bit `target` of the MC/DC bitmap is set */
	NODE_ROOT_ENTRIES,   /* all entries of a sampled root */
	NODE_INDIRECT_CALLS, /* all from value site `site`, whatever they
				reached */
	NODE_KINDS
};

struct node {
	uint64_t target; /* 0 where the kind has none */
	uint32_t parent; /* an earlier node, or NO_INDEX */
	uint32_t site;	 /* 0 where the kind has none */
	uint32_t kind;
	uint32_t cell; /* its first; assigned when the node is added */
};

/* LLVM can mark a function instead of counting it; its cells are then zero. */
enum mark {
	MARK_NONE,
	MARK_WARM,
	MARK_HOT,
};

#define VALUE_KINDS 3

/* One shape of a function. Counters of different shapes are never added. */
struct function {
	/* Its identity. */
	uint64_t guid;
	uint64_t shape;	   /* contextual: its module; ordinary: its hash */
	uint32_t counters; /* at least 1 */
	uint32_t mark;

	/* Merging keeps the greatest of each. */
	uint32_t value_sites[VALUE_KINDS]; /* call, size, vtable */
	uint32_t bitmap_bytes;

	/* A contextual function's structural hash, if a table gave it. */
	bool hashed;
	uint64_t hash;
};

/* A module's function table or source map, as ctxprof-cc left it. Shared. */
struct function_table {
	atomic_size_t references;
	uint64_t module; /* the first 8 bytes of its build id, little-endian */
	bool is_source_map;
	size_t size;
	uint8_t data[];
};

/*
 * Profiles with the same nonzero key have the same names, functions and first
 * `nodes` nodes, as the runs of one program do. A sum works out where those
 * belong only once.
 */
struct profile_layout {
	uint64_t key;
	size_t nodes;
};

/* Whether a later reading of its file may hold the same counts and more. */
enum profile_form {
	PROFILE_FINAL,
	PROFILE_POOL, /* more runs may be added, under a new id */
	PROFILE_LIVE, /* its process may go on, under the same id */
};

/* An input that a roll-up's window holds. */
struct member {
	struct id id;
	uint32_t profiles;
};

/* A zeroed profile is empty. */
struct profile {
	struct id id;
	struct series series;
	struct stats stats;
	enum profile_form form;

	/* If not 0, roll-ups keep it apart from the rest of its window. */
	uint32_t portion;

	/* Set in a roll-up, whose series has an origin. */
	struct window window;
	uint64_t revision;	      /* of the window's last change */
	ARRAY(struct member) members; /* those that its origin remembers */
	struct buffer notice; /* in place of counts: see store/db/notices.h */

	ARRAY(struct function) functions;
	ARRAY(struct node) nodes;
	ARRAY(uint64_t) cells; /* in the order of the nodes */
	struct names names;
	ARRAY(struct function_table *) tables;
	struct metadata *metadata;

	struct profile_layout layout; /* a reader's to set; merging clears it */
	struct merge_memo *memo;      /* private to merge.c */

	/* By node, or NULL: see profile_sort and profile_sum_subtrees. */
	uint32_t *ends;
	uint64_t *weights;

	bool without_cells; /* it only numbers functions and nodes */
	struct hash_index function_index, node_index;
};

void profile_release(struct profile *profile);

/* Make it empty, and keep its memory for the next use. */
void profile_clear(struct profile *profile);

/* Drop the nodes from position `count` on, with their cells. */
void profile_truncate(struct profile *profile, size_t count);

/* A hash of its series, window and portion: equal for those that add up. */
uint64_t profile_place(const struct profile *profile);

/* The sum of counter 0 over its contexts. */
uint64_t profile_entries(const struct profile *profile);

/* Roughly the bytes that it holds. */
size_t profile_memory(const struct profile *profile);

/*
 * Find a function or node, adding it if it is new; a new node's cells are zero.
 * They return its position, or NO_INDEX when memory is out.
 *
 * A reader in a hurry may instead append to the three arrays itself, repeats
 * included: merging and sorting add those up.
 */
uint32_t profile_intern_function(struct profile *profile,
				 const struct function *function);
uint32_t profile_intern_node(struct profile *profile, const struct node *node);

/* Add a node that the caller knows to be new, without a search. */
uint32_t profile_append_node(struct profile *profile, const struct node *node);

/* Intern a node and add `counts` to its cells. */
uint32_t profile_count(struct profile *profile, const struct node *node,
		       const uint64_t *counts);

/* Takes a reference unless it has that module's. False when memory is out. */
bool profile_add_table(struct profile *profile, struct function_table *table);

/* Holds one reference, and `size` bytes for the caller to fill. */
struct function_table *table_new(uint64_t module, size_t size);
struct function_table *table_of_source_map(uint64_t module, struct bytes map);
void table_unref(struct function_table *table);

/*
 * Add `weight` times the counts of `from`, and its stats, names, tables and
 * metadata; the id, series and window of `profile` stay. Fails only when memory
 * is out, and then `profile` is fit only to be released.
 */
enum ctxprof_status profile_merge(struct profile *profile,
				  const struct profile *from, uint64_t weight,
				  struct ctxprof_error *err);

/* Drop what merging has noted about positions, because they change. */
void profile_drop_memo(struct profile *profile);

/*
 * As profile_merge into an empty profile, but it keeps repeats, and leaves the
 * cells to the caller.
 */
enum ctxprof_status profile_adopt(struct profile *to,
				  const struct profile *from, uint64_t weight,
				  struct ctxprof_error *err);

/*
 * Put a profile in its canonical order, adding up repeats; a caller may first
 * have changed any function, or any node's kind, site, target or parent.
 * Functions go by GUID, shape, counters and mark; nodes in preorder, siblings
 * by kind, site and target. Until a node is added, node `n` and its
 * descendants are then the positions from `n` to just before `ends[n]`.
 */
enum ctxprof_status profile_sort(struct profile *profile,
				 struct ctxprof_error *err);

/* In a sorted profile. NO_INDEX has the nodes without a parent. */
#define each_child(child, profile, node)                             \
	for (uint32_t child = (node) + 1;                            \
	     (child) < ((node) == NO_INDEX ? (profile)->nodes.count  \
					   : (profile)->ends[node]); \
	     (child) = (profile)->ends[child])

/*
 * Fill the zeroed `weights`: for a context, the sum of its counters and of
 * those of all contexts below it; 0 for a tally. Sorting keeps a profile's own.
 */
void profile_sum_subtrees(const struct profile *profile, uint64_t *weights);

static inline bool function_same(const struct function *a,
				 const struct function *b)
{
	return a->guid == b->guid && a->shape == b->shape &&
	       a->counters == b->counters && a->mark == b->mark;
}

static inline uint64_t function_key(const struct function *function)
{
	return hash_mix(function->guid + function->counters, function->shape);
}

/* Take over what `from` knows beyond their common identity. */
static inline void function_widen(struct function *function,
				  const struct function *from)
{
	for (int kind = 0; kind < VALUE_KINDS; kind++)
		if (from->value_sites[kind] > function->value_sites[kind])
			function->value_sites[kind] = from->value_sites[kind];
	if (from->bitmap_bytes > function->bitmap_bytes)
		function->bitmap_bytes = from->bitmap_bytes;
	if (from->hashed) {
		function->hashed = true;
		function->hash = from->hash;
	}
}

/* As profile_append_node, given its width and its counts or NULL. */
static inline uint32_t profile_append(struct profile *profile,
				      const struct node *node,
				      const uint64_t *counts, uint32_t width)
{
	const size_t first = profile->cells.count;
	const struct node added = { node->target, node->parent, node->site,
				    node->kind, (uint32_t)first };

	if (first + width >= NO_INDEX ||
	    !array_reserve(&profile->cells, width) ||
	    !array_push(&profile->nodes, added))
		return NO_INDEX;
	if (counts)
		memcpy(profile->cells.items + first, counts,
		       width * sizeof(*counts));
	else
		memset(profile->cells.items + first, 0,
		       width * sizeof(*counts));
	profile->cells.count += width;
	return (uint32_t)profile->nodes.count - 1;
}

/*
 * Interning with a guess at the position. Profiles of one program list most
 * things in the same order, so the place after the last match is a good one.
 */
static inline uint32_t
profile_intern_function_at(struct profile *profile,
			   const struct function *function, uint32_t guess)
{
	if (guess >= profile->functions.count ||
	    !function_same(&profile->functions.items[guess], function))
		return profile_intern_function(profile, function);
	function_widen(&profile->functions.items[guess], function);
	return guess;
}

/* For a node of another profile, given its parent and target in this one. */
static inline uint32_t profile_intern_like(struct profile *profile,
					   const struct node *node,
					   uint32_t parent, uint64_t target,
					   uint32_t guess)
{
	if (guess < profile->nodes.count) {
		const struct node *there = &profile->nodes.items[guess];

		if (there->target == target && there->parent == parent &&
		    there->site == node->site && there->kind == node->kind)
			return guess;
	}
	return profile_intern_node(
		profile,
		&(struct node){ target, parent, node->site, node->kind, 0 });
}

static inline bool profile_is_rollup(const struct profile *profile)
{
	return id_is_set(&profile->series.origin);
}

/* An ordinary profile without functions, traces or a memory profile. */
static inline bool profile_is_blank(const struct profile *profile)
{
	return !(profile->series.kind & KIND_CONTEXTUAL) &&
	       !profile->functions.count &&
	       !metadata_count(profile->metadata, METADATA_TRACE) &&
	       !metadata_has_memprof(profile->metadata);
}

static inline struct window profile_window(const struct profile *profile)
{
	return profile_is_rollup(profile) ? profile->window
					  : hour_of(profile->stats.last);
}

static inline bool node_is_context(const struct node *node)
{
	return node->kind <= NODE_CALL;
}

/* Whether it is a call or a link, so that its `site` is a callsite. */
static inline bool node_is_call(const struct node *node)
{
	return node->kind >= NODE_CALL && node->kind <= NODE_LINK_FLAT;
}

/* Whether it is a tally of calls, so that its target is a function's GUID. */
static inline bool node_is_edge(const struct node *node)
{
	return node->kind >= NODE_LINK_ANCESTOR &&
	       node->kind <= NODE_VALUE_CALL;
}

static inline struct function *node_function(const struct profile *profile,
					     const struct node *context)
{
	return &profile->functions.items[context->target];
}

static inline uint64_t *node_cells(const struct profile *profile,
				   const struct node *node)
{
	return &profile->cells.items[node->cell];
}

static inline uint32_t node_width(const struct profile *profile,
				  const struct node *node)
{
	return node_is_context(node) ? node_function(profile, node)->counters
				     : 1;
}

/* The GUID of a context's function, or a tally's target. */
static inline uint64_t node_guid(const struct profile *profile,
				 const struct node *node)
{
	return node_is_context(node) ? node_function(profile, node)->guid
				     : node->target;
}

/* Gives the structural hash, or returns false where it is unknown. */
static inline bool function_hash(const struct function *function, uint32_t kind,
				 uint64_t *hash)
{
	const bool contextual = kind & KIND_CONTEXTUAL;

	*hash = contextual ? function->hash : function->shape;
	return !contextual || function->hashed;
}

#endif
