#include "store/db/dictionary.h"

#include <stdlib.h>

static uint32_t pages_for(enum ctxprof_db_array array, size_t length)
{
	const uint32_t per_page = ctxprof_items_per_page(array);

	return (uint32_t)((length + per_page - 1) / per_page);
}

static size_t page_size(enum ctxprof_db_array array, size_t length,
			uint32_t page)
{
	const size_t per_page = ctxprof_items_per_page(array);
	const size_t left = length - page * per_page;

	return (left < per_page ? left : per_page) * ctxprof_item_size(array);
}

static uint8_t *page_at(const struct ctxprof_dictionary *dictionary,
			enum ctxprof_db_array array, uint32_t page)
{
	void *const arrays[] = {
		[CTXPROF_ARRAY_FUNCTIONS] = dictionary->functions.items,
		[CTXPROF_ARRAY_NODES] = dictionary->outline.nodes.items,
		[CTXPROF_ARRAY_CHAINS] = dictionary->chains.items,
		[CTXPROF_ARRAY_SLOTS] = dictionary->slots,
	};

	return (uint8_t *)arrays[array] +
	       (size_t)page * ctxprof_items_per_page(array) *
		       ctxprof_item_size(array);
}

enum ctxprof_status ctxprof_page_get(struct ctxprof_records *records,
				     const struct ctxprof_db_dictionary *header,
				     enum ctxprof_db_array array, uint32_t page,
				     struct ctxprof_bytes *items,
				     struct ctxprof_error *err)
{
	const struct ctxprof_key key =
		ctxprof_key_and32(ctxprof_pages_key(header->id, array), page);

	CTXPROF_TRY(ctxprof_record_get(records, &key, items, err));
	if (!items->data ||
	    items->size != page_size(array, header->lengths[array], page))
		return ctxprof_fail_damaged(err, records, &key,
					    "is missing or has the wrong size");
	return CTXPROF_OK;
}

static bool mark_all_clean(struct ctxprof_dictionary *dictionary)
{
	for (enum ctxprof_db_array array = 0; array < CTXPROF_ARRAYS; array++) {
		const size_t pages =
			pages_for(array, dictionary->header.lengths[array]);

		dictionary->dirty[array].count = 0;
		if (!ctxprof_array_reserve(&dictionary->dirty[array],
					   pages + 1))
			return false;
		memset(dictionary->dirty[array].items, false, pages);
		dictionary->dirty[array].count = pages;
	}
	dictionary->changed = false;
	return true;
}

static void touch(struct ctxprof_dictionary *dictionary,
		  enum ctxprof_db_array array, uint32_t item)
{
	const uint32_t page = item / ctxprof_items_per_page(array);

	if (page < dictionary->dirty[array].count)
		dictionary->dirty[array].items[page] = true;
	dictionary->changed = true;
}

static enum ctxprof_status load_arrays(struct ctxprof_dictionary *dictionary,
				       struct ctxprof_records *records,
				       struct ctxprof_error *err)
{
	const uint32_t *lengths = dictionary->header.lengths;
	const size_t functions = lengths[CTXPROF_ARRAY_FUNCTIONS];
	const size_t nodes = lengths[CTXPROF_ARRAY_NODES];
	struct ctxprof_profile *outline = &dictionary->outline;

