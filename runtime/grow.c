#include "runtime/grow.h"

#include "base/assert.h"
#include "runtime/detect.h"
#include "runtime/roots.h"
#include "runtime/settings.h"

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
	struct rt_node *parent;
	struct rt_anchor anchor;
	uint32_t weight;
	uint32_t callsite;
	bool known; /* the callsite is */
};

/*
 * Under `ulimit -v` or strict accounting, stop while there is still room for
 * flat nodes, for a dump and for the program itself.
 */
static void check_headroom(uint64_t used)
{
	if (!rt_has_room(3 * used + HEADROOM_BASE))
		store_relaxed(&starved, true);
}

/*
 * Contexts may take seven eighths of the budget. The rest is for links, which
 * say where the calls that got no context were made.
 */
static bool charge(struct rt_tree *tree, uint32_t counters, uint32_t callsites,
		   bool is_link)
{
	uint64_t size = raw_live_node_size(counters, callsites) + INDEX_COST;
	uint64_t limit = rt_settings.memory;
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

void rt_grow_after_fork(const struct rt_tree *tree)
{
	charged = tree ? tree->charged : 0;
}

static struct rt_callee callee_of(const struct rt_node *node)
{
	return (struct rt_callee){ rt_node_key(node),	 node->live.guid,
				   node->live.module,	 node->live.counters,
				   node->live.callsites, node->live.target };
}

static struct rt_node model_of(const struct site *site, uint16_t kind,
			       const struct rt_callee *callee)
{
	return (struct rt_node){
		.live = { .guid = callee->guid,
			  .module = callee->module,
			  .counters = callee->counters,
			  .callsites = callee->callsites,
			  .target = callee->indirect_sites,
			  .callsite = site->parent ? site->callsite
						   : site->weight - 1,
			  .kind = kind },
		.parent = site->parent,
		.edge = { .key = callee->key, .anchor = site->anchor },
	};
}

static struct site list_of(enum rt_list list, uint32_t weight)
{
	return (struct site){ .anchor = rt_anchor_in(list, weight),
			      .weight = weight };
}

static struct site callsite_of(struct rt_node *context, uint32_t callsite)
{
	ASSERT(callsite < context->live.callsites);
	return (struct site){ context,
			      rt_anchor_at(&rt_node_slots(context)[callsite]),
			      rt_node_weight(context), callsite, true };
}

static struct site somewhere_under(struct rt_node *root)
{
	return (struct site){ .parent = root,
			      .anchor = rt_anchor_at(root),
			      .weight = rt_node_weight(root) };
}

/* A function's one node in a list, which the budget does not limit. */
static struct rt_node *own_node(struct rt_tree *tree, enum rt_list list,
				uint32_t weight, const struct rt_callee *callee)
{
	static const uint16_t kinds[] = { [RT_ROOTS] = RAW_ROOT,
					  [RT_FLAT] = RAW_FLAT,
					  [RT_SPILLED] = RAW_FLAT,
					  [RT_SAMPLES] = RAW_LIVE_SAMPLES };
	const struct site site = list_of(list, weight);
	struct rt_edge *edge = rt_tree_find(tree, site.anchor, callee->key);
	struct rt_node model;

	if (edge)
		return rt_edge_node(edge);
	model = model_of(&site, kinds[list], callee);
	model.live.flags = list == RT_SPILLED ? RAW_LIVE_SPILLED : 0;
	return rt_tree_add(tree, &model);
}

struct rt_node *rt_grow_flat(struct rt_tree *tree,
			     const struct rt_callee *callee)
{
	return own_node(tree, RT_FLAT, 1, callee);
}

struct rt_node *rt_grow_samples(struct rt_tree *tree)
{
	return own_node(tree, RT_SAMPLES, 1,
			&(struct rt_callee){ .counters = 1 });
}

/* Move a site in a context to the same callsite of its function's flat node. */
static bool spill(struct rt_tree *tree, struct site *site)
{
	struct rt_callee caller = callee_of(site->parent);
	struct rt_node *flat =
		own_node(tree, RT_SPILLED, site->weight, &caller);

	if (flat)
		*site = callsite_of(flat, site->callsite);
	return flat;
}

/*
 * A file names an ancestor only by its GUID, which means the nearest such. So
 * another function with that GUID, between the two, hides it.
 */
static bool is_hidden(const struct rt_node *ancestor,
		      const struct rt_node *from)
{
	for (; from && from != ancestor; from = from->parent)
		if (from->live.guid == ancestor->live.guid &&
		    rt_node_key(from) != rt_node_key(ancestor))
			return true;
	return false;
}

static uint16_t link_kind(const struct site *site, const struct rt_node *target)
{
	if (!site->known)
		return RAW_LIVE_ENTRY;
	if (!target->root)
		return RAW_LINK_FLAT;
	return target->root == site->parent->root &&
			       !is_hidden(target, site->parent)
		       ? RAW_LINK_ANCESTOR
		       : RAW_LINK_ROOT;
}

/* Link to `target` or, if that is NULL, to the callee's flat node. */
static struct rt_node *add_link(struct rt_tree *tree, struct site site,
				const struct rt_callee *callee,
				struct rt_node *target, uint16_t flags)
{
	const bool in_context = site.parent && site.parent->root;
	const bool spills =
		in_context || (site.parent && rt_is_spilled(site.parent));
	struct rt_node model;

	if (site.known && in_context && !charge(tree, 1, 0, true)) {
		struct rt_edge *edge;

		if (!spill(tree, &site))
			return NULL;
		if ((edge = rt_tree_find(tree, site.anchor, callee->key)))
			return rt_edge_node(edge);
		if (target && target != target->root)
			target = NULL;
	}
	if (!target && !(target = own_node(tree, spills ? RT_SPILLED : RT_FLAT,
					   site.weight, callee)))
		return NULL;

	model = model_of(&site, link_kind(&site, target), callee);
	model.live.counters = 1;
	model.live.callsites = 0;
	model.live.flags = flags | target->live.flags;
	model.edge.target = &target->edge;
	if (target == target->root || (!target->root && rt_detecting()))
		model.edge.key |= RT_KEY_WATCHED;
	return rt_tree_add(tree, &model);
}

/* The ancestor that a recursive call folds into, if it is deep enough. */
static struct rt_node *ancestor(struct rt_node *node, uint64_t key)
{
	struct rt_node *nearest = NULL;
	uint64_t levels = 0;

	if (rt_settings.recursion == RT_UNLIMITED)
		return NULL;
	for (; node; node = node->parent) {
		if (rt_node_key(node) != key)
			continue;
		nearest = nearest ?: node;
		if (levels++ == rt_settings.recursion)
			return nearest;
	}
	return NULL;
}

static struct rt_node *add_edge(struct rt_tree *tree, struct site site,
				const struct rt_callee *callee, bool is_root,
				uint16_t root_flags)
{
	struct rt_edge *edge = rt_tree_find(tree, site.anchor, callee->key);
	struct rt_node *root = site.parent ? site.parent->root : NULL;
	struct rt_node *node, model;

	if (edge)
		return rt_edge_node(edge);
	if (is_root || (root && rt_node_key(root) == callee->key)) {
		node = own_node(tree, RT_ROOTS, site.weight, callee);
		return node ? add_link(tree, site, callee, node, root_flags)
			    : NULL;
	}
	if (!root)
		return add_link(tree, site, callee, NULL, 0);
	if (site.known && (node = ancestor(site.parent, callee->key)))
		return add_link(tree, site, callee,
				is_hidden(node, site.parent) ? NULL : node, 0);
	if (!charge(tree, callee->counters, callee->callsites, false))
		return add_link(tree, site, callee, NULL, 0);

	model = model_of(&site, site.known ? RAW_CALL : RAW_UNHANDLED, callee);
	return rt_tree_add(tree, &model)
		       ?: add_link(tree, site, callee, NULL, 0);
}

/* Like a link, a histogram moves to its function's flat node past the budget.
 */
static struct rt_node *add_size(struct rt_tree *tree, struct site site,
				const struct rt_call *call)
{
	struct rt_edge *edge;
	struct rt_node model;

	if (!site.known)
		return NULL;
	edge = rt_tree_find(tree, site.anchor, call->callee.key);
	if (edge)
		return rt_edge_node(edge);
	if (site.parent->root && !charge(tree, call->callee.counters, 0, true))
		return spill(tree, &site) ? add_size(tree, site, call) : NULL;
	model = model_of(&site, RAW_SIZE, &call->callee);
	model.live.target = call->size_site;
	return rt_tree_add(tree, &model);
}

/* This tree's node for a path in another: a coroutine has changed threads. */
static __attribute__((noinline)) struct rt_node *
adopt(struct rt_tree *tree, const struct rt_node *foreign)
{
	const struct rt_node *path[ADOPTED_DEPTH];
	struct rt_callee callee;
	struct rt_node *node;
	size_t depth = 0;

	for (; foreign->parent; foreign = foreign->parent) {
		if (depth == ADOPTED_DEPTH)
			return NULL;
		path[depth++] = foreign;
	}
	callee = callee_of(foreign);
	node = own_node(tree,
			foreign->root		 ? RT_ROOTS
			: rt_is_spilled(foreign) ? RT_SPILLED
						 : RT_FLAT,
			rt_node_weight(foreign), &callee);
	while (node && depth--) {
		struct site site = somewhere_under(node);

		if (path[depth]->live.kind == RAW_CALL)
			site = callsite_of(node, path[depth]->live.callsite);
		callee = callee_of(path[depth]);
		node = add_edge(tree, site, &callee, false, 0);
		node = node ? rt_edge_node(node->edge.target) : NULL;
	}
	return node;
}

static struct site locate(struct rt_tree *tree, struct rt_origin origin)
{
	const struct site nowhere = list_of(RT_ENTRIES, origin.weight);
	struct rt_node *owner;
	struct rt_edge *held;
	uint32_t callsite;

	if (!origin.slot)
		return origin.root && origin.root->tree == tree->id
			       ? somewhere_under(origin.root)
			       : nowhere;

	/* Once a context's slot has held a spilled edge, it stays spilled. */
	held = load_acquire(origin.slot);
	owner = rt_slot_owner(held);
	callsite = held == rt_empty_slot(owner)
			   ? (uint32_t)(origin.slot - rt_node_slots(owner))
			   : rt_edge_node(held)->live.callsite;
	if (owner->tree != tree->id && !(owner = adopt(tree, owner)))
		return nowhere;
	return callsite_of(owner, callsite);
}

struct rt_edge *rt_grow(struct rt_tree *tree, struct rt_origin origin,
			const struct rt_call *call)
{
	uint64_t epoch = rt_roots_epoch();
	struct site site = locate(tree, origin);
	struct rt_node *node =
		call->is_size ? add_size(tree, site, call)
			      : add_edge(tree, site, &call->callee,
					 rt_roots_has(call, !site.parent),
					 call->draws ? RAW_LIVE_DRAWS : 0);

	if (!node)
		return NULL;
	/* The roots have changed, perhaps too late for it to be retired. */
	if (rt_roots_changed_since(epoch))
		__atomic_fetch_or(&node->edge.key, RT_KEY_RETIRED,
				  __ATOMIC_RELAXED);
	if (site.known &&
	    rt_slot_owner(load_relaxed(origin.slot))->tree == tree->id)
		store_release(origin.slot, &node->edge);
	return &node->edge;
}
