/* Adding the functions and nodes of a profile to a dictionary. */
#include "store/db/dictionary.h"

#include <stdlib.h>

/* Among more at one site, a node is sought in the index. */
#define MOST_SIBLINGS 256

/* New nodes are placed so many at a time. */
#define SLICE 512

/* Returns the first of `count` new cells, or NO_INDEX if none are left. */
static uint32_t take_cells(struct db_dictionary *dictionary, uint32_t count)
{
	const uint32_t first = dictionary->header.cells;

	if (count >= NO_INDEX - first)
		return NO_INDEX;
	dictionary->header.cells += count;
	return first;
}

static uint32_t intern_function(struct db_dictionary *dictionary,
				const struct function *function, uint32_t guess)
{
	const uint32_t number = profile_intern_function_at(&dictionary->outline,
							   function, guess);
	struct db_function *record;

	if (number == NO_INDEX)
		return NO_INDEX;
	if (number == dictionary->functions.count) {
		const struct db_function added = {
			.guid = function->guid,
			.shape = function->shape,
			.counters = function->counters,
			.mark = (uint16_t)function->mark,
			.cell = take_cells(dictionary, function->counters),
			.first_node = NO_INDEX,
		};

		if (added.cell == NO_INDEX ||
		    !array_push(&dictionary->functions, added))
			return NO_INDEX;
		db_dictionary_touch(dictionary, DB_ARRAY_FUNCTIONS, number);
	}
	record = &dictionary->functions.items[number];
	function = &dictionary->outline.functions.items[number];
	if (record->bitmap_bytes != function->bitmap_bytes ||
	    memcmp(record->value_sites, function->value_sites,
		   sizeof(record->value_sites))) {
		record->bitmap_bytes = function->bitmap_bytes;
		memcpy(record->value_sites, function->value_sites,
		       sizeof(record->value_sites));
		db_dictionary_touch(dictionary, DB_ARRAY_FUNCTIONS, number);
	}
	return number;
}

/* Puts `number` at the head of a chain, and returns the old head. */
static uint32_t prepend(uint32_t *head, uint32_t number)
{
	const uint32_t old = *head;

	*head = number;
	return old;
}

/* For a node that the outline has just gained. */
static bool link_to_siblings(struct db_dictionary *dictionary,
			     const struct node *node, uint32_t number)
{
	struct db_chains chains = { NO_INDEX, NO_INDEX, NO_INDEX };
	uint32_t *siblings = node->kind == NODE_FLAT
				     ? &dictionary->header.first_flat
				     : &dictionary->header.first_root;

	if (node->parent != NO_INDEX) {
		siblings = &dictionary->chains.items[node->parent].first_child;
		db_dictionary_touch(dictionary, DB_ARRAY_CHAINS, node->parent);
	}
	chains.next_sibling = prepend(siblings, number);
	return array_push(&dictionary->chains, chains);
}

static void link_to_function(struct db_dictionary *dictionary, uint32_t number,
			     uint32_t owner)
{
	dictionary->chains.items[number].next_of_function =
		prepend(&dictionary->functions.items[owner].first_node, number);
	db_dictionary_touch(dictionary, DB_ARRAY_FUNCTIONS, owner);
}

/*
 * Gives some new nodes their cells, and chains them to their functions. Kinds
 * come in no order that could be predicted, so each gets a loop of its own.
 */
static bool place_slice(struct db_dictionary *dictionary, uint32_t first,
			uint32_t end)
{
	const bool ordinary = !(dictionary->header.kind & KIND_CONTEXTUAL);
	struct node *nodes = dictionary->outline.nodes.items;
	uint32_t contexts[SLICE], edges[SLICE];
	size_t context_count = 0, edge_count = 0;
	uint64_t cell = dictionary->header.cells;

	for (uint32_t i = first; i < end; i++) {
		struct node *node = &nodes[i];
		const bool context = node_is_context(node);
		const struct db_function *function =
			&dictionary->functions
				 .items[node->target & -(uint64_t)context];

		contexts[context_count] = edges[edge_count] = i;
		context_count += context;
		edge_count += node_is_edge(node);
		if (ordinary && node->kind == NODE_FLAT) {
			node->cell = function->cell;
			continue;
		}
		cell += db_node_has_weight(node);
		node->cell = (uint32_t)cell;
		cell += 1 + ((function->counters - 1) & -(uint32_t)context);
	}
	if (cell >= NO_INDEX)
		return false;
	dictionary->header.cells = (uint32_t)cell;
	for (size_t i = 0; i < context_count; i++)
		link_to_function(dictionary, contexts[i],
				 (uint32_t)nodes[contexts[i]].target);
	for (size_t i = 0; i < edge_count; i++) {
		const struct function target = {
			.guid = nodes[edges[i]].target
		};
		const uint32_t entry = intern_function(dictionary, &target, 0);

		if (entry == NO_INDEX)
			return false;
		link_to_function(dictionary, edges[i], entry);
	}
	return true;
}

