#include "store/db/modules.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
	DIGEST_COLUMNS = 4,

	/* A GUID, a number and a value. */
	INDEX_KEYS = 3,
	INDEX_COLUMNS = 5,
};

static struct db_key module_key(enum db_table table, uint64_t module)
{
	return db_key_and64(db_key(table), module);
}

static struct db_list piece_list(struct db_module module)
{
	return (struct db_list){ module.records,
				 db_key_and32(module_key(DB_TABLE_MODULES,
							 module.id),
					      module.map),
				 .keys = 1, .columns = 1 + DIGEST_COLUMNS };
}

static struct db_list index_list(struct db_module module)
{
	return (struct db_list){ module.records,
				 db_key_and32(
					 module_key(DB_TABLE_HASHES, module.id),
					 module.map),
				 .keys = INDEX_KEYS, .columns = INDEX_COLUMNS };
}

static struct db_row row_of(struct db_index_entry entry)
{
	return (struct db_row){ .columns = {
					(uint32_t)(entry.guid >> 32),
					(uint32_t)entry.guid,
					entry.number,
					(uint32_t)(entry.value >> 32),
					(uint32_t)entry.value,
				} };
}

static struct db_index_entry entry_of(const uint32_t *row)
{
	return (struct db_index_entry){ (uint64_t)row[0] << 32 | row[1], row[2],
					(uint64_t)row[3] << 32 | row[4] };
}

/* Of the count of a piece's users if `what` is 0, and of its blob if 1. */
static struct db_key piece_key(const struct db_row *row, uint32_t what)
{
	return db_key_and32(db_key_and(db_key(DB_TABLE_PIECES),
				       row->columns + 1,
				       DIGEST_COLUMNS * sizeof(uint32_t)),
			    what);
}

enum ctxprof_status db_module_has(struct db_module module, bool *has,
				  struct ctxprof_error *err)
{
	struct db_scan scan =
		db_scan(module.records, piece_list(module).prefix);

	*has = db_scan_next(&scan, err);
	return scan.status;
}

static enum ctxprof_status put_bytes(struct db_records *records,
				     const struct db_key *key,
				     struct bytes piece,
				     struct ctxprof_error *err)
{
	struct buffer packed = { 0 };
	enum ctxprof_status status;

	db_compress(&records->codec, piece, &packed);
	status = packed.failed ? fail_nomem(err)
			       : db_blob_put(records, key,
					     buffer_bytes(&packed), err);
	buffer_release(&packed);
	return status;
}

static enum ctxprof_status put_piece(struct db_list_edit *edit, uint32_t number,
				     struct bytes piece,
				     struct ctxprof_error *err)
{
	const XXH128_hash_t digest = XXH3_128bits(piece.data, piece.size);
	struct db_records *records = edit->list.records;
	struct db_row row = { .columns = { number } };
	struct db_key key;
	uint64_t users = 0;
	bool found;

	memcpy(row.columns + 1, &digest, sizeof(digest));
	key = piece_key(&row, 0);
	TRY(db_record_read(records, &key, &users, sizeof(users), &found, err));
	users++;
	TRY(db_record_put(records, &key, &users, sizeof(users), err));
	key = piece_key(&row, 1);
	if (!found)
		TRY(put_bytes(records, &key, piece, err));
	return db_edit_replace(edit, &row, err);
}

/* They are in one array, so their addresses keep the sort stable. */
static int compare_entries(const void *left, const void *right)
{
	const struct db_index_entry *const *a = left, *const *b = right;

	return COMPARE((*a)->guid, (*b)->guid)
		?: COMPARE((*a)->number, (*b)->number) ?: COMPARE(*a, *b);
}

static enum ctxprof_status put_index(struct db_module module,
				     const db_index_entries *index,
				     struct ctxprof_error *err)
{
	const struct db_index_entry **order =
		(const struct db_index_entry **)calloc(index->count + 1,
						       sizeof(*order));
	struct db_list_edit edit = { .list = index_list(module) };
	enum ctxprof_status status = CTXPROF_OK;

	if (!order)
		return fail_nomem(err);
	for (size_t i = 0; i < index->count; i++)
		order[i] = &index->items[i];
	qsort((void *)order, index->count, sizeof(*order), compare_entries);
	for (size_t i = 0; !status && i < index->count; i++) {
		const struct db_row row = row_of(*order[i]);

		if (i + 1 == index->count ||
		    order[i + 1]->guid != order[i]->guid ||
		    order[i + 1]->number != order[i]->number)
			status = db_edit_replace(&edit, &row, err);
	}
	free((void *)order);
	return db_edit_end(&edit, status, err);
}

