/*
 * The arrays of a stored dictionary. Each is cut into blocks, and all its
 * blocks are one list. A block is 64 packed rows. Packing goes by range, so an
 * item names a node by its distance, and the target of an edge by its entry
 * among the functions. Slots would gain little, and are kept as they are, a
 * page to a block: a lookup then misses the processor's cache once less.
 */
#ifndef STORE_DB_BLOCKS_H
#define STORE_DB_BLOCKS_H

#include "store/db/runs.h"

#define DB_BLOCK_ITEMS DB_BATCH_ROWS

union db_item {
	struct db_function function;
	struct node node;
	struct db_chains chains;
	struct db_slot slot;
	uint32_t columns[DB_MAX_COLUMNS];
};

static inline size_t db_item_size(enum db_array array)
{
	static const size_t sizes[] = {
		sizeof(struct db_function),
		sizeof(struct node),
		sizeof(struct db_chains),
		sizeof(struct db_slot),
	};

	return sizes[array];
}

static inline uint32_t db_block_items(enum db_array array)
{
	return array == DB_ARRAY_SLOTS ? 336 : DB_BLOCK_ITEMS;
}

static inline unsigned db_item_columns(enum db_array array)
{
	return (unsigned)(db_item_size(array) / sizeof(uint32_t));
}

/*
 * Between a node and its distance from node `number`, which it comes `after` or
 * before. NO_INDEX is stored as 0, and comes too irregularly for a branch.
 */
static inline uint32_t db_relate(uint32_t value, uint32_t number, bool after,
				 bool storing)
{
	const uint32_t none = -(uint32_t)(value == (storing ? NO_INDEX : 0));

	if (storing)
		return (after ? value - number : number - value) & ~none;
	return (after ? number + value : number - value) | none;
}

/* Turn item `number` into what is stored, or back. */
static inline void db_item_convert(enum db_array array, uint32_t number,
				   bool storing, union db_item *item)
{
	const uint32_t one = storing ? 1 : UINT32_MAX;
	struct db_chains *chains = &item->chains;

	if (array == DB_ARRAY_FUNCTIONS) {
		item->function.first_node += one;
	} else if (array == DB_ARRAY_NODES) {
		item->node.parent =
			db_relate(item->node.parent, number, false, storing);
	} else if (array == DB_ARRAY_CHAINS) {
		chains->first_child =
			db_relate(chains->first_child, number, true, storing);
		chains->next_sibling =
			db_relate(chains->next_sibling, number, false, storing);
		chains->next_of_function = db_relate(chains->next_of_function,
						     number, false, storing);
	}
}

/* Item `number` out of its block. An edge's target is still an entry. */
static inline void db_block_item(const uint8_t *block, enum db_array array,
				 uint32_t number, union db_item *item)
{
	const uint32_t index = number % db_block_items(array);

	memset(item, 0, db_item_size(array));
	if (array == DB_ARRAY_SLOTS)
		memcpy(item, block + index * sizeof(item->slot),
		       sizeof(item->slot));
	else
		db_rows_get(block, db_item_columns(array), index,
			    item->columns);
	db_item_convert(array, number, false, item);
}

/* Its keys are an array and a block's number. */
struct db_list db_block_list(struct db_records *records, uint32_t dictionary);

/* The block that holds item `number`, checked. */
enum ctxprof_status db_block_get(struct db_records *records,
				 const struct db_dictionary_header *header,
				 enum db_array array, uint32_t number,
				 struct bytes *block,
				 struct ctxprof_error *err);

/* Replace a block by `count` items that have been converted for storing. */
enum ctxprof_status db_block_put(struct db_list_edit *edit, enum db_array array,
				 uint32_t block, const struct db_batch *items,
				 uint32_t count, struct ctxprof_error *err);

/* Walks one packed array of a dictionary; `blocks.status` says how that ended.
 */
struct db_item_scan {
	enum db_array array;
	uint32_t next, end; /* of the items in the blocks so far */
	struct db_list_scan blocks;
};

void db_item_scan(struct db_item_scan *scan, struct db_records *records,
		  uint32_t dictionary, enum db_array array);
bool db_item_scan_block(struct db_item_scan *scan, struct ctxprof_error *err);

/* `array` is the scan's own, as a constant. */
static inline bool db_item_next(struct db_item_scan *scan, enum db_array array,
				union db_item *item, struct ctxprof_error *err)
{
	if (scan->next == scan->end && !db_item_scan_block(scan, err))
		return false;
	db_block_item(scan->blocks.row.payload.data, array, scan->next++, item);
	return true;
}

#endif