	if (!ctxprof_array_reserve(&dictionary->functions, functions + 1) ||
	    !ctxprof_array_reserve(&outline->functions, functions + 1) ||
	    !ctxprof_array_reserve(&outline->nodes, nodes + 1) ||
	    !ctxprof_array_reserve(&dictionary->chains,
				   (size_t)lengths[CTXPROF_ARRAY_CHAINS] + 1) ||
	    !mark_all_clean(dictionary))
		return ctxprof_fail_nomem(err);
	for (enum ctxprof_db_array array = 0; array < CTXPROF_ARRAY_SLOTS;
	     array++) {
		for (uint32_t page = 0; page < pages_for(array, lengths[array]);
		     page++) {
			struct ctxprof_bytes items;

			CTXPROF_TRY(ctxprof_page_get(records,
						     &dictionary->header, array,
						     page, &items, err));
			memcpy(page_at(dictionary, array, page), items.data,
			       items.size);
		}
	}
	dictionary->functions.count = outline->functions.count = functions;
	dictionary->chains.count = outline->nodes.count = nodes;
	for (size_t i = 0; i < functions; i++)
		outline->functions.items[i] = ctxprof_function_of_record(
			&dictionary->functions.items[i]);
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_dictionary_load(
	struct ctxprof_dictionary **out, struct ctxprof_records *records,
	const struct ctxprof_key *key,
	const struct ctxprof_db_dictionary *header, struct ctxprof_error *err)
{
	struct ctxprof_dictionary *dictionary = calloc(1, sizeof(*dictionary));

	if (!dictionary)
		return ctxprof_fail_nomem(err);
	dictionary->key = *key;
	dictionary->header = *header;
	dictionary->outline.without_cells = true;
	if (load_arrays(dictionary, records, err)) {
		ctxprof_dictionary_free(dictionary);
		return ctxprof_failure(err);
	}
	dictionary->changed = !header->revision;
	*out = dictionary;
	return CTXPROF_OK;
}

void ctxprof_dictionary_free(struct ctxprof_dictionary *dictionary)
{
	while (dictionary) {
		struct ctxprof_dictionary *next = dictionary->next;

		ctxprof_profile_release(&dictionary->outline);
		free(dictionary->functions.items);
		free(dictionary->chains.items);
		free(dictionary->slots);
		for (int array = 0; array < CTXPROF_ARRAYS; array++)
			free(dictionary->dirty[array].items);
		free(dictionary);
		dictionary = next;
	}
}

size_t ctxprof_dictionary_memory(const struct ctxprof_dictionary *dictionary)
{
	return ctxprof_profile_memory(&dictionary->outline) +
	       dictionary->chains.count * sizeof(struct ctxprof_db_chains) +
	       dictionary->functions.count *
		       (sizeof(struct ctxprof_db_function) +
			2 * sizeof(struct ctxprof_db_slot));
}

/* Returns the first of `count` new cells, or CTXPROF_NONE if none are left. */
static uint32_t take_cells(struct ctxprof_dictionary *dictionary,
			   uint32_t count)
{
	const uint32_t first = dictionary->header.cells;

	if (count >= CTXPROF_NONE - first)
		return CTXPROF_NONE;
	dictionary->header.cells += count;
	return first;
}

static uint32_t intern_function(struct ctxprof_dictionary *dictionary,
				const struct ctxprof_function *function,
				uint32_t guess)
{
	const uint32_t number = ctxprof_profile_intern_function_at(
		&dictionary->outline, function, guess);
	struct ctxprof_db_function *record;

	if (number == CTXPROF_NONE)
		return CTXPROF_NONE;
	if (number == dictionary->functions.count) {
		const struct ctxprof_db_function added = {
			.guid = function->guid,
			.shape = function->shape,
			.counters = function->counters,
			.mark = (uint16_t)function->mark,
			.cell = take_cells(dictionary, function->counters),
			.first_node = CTXPROF_NONE,
		};

		if (added.cell == CTXPROF_NONE ||
		    !ctxprof_array_push(&dictionary->functions, added))
			return CTXPROF_NONE;
		touch(dictionary, CTXPROF_ARRAY_FUNCTIONS, number);
	}
	record = &dictionary->functions.items[number];
	function = &dictionary->outline.functions.items[number];
	if (record->bitmap_bytes != function->bitmap_bytes ||
	    memcmp(record->value_sites, function->value_sites,
		   sizeof(record->value_sites))) {
		record->bitmap_bytes = function->bitmap_bytes;
		memcpy(record->value_sites, function->value_sites,
		       sizeof(record->value_sites));
		touch(dictionary, CTXPROF_ARRAY_FUNCTIONS, number);
	}
	return number;
}

static uint32_t place_node(struct ctxprof_dictionary *dictionary,
			   const struct ctxprof_node *node)
{
	if (node->kind == CTXPROF_NODE_FLAT &&
	    !(dictionary->header.kind & CTXPROF_KIND_CONTEXTUAL))
		return dictionary->functions.items[node->target].cell;
	if (ctxprof_node_has_weight(node) &&
	    take_cells(dictionary, 1) == CTXPROF_NONE)
		return CTXPROF_NONE;
	return take_cells(dictionary,
			  ctxprof_node_width(&dictionary->outline, node));
}

/* Puts `number` at the head of a chain, and returns the old head. */
static uint32_t prepend(uint32_t *head, uint32_t number)
{
	const uint32_t old = *head;

	*head = number;
	return old;
}

/* Gives a node that the outline has just gained its cells and its chains. */
static bool settle_node(struct ctxprof_dictionary *dictionary, uint32_t number)
{
	struct ctxprof_node *node = &dictionary->outline.nodes.items[number];
	struct ctxprof_db_chains chains = { CTXPROF_NONE, CTXPROF_NONE,
					    CTXPROF_NONE };
	uint32_t *siblings = node->kind == CTXPROF_NODE_FLAT
				     ? &dictionary->header.first_flat
				     : &dictionary->header.first_root;

	if (node->parent != CTXPROF_NONE) {
		siblings = &dictionary->chains.items[node->parent].first_child;
		touch(dictionary, CTXPROF_ARRAY_CHAINS, node->parent);
	}
	chains.next_sibling = prepend(siblings, number);
	if (ctxprof_node_is_context(node) || ctxprof_node_is_edge(node)) {
		const struct ctxprof_function target = { .guid = node->target };
		const uint32_t owner =
			ctxprof_node_is_context(node)
				? (uint32_t)node->target
				: intern_function(dictionary, &target, 0);

		if (owner == CTXPROF_NONE)
			return false;
		chains.next_of_function = prepend(
			&dictionary->functions.items[owner].first_node, number);
		touch(dictionary, CTXPROF_ARRAY_FUNCTIONS, owner);
	}
	touch(dictionary, CTXPROF_ARRAY_NODES, number);
	touch(dictionary, CTXPROF_ARRAY_CHAINS, number);
	node->cell = place_node(dictionary, node);
	return node->cell != CTXPROF_NONE &&
	       ctxprof_array_push(&dictionary->chains, chains);
}

bool ctxprof_dictionary_intern(struct ctxprof_dictionary *dictionary,
			       const struct ctxprof_profile *profile,
			       uint32_t *functions, uint32_t *nodes)
{
	uint32_t number = CTXPROF_NONE;

	for (size_t i = 0; i < profile->functions.count; i++) {
		functions[i] = number = intern_function(
			dictionary, &profile->functions.items[i], number + 1);
		if (number == CTXPROF_NONE)
			return false;
	}
	number = CTXPROF_NONE;
	for (size_t i = 0; i < profile->nodes.count; i++) {
		const struct ctxprof_node *node = &profile->nodes.items[i];
		const uint32_t parent = node->parent == CTXPROF_NONE
						? CTXPROF_NONE
						: nodes[node->parent];
		const uint64_t target = ctxprof_node_is_context(node)
						? functions[node->target]
						: node->target;

		nodes[i] = number = ctxprof_profile_intern_like(
			&dictionary->outline, node, parent, target, number + 1);
		if (number == CTXPROF_NONE ||
		    (number == dictionary->chains.count &&
		     !settle_node(dictionary, number)))
			return false;
	}
	return true;
}

static void add_slot(struct ctxprof_dictionary *dictionary, uint32_t number,
		     bool saved)
{
	const uint32_t slots = dictionary->header.lengths[CTXPROF_ARRAY_SLOTS];
	const struct ctxprof_db_function *function =
		&dictionary->functions.items[number];
	uint32_t i =
		ctxprof_home_slot(function->guid, !function->counters, slots);

	for (; dictionary->slots[i].used; i = i + 1 < slots ? i + 1 : 0) {
		struct ctxprof_db_slot *slot = &dictionary->slots[i];

		if (slot->guid != function->guid || slot->more ||
		    !slot->counters != !function->counters)
			continue;
		slot->more = true;
		if (!saved)
			touch(dictionary, CTXPROF_ARRAY_SLOTS, i);
	}
	dictionary->slots[i] = (struct ctxprof_db_slot){
		.guid = function->guid,
		.shape = function->hashed ? function->hash : function->shape,
		.counters = function->counters,
		.cell = function->cell,
		.function = number,
		.mark = (uint8_t)function->mark,
		.used = true,
		.hashed = (uint8_t)function->hashed,
	};
	if (!saved)
		touch(dictionary, CTXPROF_ARRAY_SLOTS, i);
}

/*
 * The table follows from its size and the functions in order, so it is built
 * again instead of being loaded. It is from a half to three quarters full.
 */
static bool update_slots(struct ctxprof_dictionary *dictionary)
{
	const enum ctxprof_db_array array = CTXPROF_ARRAY_SLOTS;
	const uint32_t saved =
		dictionary->header.lengths[CTXPROF_ARRAY_FUNCTIONS];
	const size_t count = dictionary->functions.count;
	uint32_t *slots = &dictionary->header.lengths[array];
	uint32_t first = saved;

	if (count == saved)
		return true;
	if (count > (size_t)*slots * 3 / 4) {
		*slots = pages_for(array, 2 * count) *
			 ctxprof_items_per_page(array);
		dictionary->dirty[array].count = 0;
		free(dictionary->slots);
		dictionary->slots = NULL;
	}
	if (!dictionary->slots) {
		dictionary->slots = calloc(*slots, sizeof(*dictionary->slots));
		if (!dictionary->slots)
			return false;
		first = 0;
	}
	for (uint32_t number = first; number < count; number++)
		add_slot(dictionary, number, number < saved);
	return true;
}

static enum ctxprof_status save_array(struct ctxprof_dictionary *dictionary,
				      struct ctxprof_records *records,
				      enum ctxprof_db_array array,
				      struct ctxprof_error *err)
{
	const struct ctxprof_key prefix =
		ctxprof_pages_key(dictionary->header.id, array);
	const uint32_t length = dictionary->header.lengths[array];

