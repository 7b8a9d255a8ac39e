/* Storing names, function tables and source maps. They belong to no series. */
#include "store/db/clock.h"
#include "store/db/modules.h"
#include "store/db/names.h"
#include "store/db/writer.h"
#include "store/model/source.h"
#include "store/model/table.h"

#include <stdlib.h>

enum {
	WAITING_NAME_BYTES = 64 << 20,
	NAMES_AHEAD = 8, /* once sorted, each name's text is a cache miss */
};

static struct span waiting_name(const struct db_txn *txn,
				const struct keyed *name)
{
	const uint8_t *entry = txn->name_text.data + name->value;

	return (struct span){ (const char *)entry + 4, load32(entry) };
}

/* Keeps the best of the names from `*next` on that have one GUID. */
static enum ctxprof_status put_name(struct db_txn *txn,
				    struct db_list_edit *edit, size_t *next,
				    struct ctxprof_error *err)
{
	const struct keyed *names = txn->names.items;
	const uint64_t guid = names[*next].key;
	struct db_row row = db_name_row(guid);
	bool found;

	TRY(db_edit_take(edit, &row, &found, err));
	for (; *next < txn->names.count && names[*next].key == guid; ++*next) {
		const struct span name = waiting_name(txn, &names[*next]);

		if (*next + NAMES_AHEAD < txn->names.count)
			__builtin_prefetch(txn->name_text.data +
					   names[*next + NAMES_AHEAD].value);
		if (!row.payload.size ||
		    name_beats(guid, name, db_row_name(&row)))
			row.payload = (struct bytes){ (const void *)name.text,
						      name.length + 1 };
	}
	return db_edit_put(edit, &row, err);
}

/* Most names are known, and then their runs are not to be written again. */
static enum ctxprof_status drop_known_names(struct db_txn *txn,
					    struct ctxprof_error *err)
{
	struct db_list_finder finder = { .list = db_name_list(&txn->records) };
	size_t kept = 0;

	array_each(name, &txn->names) {
		struct db_row row = db_name_row(name->key);
		bool found;

		TRY(db_list_find(&finder, &row, &found, err));
		if (!found || name_beats(name->key, waiting_name(txn, name),
					 db_row_name(&row)))
			txn->names.items[kept++] = *name;
	}
	txn->names.count = kept;
	return CTXPROF_OK;
}

enum ctxprof_status db_txn_save_names(struct db_txn *txn,
				      struct ctxprof_error *err)
{
	struct db_list_edit edit = { .list = db_name_list(&txn->records) };
	enum ctxprof_status status;

	if (txn->name_text.failed ||
	    !sort_keyed(txn->names.items, txn->names.count))
		return fail_nomem(err);
	status = drop_known_names(txn, err);
	for (size_t next = 0; !status && next < txn->names.count;)
		status = put_name(txn, &edit, &next, err);
	txn->names.count = txn->name_text.size = 0;
	return db_edit_end(&edit, status, err);
}

enum ctxprof_status db_txn_add_name(struct db_txn *txn, uint64_t guid,
				    struct span name, struct ctxprof_error *err)
{
	struct buffer *text = &txn->name_text;

	if (!array_push(&txn->names, (struct keyed){ guid, text->size }))
		return fail_nomem(err);
	buffer_put32(text, (uint32_t)name.length);
	buffer_put(text, name.text, name.length);
	buffer_put(text, "", 1);
	return text->size < WAITING_NAME_BYTES ? CTXPROF_OK
					       : db_txn_save_names(txn, err);
}

/* A table or map that is being taken apart. */
struct learn_module {
	struct db_txn *txn;
	db_pieces pieces;
	db_index_entries index;
};

static enum ctxprof_status add_entry(struct learn_module *module,
				     struct db_index_entry entry,
				     struct ctxprof_error *err)
{
	return array_push(&module->index, entry) ? CTXPROF_OK : fail_nomem(err);
}

static enum ctxprof_status add_definition(void *context,
					  const struct definition *found,
					  struct ctxprof_error *err)
{
	struct learn_module *module = context;

	TRY(db_txn_add_name(module->txn, found->guid, found->name, err));
	return add_entry(module,
			 (struct db_index_entry){ found->guid, found->counters,
						  found->hash },
			 err);
}

enum ctxprof_status db_txn_use_table(struct db_txn *txn, uint64_t module,
				     struct ctxprof_error *err)
{
	const struct db_key key =
		db_key_and64(db_meta_key(DB_META_TABLE_USES), module);
	const struct db_table_use use = { db_clock_past(&txn->meta.clock),
					  txn->meta.next_id };