enum ctxprof_status db_module_put(struct db_module module,
				  const db_pieces *pieces,
				  const db_index_entries *index,
				  struct ctxprof_error *err)
{
	struct db_list_edit edit = { .list = piece_list(module) };
	enum ctxprof_status status = CTXPROF_OK;

	for (uint32_t i = 0; !status && i < pieces->count; i++)
		status = put_piece(&edit, i, pieces->items[i], err);
	return db_edit_end(&edit, status, err) ?: put_index(module, index, err);
}

static enum ctxprof_status read_piece(struct db_records *records,
				      const struct db_row *row,
				      struct buffer *out,
				      struct ctxprof_error *err)
{
	const struct db_key key = piece_key(row, 1);
	struct buffer packed = { 0 };
	const enum ctxprof_status status =
		db_blob_get(records, &key, &packed, err)
			?: db_record_decoded(
				   records, &key,
				   db_decompress_onto(&records->codec,
						      buffer_bytes(&packed),
						      out),
				   err);

	buffer_release(&packed);
	return status;
}

enum ctxprof_status db_module_read(struct db_module module, uint32_t number,
				   struct buffer *out,
				   struct ctxprof_error *err)
{
	struct db_list_scan scan;

	db_list_scan(&scan, piece_list(module));
	if (number != NO_INDEX)
		scan.row.columns[0] = number;
	while (db_list_next(&scan, err) && scan.row.columns[0] <= number)
		TRY(read_piece(module.records, &scan.row, out, err));
	return scan.status;
}

enum ctxprof_status db_module_find(struct db_module module, uint64_t guid,
				   db_index_entries *entries,
				   struct ctxprof_error *err)
{
	struct db_list_scan scan;

	db_list_scan(&scan, index_list(module));
	scan.row = row_of((struct db_index_entry){ .guid = guid });
	while (db_list_next(&scan, err) &&
	       entry_of(scan.row.columns).guid == guid)
		if (!array_push(entries, entry_of(scan.row.columns)))
			return fail_nomem(err);
	return scan.status;
}

enum ctxprof_status db_hash_get(struct db_records *records,
				struct db_list_finder *finder,
				struct function *function,
				struct ctxprof_error *err)
{
	struct db_row row = row_of((struct db_index_entry){
		.guid = function->guid, .number = function->counters });

	if (!finder->list.records ||
	    db_key_get64(&finder->list.prefix, 0) != function->shape)
		*finder = (struct db_list_finder){
			.list = index_list((struct db_module){
				records, function->shape, false }),
		};
	TRY(db_list_find(finder, &row, &function->hashed, err));
	function->hash = entry_of(row.columns).value;
	return CTXPROF_OK;
}

enum ctxprof_status
db_modules_each_guid(struct db_records *records, const uint64_t *module,
		     bool (*visit)(void *context, uint64_t guid), void *context,
		     struct ctxprof_error *err)
{
	struct db_scan scan =
		db_scan(records, module ? module_key(DB_TABLE_HASHES, *module)
					: db_key(DB_TABLE_HASHES));
	uint32_t row[INDEX_COLUMNS];

	while (db_scan_next(&scan, err)) {
		if (!db_rows_measure(scan.value, INDEX_COLUMNS))
			return db_record_decoded(records, &scan.key,
						 CTXPROF_DAMAGED, err);
		for (uint32_t i = 0; i < db_rows_count(scan.value.data); i++) {
			db_rows_get(scan.value.data, INDEX_COLUMNS, i, row);
			if (!visit(context, entry_of(row).guid))
				return fail_nomem(err);
		}
	}
	return scan.status;
}

static enum ctxprof_status release_pieces(struct db_module module,
					  struct ctxprof_error *err)
{
	struct db_list_scan scan;

	db_list_scan(&scan, piece_list(module));
	while (db_list_next(&scan, err)) {
		struct db_key key = piece_key(&scan.row, 0);
		uint64_t users;

		TRY(db_record_read(module.records, &key, &users, sizeof(users),
				   NULL, err));
		if (--users) {
			TRY(db_record_put(module.records, &key, &users,
					  sizeof(users), err));
			continue;
		}
		key.size -= 4; /* for both records */
		TRY(db_records_remove(module.records, &key, err));
	}
	return scan.status;
}

enum ctxprof_status db_module_remove(struct db_records *records,
				     uint64_t module, struct ctxprof_error *err)
{
	const struct db_key lists = module_key(DB_TABLE_MODULES, module);
	const struct db_key indexes = module_key(DB_TABLE_HASHES, module);

	TRY(release_pieces((struct db_module){ records, module, false }, err));
	TRY(release_pieces((struct db_module){ records, module, true }, err));
	TRY(db_records_remove(records, &lists, err));
	return db_records_remove(records, &indexes, err);
}
