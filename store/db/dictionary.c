/* Loading a dictionary, and saving what has changed in it. */
#include "store/db/dictionary.h"

#include <stdlib.h>

static uint32_t blocks_for(enum db_array array, size_t length)
{
	return (uint32_t)howmany(length, db_block_items(array));
}

static uint8_t *item_at(const struct db_dictionary *dictionary,
			enum db_array array, uint32_t number)
{
	void *const arrays[] = {
		[DB_ARRAY_FUNCTIONS] = dictionary->functions.items,
		[DB_ARRAY_NODES] = dictionary->outline.nodes.items,
		[DB_ARRAY_CHAINS] = dictionary->chains.items,
		[DB_ARRAY_SLOTS] = dictionary->slots,
	};

	return (uint8_t *)arrays[array] + number * db_item_size(array);
}

static bool mark_all_clean(struct db_dictionary *dictionary)
{
	for (enum db_array array = 0; array < DB_ARRAYS; array++) {
		const size_t blocks =
			blocks_for(array, dictionary->header.lengths[array]);

		dictionary->dirty[array].count = 0;
		if (!array_reserve(&dictionary->dirty[array], blocks + 1))
			return false;
		memset(dictionary->dirty[array].items, false, blocks);
		dictionary->dirty[array].count = blocks;
	}
	dictionary->changed = false;
	return true;
}

/* Inlined, so that each array gets code for its own columns. */
__attribute__((always_inline)) static inline enum ctxprof_status
load_array(struct db_dictionary *dictionary, struct db_records *records,
	   enum db_array array, struct ctxprof_error *err)
{
	const uint32_t *lengths = dictionary->header.lengths;
	struct db_item_scan scan;
	uint32_t number = 0;
	union db_item item;

	db_item_scan(&scan, records, dictionary->header.id, array);
	while (number < lengths[array] &&
	       db_item_next(&scan, array, &item, err)) {
		if (array == DB_ARRAY_NODES && node_is_edge(&item.node)) {
			if (item.node.target >= lengths[DB_ARRAY_FUNCTIONS])
				break;
			item.node.target =
				dictionary->functions.items[item.node.target]
					.guid;
		}
		memcpy(item_at(dictionary, array, number++), &item,
		       db_item_size(array));
	}
	if (!scan.blocks.status && number < lengths[array])
		return db_fail_damaged(err, records, &dictionary->key,
				       "has more items than are stored");
	return scan.blocks.status;
}

static enum ctxprof_status load_arrays(struct db_dictionary *dictionary,
				       struct db_records *records,
				       struct ctxprof_error *err)
{
	const uint32_t *lengths = dictionary->header.lengths;
	const size_t functions = lengths[DB_ARRAY_FUNCTIONS];
	const size_t nodes = lengths[DB_ARRAY_NODES];
	struct profile *outline = &dictionary->outline;

	if (!array_reserve(&dictionary->functions, functions + 1) ||
	    !array_reserve(&outline->functions, functions + 1) ||
	    !array_reserve(&outline->nodes, nodes + 1) ||
	    !array_reserve(&dictionary->chains,
			   (size_t)lengths[DB_ARRAY_CHAINS] + 1) ||
	    !mark_all_clean(dictionary))
		return fail_nomem(err);
	TRY(load_array(dictionary, records, DB_ARRAY_FUNCTIONS, err));
	TRY(load_array(dictionary, records, DB_ARRAY_NODES, err));
	TRY(load_array(dictionary, records, DB_ARRAY_CHAINS, err));
	dictionary->functions.count = outline->functions.count = functions;
	dictionary->chains.count = outline->nodes.count = nodes;
	for (size_t i = 0; i < functions; i++)
		outline->functions.items[i] =
			db_function_of_record(&dictionary->functions.items[i]);
	return CTXPROF_OK;
}

