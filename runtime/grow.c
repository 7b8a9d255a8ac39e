#include "runtime/grow.h"

#include <sys/mman.h>

#include "runtime/detect.h"
#include "runtime/roots.h"
#include "runtime/settings.h"

/* Anchors that are no address. A call from nowhere has anchor 0. */
#define ALL_ROOTS 1
#define ALL_FLAT 2

/* Added to a flat node's slot, for calls from contexts of the same function. */
#define FOR_CONTEXTS 1

/* A node's share of the index and of the indexes that it has outgrown. */
#define INDEX_COST 48

/* How deep a stack from another thread can be and keep its context. */
#define ADOPTED_DEPTH 64

#define HEADROOM_STEP ((uint64_t)1 << 20)
#define HEADROOM_BASE ((uint64_t)8 << 20)

static uint64_t charged;
static bool starved; /* of address space, before the budget ran out */

/* A place for a new edge. */
struct site {
	struct ctxprof_node *parent;
	uintptr_t anchor;
	uint32_t callsite;
	bool known; /* the callsite is */
	bool spilled;
};

/*
 * Under `ulimit -v` or strict accounting, stop while there is still room for
 * flat nodes, for a dump and for the program itself.
 */
static void check_headroom(uint64_t used)
{
	size_t size = 3 * used + HEADROOM_BASE;
	void *room = ctxprof_map(NULL, size);

	if (room)
		munmap(room, size);
	else
		store_relaxed(&starved, true);
}

/*
 * Contexts may take seven eighths of the budget. The rest is for links, which
 * say where the calls that got no context were made.
 */
static bool charge(struct ctxprof_tree *tree, uint32_t counters,
		   uint32_t callsites, bool is_link)
{
	uint64_t size =
		ctxprof_live_node_size(counters, callsites) + INDEX_COST;
	uint64_t limit = ctxprof_settings.memory;
	uint64_t used = load_relaxed(&charged);

	if (used + size > (is_link ? limit : limit / 8 * 7) ||
	    load_relaxed(&starved))
		return false;
	used = fetch_add(&charged, size);
	if (used % HEADROOM_STEP + size >= HEADROOM_STEP)
		check_headroom(used + size);
	tree->charged += size;
	return true;
}

void ctxprof_grow_after_fork(const struct ctxprof_tree *tree)
{
	charged = tree ? tree->charged : 0;
}

static struct ctxprof_callee callee_of(const struct ctxprof_node *node)
{
	return (struct ctxprof_callee){ ctxprof_node_key(node), node->live.guid,
					node->live.module, node->live.counters,
					node->live.callsites };
}

static struct ctxprof_node model_of(const struct site *site, uint16_t kind,
				    const struct ctxprof_callee *callee)
{
	return (struct ctxprof_node){
		.live = { .guid = callee->guid,
			  .module = callee->module,
			  .counters = callee->counters,
			  .callsites = callee->callsites,
			  .callsite = site->callsite,
			  .kind = kind },
		.parent = site->parent,
		.edge = { .key = callee->key, .anchor = site->anchor },
	};
}

/* The function's one root or flat node, which the budget does not limit. */
static struct ctxprof_node *own_node(struct ctxprof_tree *tree, uint16_t kind,
				     const struct ctxprof_callee *callee)
{
	const struct site site = { .anchor = kind == CTXPROF_RAW_ROOT
						     ? ALL_ROOTS
						     : ALL_FLAT };
	struct ctxprof_edge *edge =
		ctxprof_tree_find(tree, site.anchor, callee->key);
	struct ctxprof_node model;

	if (edge)
		return ctxprof_edge_node(edge);
	model = model_of(&site, kind, callee);
	return ctxprof_tree_add(tree, &model);
}

static struct site callsite_of(struct ctxprof_node *node, uint32_t callsite)
{
	return (struct site){ node,
			      (uintptr_t)&ctxprof_node_slots(node)[callsite],
			      callsite, true, false };
}