	return db_record_put(&txn->records, &key, &use, sizeof(use), err);
}

/* Indexes a piece. Its inlined functions are in no table, so need names. */
static enum ctxprof_status add_uses(struct learn_module *module,
				    uint32_t number,
				    const struct source_unit *unit,
				    struct ctxprof_error *err)
{
	struct db_index_entry entry = { .number = number };

	for (uint32_t i = 0; i < unit->raw.counts[RAW_SOURCE_SYMBOLS]; i++) {
		entry.guid = unit->guids[i];
		entry.value = unit->uses[i];
		if (!entry.value || !entry.guid)
			continue;
		TRY(db_txn_add_name(module->txn, entry.guid, unit->names[i],
				    err));
		TRY(add_entry(module, entry, err));
	}
	entry.value = SOURCE_FILE;
	for (uint32_t i = 0; i < unit->raw.counts[RAW_SOURCE_FILES]; i++) {
		entry.guid = source_file_key(unit->raw.files[i].path);
		TRY(add_entry(module, entry, err));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status add_piece(void *context, uint32_t number,
				     struct bytes piece,
				     struct ctxprof_error *err)
{
	struct learn_module *module = context;
	struct source_unit unit = { 0 };
	enum ctxprof_status status;

	if (!array_push(&module->pieces, piece))
		return fail_nomem(err);
	status = source_unit_decode(&unit, piece, err)
			 ?: add_uses(module, number, &unit, err);
	source_unit_release(&unit);
	return status;
}

/* End to end, the pieces are the whole table again. */
static enum ctxprof_status cut_table(struct learn_module *module,
				     const struct function_table *table,
				     struct ctxprof_error *err)
{
	struct raw_table at = { .bytes = table->data, .size = table->size };

	for (size_t start = 0, end; start < table->size; start = end) {
		end = raw_table_next_unit(&at) ? at.unit_end : table->size;
		if (!array_push(
			    &module->pieces,
			    (struct bytes){ table->data + start, end - start }))
			return fail_nomem(err);
	}
	return table_visit(table, add_definition, module, err);
}

enum ctxprof_status db_txn_learn_table(struct db_txn *txn,
				       const struct function_table *table,
				       struct ctxprof_error *err)
{
	const struct db_module stored = { &txn->records, table->module,
					  table->is_source_map };
	struct learn_module module = { .txn = txn };
	enum ctxprof_status status;
	bool known;

	TRY(db_txn_use_table(txn, table->module, err));
	TRY(db_module_has(stored, &known, err));
	if (known)
		return CTXPROF_OK;
	status = table->is_source_map
			 ? source_map_visit(table, add_piece, &module, err)
			 : cut_table(&module, table, err);
	status = status
			 ?: db_module_put(stored, &module.pieces, &module.index,
					  err);
	free(module.pieces.items);
	free(module.index.items);
	return status;
}

enum ctxprof_status db_txn_learn_tables(struct db_txn *txn,
					const struct profile *profile,
					struct ctxprof_error *err)
{
	array_each(table, &profile->tables)
		TRY(db_txn_learn_table(txn, *table, err));
	return CTXPROF_OK;
}

enum ctxprof_status db_txn_learn_names(struct db_txn *txn,
				       const struct profile *profile,
				       const bool *known,
				       struct ctxprof_error *err)
{
	const struct names *names = &profile->names;

	array_each(name, &names->list)
		if (!known || !known[name - names->list.items])
			TRY(db_txn_add_name(txn, name->guid,
					    name_text(names, name), err));
	return CTXPROF_OK;
}

enum ctxprof_status db_txn_learn(struct db_txn *txn,
				 const struct profile *profile,
				 struct ctxprof_error *err)
{
	const struct db_key key =
		db_key_and32(db_key_and64(db_meta_key(DB_META_NAME_LISTS),
					  db_clock_past(&txn->meta.clock)),
			     txn->meta.next_id++);
	struct buffer guids = { 0 };
	enum ctxprof_status status;

	TRY(db_txn_learn_tables(txn, profile, err));
	TRY(db_txn_learn_names(txn, profile, NULL, err));
	array_each(name, &profile->names.list)
		buffer_put64(&guids, name->guid);
	status = guids.failed ? fail_nomem(err)
			      : db_blob_put(&txn->records, &key,
					    buffer_bytes(&guids), err);
	buffer_release(&guids);
	return status;
}