	for (uint32_t page = 0; page < pages_for(array, length); page++) {
		struct ctxprof_key key;

		if (page < dictionary->dirty[array].count &&
		    !dictionary->dirty[array].items[page])
			continue;
		key = ctxprof_key_and32(prefix, page);
		CTXPROF_TRY(ctxprof_record_put(
			records, &key, page_at(dictionary, array, page),
			page_size(array, length, page), err));
	}
	return CTXPROF_OK;
}

enum ctxprof_status
ctxprof_dictionary_save(struct ctxprof_dictionary *dictionary,
			struct ctxprof_records *records, uint64_t revision,
			struct ctxprof_error *err)
{
	struct ctxprof_db_dictionary *header = &dictionary->header;

	if (!dictionary->changed)
		return CTXPROF_OK;
	if (!update_slots(dictionary))
		return ctxprof_fail_nomem(err);
	header->revision = revision;
	header->lengths[CTXPROF_ARRAY_FUNCTIONS] =
		(uint32_t)dictionary->functions.count;
	header->lengths[CTXPROF_ARRAY_NODES] =
		header->lengths[CTXPROF_ARRAY_CHAINS] =
			(uint32_t)dictionary->chains.count;
	for (enum ctxprof_db_array array = 0; array < CTXPROF_ARRAYS; array++)
		CTXPROF_TRY(save_array(dictionary, records, array, err));
	if (!mark_all_clean(dictionary))
		return ctxprof_fail_nomem(err);
	return ctxprof_record_put(records, &dictionary->key, header,
				  sizeof(*header), err);
}

enum ctxprof_status ctxprof_dictionary_remove(struct ctxprof_records *records,
					      const struct ctxprof_key *key,
					      uint32_t id,
					      struct ctxprof_error *err)
{
	const struct ctxprof_key pages =
		ctxprof_key_and32(ctxprof_key(CTXPROF_TABLE_PAGES), id);

	CTXPROF_TRY(ctxprof_records_remove(records, &pages, err));
	return ctxprof_records_remove(records, key, err);
}