enum ctxprof_status
db_dictionary_load(struct db_dictionary **out, struct db_records *records,
		   const struct db_key *key,
		   const struct db_dictionary_header *header,
		   struct ctxprof_error *err)
{
	struct db_dictionary *dictionary = calloc(1, sizeof(*dictionary));

	if (!dictionary)
		return fail_nomem(err);
	dictionary->key = *key;
	dictionary->header = *header;
	dictionary->outline.without_cells = true;
	if (load_arrays(dictionary, records, err)) {
		db_dictionary_free(dictionary);
		return error_status(err);
	}
	dictionary->changed = !header->revision;
	*out = dictionary;
	return CTXPROF_OK;
}

void db_dictionary_free(struct db_dictionary *dictionary)
{
	while (dictionary) {
		struct db_dictionary *next = dictionary->next;

		profile_release(&dictionary->outline);
		free(dictionary->functions.items);
		free(dictionary->chains.items);
		free(dictionary->slots);
		for (int array = 0; array < DB_ARRAYS; array++)
			free(dictionary->dirty[array].items);
		free(dictionary);
		dictionary = next;
	}
}

size_t db_dictionary_memory(const struct db_dictionary *dictionary)
{
	return profile_memory(&dictionary->outline) +
	       dictionary->chains.count * sizeof(struct db_chains) +
	       dictionary->functions.count * (sizeof(struct db_function) +
					      2 * sizeof(struct db_slot));
}

static void add_slot(struct db_dictionary *dictionary, uint32_t number,
		     bool saved)
{
	const uint32_t slots = dictionary->header.lengths[DB_ARRAY_SLOTS];
	const struct db_function *function =
		&dictionary->functions.items[number];
	const bool edges = !function->counters;
	const uint32_t tag = db_slot_tag(function->guid, edges);
	uint32_t i = db_home_slot(function->guid, edges, slots);

	for (; dictionary->slots[i].function != NO_INDEX;
	     i = i + 1 < slots ? i + 1 : 0) {
		struct db_slot *slot = &dictionary->slots[i];
		const struct db_function *other =
			&dictionary->functions.items[slot->function];

		if (slot->tag != tag || slot->more ||
		    other->guid != function->guid || !other->counters != edges)
			continue;
		slot->more = true;
		if (!saved)
			db_dictionary_touch(dictionary, DB_ARRAY_SLOTS, i);
	}
	dictionary->slots[i] = (struct db_slot){
		.function = number,
		.cell = function->cell,
		.counters = function->counters & 0x1ffffff,
		.tag = tag & 0x3f,
	};
	if (!saved)
		db_dictionary_touch(dictionary, DB_ARRAY_SLOTS, i);
}

/*
 * The table follows from its size and the functions in order, so it is built
 * again instead of being loaded. It is from a half to three quarters full.
 */
static bool update_slots(struct db_dictionary *dictionary)
{
	const enum db_array array = DB_ARRAY_SLOTS;
	const uint32_t saved = dictionary->header.lengths[DB_ARRAY_FUNCTIONS];
	const size_t count = dictionary->functions.count;
	uint32_t *slots = &dictionary->header.lengths[array];
	uint32_t first = saved;

	if (count == saved)
		return true;
	if (count > (size_t)*slots * 3 / 4) {
		*slots = blocks_for(array, 2 * count) * db_block_items(array);
		dictionary->dirty[array].count = 0;
		free(dictionary->slots);
		dictionary->slots = NULL;
	}
	if (!dictionary->slots) {
		dictionary->slots = calloc(*slots, sizeof(*dictionary->slots));
		if (!dictionary->slots)
			return false;
		for (uint32_t i = 0; i < *slots; i++)
			dictionary->slots[i].function = NO_INDEX;
		first = 0;
	}
	for (uint32_t number = first; number < count; number++)
		add_slot(dictionary, number, number < saved);
	return true;
}

static bool is_saved(const struct db_dictionary *dictionary,
		     enum db_array array, uint32_t block)
{
	return block < dictionary->dirty[array].count &&
	       !dictionary->dirty[array].items[block];
}

