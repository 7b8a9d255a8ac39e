/* Storing names, function tables and source maps. They belong to no series. */
#include "store/db/clock.h"
#include "store/db/writer.h"
#include "store/model/source.h"
#include "store/model/table.h"

enum {
	WAITING_NAME_BYTES = 64 << 20,
	NAMES_AHEAD = 8, /* once sorted, each name's text is a cache miss */
};

static enum ctxprof_status put_name(struct db_records *records, uint64_t guid,
				    struct span name, struct ctxprof_error *err)
{
	const struct db_key key = db_name_key(guid);
	struct bytes known;

	TRY(db_record_insert(records, &key, name.text, name.length + 1, &known,
			     err));
	if (!known.size || !name_beats(guid, name,
				       (struct span){ (const char *)known.data,
						      known.size - 1 }))
		return CTXPROF_OK;
	return db_record_put(records, &key, name.text, name.length + 1, err);
}

enum ctxprof_status db_txn_save_names(struct db_txn *txn,
				      struct ctxprof_error *err)
{
	if (txn->name_text.failed ||
	    !sort_keyed(txn->names.items, txn->names.count))
		return fail_nomem(err);
	array_each(name, &txn->names) {
		const uint8_t *entry = txn->name_text.data + name->value;
		const struct span text = { (const char *)entry + 4,
					   load32(entry) };

		if (txn->names.items + txn->names.count - name > NAMES_AHEAD)
			__builtin_prefetch(txn->name_text.data +
					   name[NAMES_AHEAD].value);
		TRY(put_name(&txn->records, name->key, text, err));
	}
	txn->names.count = txn->name_text.size = 0;
	return CTXPROF_OK;
}

static enum ctxprof_status add_name(struct db_txn *txn, uint64_t guid,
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

struct learn_module {
	struct db_txn *txn;
	uint64_t id;
};

static enum ctxprof_status put_definition(void *context,
					  const struct definition *definition,
					  struct ctxprof_error *err)
{
	const struct learn_module *module = context;
	const struct db_key key =
		db_hash_key(module->id, definition->guid, definition->counters);

	TRY(add_name(module->txn, definition->guid, definition->name, err));
	return db_record_put(&module->txn->records, &key, &definition->hash,
			     sizeof(definition->hash), err);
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

enum ctxprof_status db_txn_use_all_tables(struct db_txn *txn,
					  struct ctxprof_error *err)
{
	struct db_scan scan = db_scan(&txn->records, db_key(DB_TABLE_MODULES));

	while (db_scan_next(&scan, err))
		TRY(db_txn_use_table(txn, db_key_get64(&scan.key, 0), err));
	return scan.status;
}

/* Indexes a piece. Its inlined functions are in no table, so need names. */
static enum ctxprof_status put_uses(const struct learn_module *module,
				    uint32_t number,
				    const struct source_unit *unit,
				    struct ctxprof_error *err)
{
	for (uint32_t i = 0; i < unit->raw.counts[RAW_SOURCE_SYMBOLS]; i++) {
		const struct db_key key =
			db_key_and32(db_source_key(module->id, unit->guids[i]),
				     DB_SOURCE_USE + number);

		if (!unit->uses[i] || !unit->guids[i])
			continue;
		TRY(add_name(module->txn, unit->guids[i], unit->names[i], err));
		TRY(db_record_put(&module->txn->records, &key, &unit->uses[i],
				  1, err));
	}
	for (uint32_t i = 0; i < unit->raw.counts[RAW_SOURCE_FILES]; i++) {
		const struct db_key key = db_key_and32(
			db_source_key(module->id,
				      source_file_key(unit->raw.files[i].path)),
			DB_SOURCE_USE + number);

		TRY(db_record_put(&module->txn->records, &key,
				  &(uint8_t){ SOURCE_FILE }, 1, err));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status put_piece(void *context, uint32_t number,
				     struct bytes piece,
				     struct ctxprof_error *err)
{
	const struct learn_module *module = context;
	const struct db_key key =
		db_key_and32(db_source_key(module->id, 0), number);
	struct source_unit unit = { 0 };
	const enum ctxprof_status status = source_unit_decode(&unit, piece, err)
		?: db_blob_put(&module->txn->records, &key, piece, err)
		?: put_uses(module, number, &unit, err);

	source_unit_release(&unit);
	return status;
}

static enum ctxprof_status put_source_map(struct db_txn *txn,
					  const struct function_table *map,
					  struct ctxprof_error *err)
{
	struct db_scan stored =
		db_scan(&txn->records, db_source_key(map->module, 0));
	struct learn_module module = { txn, map->module };

	TRY(db_txn_use_table(txn, map->module, err));
	if (db_scan_next(&stored, err) || stored.status)
		return stored.status;
	return source_map_visit(map, put_piece, &module, err);
}

static enum ctxprof_status put_table(struct db_txn *txn,
				     const struct function_table *table,
				     struct ctxprof_error *err)
{
	const struct db_key key =
		db_key_and64(db_key(DB_TABLE_MODULES), table->module);
	const struct bytes blob = { table->data, table->size };
	struct db_scan stored = db_scan(&txn->records, key);
	struct learn_module module = { txn, table->module };

	TRY(db_txn_use_table(txn, table->module, err));
	if (db_scan_next(&stored, err) || stored.status)
		return stored.status;
	TRY(db_blob_put(&txn->records, &key, blob, err));
	return table_visit(table, put_definition, &module, err);
}

enum ctxprof_status db_txn_learn_tables(struct db_txn *txn,
					const struct profile *profile,
					struct ctxprof_error *err)
{
	array_each(table, &profile->tables)
		TRY((*table)->is_source_map ? put_source_map(txn, *table, err)
					    : put_table(txn, *table, err));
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
			TRY(add_name(txn, name->guid, name_text(names, name),
				     err));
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