static bool place_nodes(struct db_dictionary *dictionary, uint32_t first)
{
	const uint32_t end = (uint32_t)dictionary->chains.count;

	if (first == end)
		return true;

	/* Later blocks have never been saved. */
	db_dictionary_touch(dictionary, DB_ARRAY_NODES, first);
	db_dictionary_touch(dictionary, DB_ARRAY_CHAINS, first);
	for (uint32_t count; first < end; first += count) {
		count = MIN(SLICE, end - first);
		if (!place_slice(dictionary, first, first + count))
			return false;
	}
	return true;
}

/* What this call of db_dictionary_intern() has added. */
struct additions {
	size_t first_function, first_node;
	bool in_order; /* each came at no earlier site than its siblings */
	uint8_t *tops; /* by new function: the kinds of its nodes at the top */
	uint32_t *sites; /* by new node: the first after its children's */
};

/*
 * Whether a node can be seen to be new without the outline's index, which a
 * dictionary that is made from one profile then never needs.
 */
static bool is_plainly_new(const struct db_dictionary *dictionary,
			   struct additions *added, const struct node *node)
{
	const struct node *nodes = dictionary->outline.nodes.items;
	const struct db_chains *chains = dictionary->chains.items;
	unsigned steps = MOST_SIBLINGS;
	uint32_t *sites;
	uint8_t *top;

	if (node->parent == NO_INDEX) {
		if (!node_is_context(node) ||
		    node->target < added->first_function)
			return false;
		top = &added->tops[node->target - added->first_function];
		if (*top >> node->kind & 1)
			return false;
		*top |= (uint8_t)(1 << node->kind);
		return true;
	}
	if (node->parent < added->first_node || !added->in_order)
		return false;
	sites = &added->sites[node->parent - added->first_node];
	if (node->site >= *sites) {
		*sites = node->site + 1;
		return true;
	}
	for (uint32_t i = chains[node->parent].first_child;
	     i != NO_INDEX && nodes[i].site >= node->site;
	     i = chains[i].next_sibling) {
		added->in_order = nodes[i].site == node->site && --steps;
		if (!added->in_order || (nodes[i].kind == node->kind &&
					 nodes[i].target == node->target))
			return false;
	}
	return true;
}

/* Its target, given the numbers of its profile's functions, with no branch. */
static uint64_t target_among(const struct node *node, const uint32_t *functions)
{
	const uint64_t context = -(uint64_t)node_is_context(node);

	return (functions[node->target & context] & context) |
	       (node->target & ~context);
}

static bool intern_nodes(struct db_dictionary *dictionary,
			 struct additions *added, const struct profile *profile,
			 const uint32_t *functions, uint32_t *nodes)
{
	struct profile *outline = &dictionary->outline;
	uint32_t number = NO_INDEX;

	if (!added->first_node &&
	    (!array_reserve(&dictionary->chains, profile->nodes.count) ||
	     !array_reserve(&outline->nodes, profile->nodes.count)))
		return false;
	for (size_t i = 0; i < profile->nodes.count; i++) {
		struct node node = profile->nodes.items[i];

		if (node.parent != NO_INDEX)
			node.parent = nodes[node.parent];
		node.target = target_among(&node, functions);
		nodes[i] = number =
			is_plainly_new(dictionary, added, &node)
				? profile_append(outline, &node, NULL, 0)
				: profile_intern_like(outline, &node,
						      node.parent, node.target,
						      number + 1);
		if (number == NO_INDEX ||
		    (number == dictionary->chains.count &&
		     !link_to_siblings(dictionary, &node, number)))
			return false;
	}
	return true;
}

bool db_dictionary_intern(struct db_dictionary *dictionary,
			  const struct profile *profile, uint32_t *functions,
			  uint32_t *nodes)
{
	struct additions added = { dictionary->functions.count,
				   dictionary->chains.count, .in_order = true };
	uint32_t number = NO_INDEX;
	bool done;

	for (size_t i = 0; i < profile->functions.count; i++) {
		functions[i] = number = intern_function(
			dictionary, &profile->functions.items[i], number + 1);
		if (number == NO_INDEX)
			return false;
	}
	added.tops = calloc(
		dictionary->functions.count - added.first_function + 1, 1);
	added.sites = calloc(profile->nodes.count + 1, sizeof(*added.sites));
	done = added.tops && added.sites &&
	       intern_nodes(dictionary, &added, profile, functions, nodes) &&
	       place_nodes(dictionary, (uint32_t)added.first_node);
	free(added.tops);
	free(added.sites);
	return done;
}