static enum ctxprof_status save_slots(const struct db_dictionary *dictionary,
				      struct db_list_edit *edit,
				      struct ctxprof_error *err)
{
	const enum db_array array = DB_ARRAY_SLOTS;
	const uint32_t items = db_block_items(array);

	for (uint32_t i = 0; i < dictionary->header.lengths[array] / items;
	     i++) {
		const struct db_row row = {
			{ array, i },
			{ item_at(dictionary, array, i * items),
			  items * db_item_size(array) },
		};

		if (!is_saved(dictionary, array, i))
			TRY(db_edit_replace(edit, &row, err));
	}
	return CTXPROF_OK;
}

/* The entry that interning has made for the target of an edge. */
static uint32_t entry_of(struct db_dictionary *dictionary, uint64_t guid)
{
	return profile_intern_function(&dictionary->outline,
				       &(struct function){ .guid = guid });
}

__attribute__((always_inline)) static inline enum ctxprof_status
save_array(struct db_dictionary *dictionary, struct db_list_edit *edit,
	   enum db_array array, struct ctxprof_error *err)
{
	const uint32_t length = dictionary->header.lengths[array];
	struct db_batch items;

	for (uint32_t block = 0; block < blocks_for(array, length); block++) {
		const uint32_t first = block * DB_BLOCK_ITEMS;
		const uint32_t count = MIN(length - first, DB_BLOCK_ITEMS);

		if (is_saved(dictionary, array, block))
			continue;
		for (uint32_t i = 0; i < count; i++) {
			union db_item item;
			struct node *node = &item.node;

			memcpy(&item, item_at(dictionary, array, first + i),
			       db_item_size(array));
			db_item_convert(array, first + i, true, &item);
			if (array == DB_ARRAY_NODES && node_is_edge(node) &&
			    (node->target = entry_of(dictionary,
						     node->target)) == NO_INDEX)
				return fail_nomem(err);
			db_batch_set(&items, i, item.columns,
				     db_item_columns(array));
		}
		TRY(db_block_put(edit, array, block, &items, count, err));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status save_arrays(struct db_dictionary *dictionary,
				       struct db_records *records,
				       struct ctxprof_error *err)
{
	struct db_list_edit edit = {
		.list = db_block_list(records, dictionary->header.id),
	};
	const enum ctxprof_status status =
		save_array(dictionary, &edit, DB_ARRAY_FUNCTIONS, err)
		?: save_array(dictionary, &edit, DB_ARRAY_NODES, err)
		?: save_array(dictionary, &edit, DB_ARRAY_CHAINS, err)
		?: save_slots(dictionary, &edit, err);

	return db_edit_end(&edit, status, err);
}

enum ctxprof_status db_dictionary_save(struct db_dictionary *dictionary,
				       struct db_records *records,
				       uint64_t revision,
				       struct ctxprof_error *err)
{
	struct db_dictionary_header *header = &dictionary->header;

	if (!dictionary->changed)
		return CTXPROF_OK;
	if (!update_slots(dictionary))
		return fail_nomem(err);
	header->revision = revision;
	header->lengths[DB_ARRAY_FUNCTIONS] =
		(uint32_t)dictionary->functions.count;
	header->lengths[DB_ARRAY_NODES] = header->lengths[DB_ARRAY_CHAINS] =
		(uint32_t)dictionary->chains.count;
	TRY(save_arrays(dictionary, records, err));
	if (!mark_all_clean(dictionary))
		return fail_nomem(err);
	return db_record_put(records, &dictionary->key, header, sizeof(*header),
			     err);
}

enum ctxprof_status db_dictionary_remove(struct db_records *records,
					 const struct db_key *key, uint32_t id,
					 struct ctxprof_error *err)
{
	const struct db_list blocks = db_block_list(records, id);

	TRY(db_records_remove(records, &blocks.prefix, err));
	return db_records_remove(records, key, err);
}