/* Move a site in a context to the same callsite of its function's flat node. */
static bool spill(struct ctxprof_tree *tree, struct site *site)
{
	struct ctxprof_callee caller = callee_of(site->parent);
	struct ctxprof_node *flat = own_node(tree, CTXPROF_RAW_FLAT, &caller);

	if (!flat)
		return false;
	*site = callsite_of(flat, site->callsite);
	site->anchor += FOR_CONTEXTS;
	site->spilled = true;
	return true;
}

static uint16_t link_kind(const struct site *site,
			  const struct ctxprof_node *target)
{
	if (!site->known)
		return CTXPROF_LIVE_ENTRY;
	if (!target->root)
		return CTXPROF_RAW_LINK_FLAT;
	return target->root == site->parent->root ? CTXPROF_RAW_LINK_ANCESTOR
						  : CTXPROF_RAW_LINK_ROOT;
}

/* Link to `target` or, if that is NULL, to the callee's flat node. */
static struct ctxprof_node *add_link(struct ctxprof_tree *tree,
				     struct site site,
				     const struct ctxprof_callee *callee,
				     struct ctxprof_node *target)
{
	bool in_context = site.parent && site.parent->root;
	struct ctxprof_node model;

	if (site.known && in_context && !charge(tree, 1, 0, true)) {
		struct ctxprof_edge *edge;

		if (!spill(tree, &site))
			return NULL;
		if ((edge = ctxprof_tree_find(tree, site.anchor, callee->key)))
			return ctxprof_edge_node(edge);
		if (target && target != target->root)
			target = NULL;
	}
	if (!target && !(target = own_node(tree, CTXPROF_RAW_FLAT, callee)))
		return NULL;

	model = model_of(&site, link_kind(&site, target), callee);
	model.live.counters = 1;
	model.live.callsites = 0;
	model.live.spilled = !target->root && (in_context || site.spilled);
	model.edge.target = &target->edge;
	if (target == target->root || (!target->root && ctxprof_detecting()))
		model.edge.key |= CTXPROF_KEY_WATCHED;
	return ctxprof_tree_add(tree, &model);
}

/* The ancestor that a recursive call folds into, if it is deep enough. */
static struct ctxprof_node *ancestor(struct ctxprof_node *node, uint64_t key)
{
	struct ctxprof_node *nearest = NULL;
	uint64_t levels = 0;

	if (ctxprof_settings.recursion == CTXPROF_UNLIMITED)
		return NULL;
	for (; node; node = node->parent) {
		if (ctxprof_node_key(node) != key)
			continue;
		nearest = nearest ?: node;
		if (levels++ == ctxprof_settings.recursion)
			return nearest;
	}
	return NULL;
}

static struct ctxprof_node *add_edge(struct ctxprof_tree *tree,
				     struct site site,
				     const struct ctxprof_callee *callee,
				     bool is_root)
{
	struct ctxprof_edge *edge =
		ctxprof_tree_find(tree, site.anchor, callee->key);
	struct ctxprof_node *root = site.parent ? site.parent->root : NULL;
	struct ctxprof_node *node, model;

	if (edge)
		return ctxprof_edge_node(edge);
	if (is_root || (root && ctxprof_node_key(root) == callee->key)) {
		node = own_node(tree, CTXPROF_RAW_ROOT, callee);
		return node ? add_link(tree, site, callee, node) : NULL;
	}
	if (!root)
		return add_link(tree, site, callee, NULL);
	if (site.known && (node = ancestor(site.parent, callee->key)))
		return add_link(tree, site, callee, node);
	if (!charge(tree, callee->counters, callee->callsites, false))
		return add_link(tree, site, callee, NULL);

	model = model_of(&site,
			 site.known ? CTXPROF_RAW_CALL : CTXPROF_RAW_UNHANDLED,
			 callee);
	return ctxprof_tree_add(tree, &model)
		       ?: add_link(tree, site, callee, NULL);
}

