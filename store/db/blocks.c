#include "store/db/blocks.h"

struct db_list db_block_list(struct db_records *records, uint32_t dictionary)
{
	return (struct db_list){
		records, db_key_and32(db_key(DB_TABLE_PAGES), dictionary),
		.keys = 2, .columns = 2, .payloads = true
	};
}

/* 0 if it is malformed. */
static size_t count_items(struct bytes block, enum db_array array)
{
	if (array == DB_ARRAY_SLOTS)
		return block.size / sizeof(struct db_slot);
	return block.size &&
			       db_rows_measure(block, db_item_columns(array)) ==
				       block.size &&
			       db_rows_count(block.data) <= DB_BLOCK_ITEMS
		       ? db_rows_count(block.data)
		       : 0;
}

static enum ctxprof_status bad_block(const struct db_list *list,
				     struct ctxprof_error *err)
{
	return db_fail_damaged(err, list->records, &list->prefix,
			       "has a block missing or of the wrong size");
}

enum ctxprof_status db_block_get(struct db_records *records,
				 const struct db_dictionary_header *header,
				 enum db_array array, uint32_t number,
				 struct bytes *block, struct ctxprof_error *err)
{
	const struct db_list list = db_block_list(records, header->id);
	const uint32_t items = db_block_items(array);
	struct db_row row = { .columns = { array, number / items } };
	bool found;

	TRY(db_list_get(&list, &row, &found, err));
	*block = row.payload;
	if (number >= header->lengths[array] ||
	    count_items(*block, array) !=
		    MIN(header->lengths[array] - number / items * items, items))
		return bad_block(&list, err);
	return CTXPROF_OK;
}

enum ctxprof_status db_block_put(struct db_list_edit *edit, enum db_array array,
				 uint32_t block, const struct db_batch *items,
				 uint32_t count, struct ctxprof_error *err)
{
	const unsigned columns = db_item_columns(array);
	uint8_t packed[(DB_BLOCK_ITEMS + 2) * sizeof(union db_item)];
	struct db_row row = { .columns = { array, block } };
	struct db_extent extent = { 0 };

	db_extent_add(&extent, items, 0, count, columns);
	row.payload = (struct bytes){ packed, db_rows_pack(items, &extent,
							   columns, packed) };
	return db_edit_replace(edit, &row, err);
}

void db_item_scan(struct db_item_scan *scan, struct db_records *records,
		  uint32_t dictionary, enum db_array array)
{
	scan->array = array;
	scan->next = scan->end = 0;
	db_list_scan(&scan->blocks, db_block_list(records, dictionary));
	scan->blocks.row.columns[0] = array;
}

bool db_item_scan_block(struct db_item_scan *scan, struct ctxprof_error *err)
{
	const struct db_row *row = &scan->blocks.row;

	if (!db_list_next(&scan->blocks, err) || row->columns[0] != scan->array)
		return false;
	if ((uint64_t)row->columns[1] * DB_BLOCK_ITEMS != scan->end ||
	    !count_items(row->payload, scan->array)) {
		scan->blocks.status = bad_block(&scan->blocks.list, err);
		return false;
	}
	scan->end += db_rows_count(row->payload.data);
	return true;
}