/* Like a link, a size moves to its function's flat node past the budget. */
static struct ctxprof_node *add_size(struct ctxprof_tree *tree,
				     struct site site,
				     const struct ctxprof_call *call)
{
	struct ctxprof_edge *edge;
	struct ctxprof_node model;

	if (!site.known)
		return NULL;
	edge = ctxprof_tree_find(tree, site.anchor, call->callee.key);
	if (edge)
		return ctxprof_edge_node(edge);
	if (site.parent->root && !charge(tree, 1, 0, true))
		return spill(tree, &site) ? add_size(tree, site, call) : NULL;
	model = model_of(&site, CTXPROF_RAW_SIZE, &call->callee);
	model.live.target = call->size_site;
	return ctxprof_tree_add(tree, &model);
}

/* This tree's node for a path in another: a coroutine has changed threads. */
static __attribute__((noinline)) struct ctxprof_node *
adopt(struct ctxprof_tree *tree, const struct ctxprof_node *foreign)
{
	const struct ctxprof_node *path[ADOPTED_DEPTH];
	struct ctxprof_callee callee;
	struct ctxprof_node *node;
	size_t depth = 0;

	for (; foreign->parent; foreign = foreign->parent) {
		if (depth == ADOPTED_DEPTH)
			return NULL;
		path[depth++] = foreign;
	}
	callee = callee_of(foreign);
	node = own_node(tree, foreign->live.kind, &callee);
	while (node && depth--) {
		struct site site = { node, (uintptr_t)node, 0, false, false };

		if (path[depth]->live.kind == CTXPROF_RAW_CALL)
			site = callsite_of(node, path[depth]->live.callsite);
		callee = callee_of(path[depth]);
		node = add_edge(tree, site, &callee, false);
		node = node ? ctxprof_edge_node(node->edge.target) : NULL;
	}
	return node;
}

static struct site locate(struct ctxprof_tree *tree,
			  struct ctxprof_origin origin)
{
	const struct site nowhere = { 0 };
	struct ctxprof_node *owner;
	struct ctxprof_edge *held;
	struct site site;

	if (!origin.slot) {
		site = (struct site){ origin.root, (uintptr_t)origin.root, 0,
				      false, false };
		return origin.root && origin.root->tree == tree->id ? site
								    : nowhere;
	}
	held = load_acquire(origin.slot);
	owner = ctxprof_slot_owner(held);
	if ((void *)held == &owner->edge.target)
		site = callsite_of(
			owner,
			(uint32_t)(origin.slot - ctxprof_node_slots(owner)));
	else
		site = callsite_of(owner,
				   ctxprof_edge_node(held)->live.callsite);

	/* The slot of a context may hold an edge that was spilled. */
	if (site.anchor != (uintptr_t)origin.slot && !spill(tree, &site))
		return nowhere;
	if (site.parent->tree == tree->id)
		return site;
	owner = adopt(tree, owner);
	return owner ? callsite_of(owner, site.callsite) : nowhere;
}

struct ctxprof_edge *ctxprof_grow(struct ctxprof_tree *tree,
				  struct ctxprof_origin origin,
				  const struct ctxprof_call *call)
{
	uint64_t epoch = ctxprof_roots_epoch();
	struct site site = locate(tree, origin);
	struct ctxprof_node *node =
		call->is_size ? add_size(tree, site, call)
			      : add_edge(tree, site, &call->callee,
					 ctxprof_roots_has(call, !site.parent));

	if (!node)
		return NULL;
	/* The roots have changed, perhaps too late for it to be retired. */
	if (ctxprof_roots_changed_since(epoch))
		__atomic_fetch_or(&node->edge.key, CTXPROF_KEY_RETIRED,
				  __ATOMIC_RELAXED);
	if (site.known &&
	    ctxprof_slot_owner(load_relaxed(origin.slot))->tree == tree->id)
		store_release(origin.slot, &node->edge);
	return &node->edge;
}
