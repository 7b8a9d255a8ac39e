/* Storing names and function tables. They belong to no series. */
#include "store/db/writer.h"
#include "store/format/table.h"

enum {
	WAITING_NAME_BYTES = 64 << 20,
	NAMES_AHEAD = 8, /* once sorted, each name's text is a cache miss */
};

static enum ctxprof_status put_name(struct ctxprof_records *records,
				    uint64_t guid, struct ctxprof_span name,
				    struct ctxprof_error *err)
{
	const struct ctxprof_key key = ctxprof_name_key(guid);
	struct ctxprof_bytes known;

	CTXPROF_TRY(ctxprof_record_insert(records, &key, name.text,
					  name.length + 1, &known, err));
	if (!known.size ||
	    !ctxprof_name_beats(guid, name,
				(struct ctxprof_span){ (const char *)known.data,
						       known.size - 1 }))
		return CTXPROF_OK;
	return ctxprof_record_put(records, &key, name.text, name.length + 1,
				  err);
}

enum ctxprof_status ctxprof_txn_save_names(struct ctxprof_txn *txn,
					   struct ctxprof_error *err)
{
	if (txn->name_text.failed ||
	    !ctxprof_sort_keyed(txn->names.items, txn->names.count))
		return ctxprof_fail_nomem(err);
	ctxprof_array_each(name, &txn->names) {
		const uint8_t *entry = txn->name_text.data + name->value;
		const struct ctxprof_span text = { (const char *)entry + 4,
						   ctxprof_load32(entry) };

		if (txn->names.items + txn->names.count - name > NAMES_AHEAD)
			__builtin_prefetch(txn->name_text.data +
					   name[NAMES_AHEAD].value);
		CTXPROF_TRY(put_name(&txn->records, name->key, text, err));
	}
	txn->names.count = txn->name_text.size = 0;
	return CTXPROF_OK;
}

static enum ctxprof_status add_name(struct ctxprof_txn *txn, uint64_t guid,
				    struct ctxprof_span name,
				    struct ctxprof_error *err)
{
	struct ctxprof_buffer *text = &txn->name_text;

	if (!ctxprof_array_push(&txn->names,
				(struct ctxprof_keyed){ guid, text->size }))
		return ctxprof_fail_nomem(err);
	ctxprof_put32(text, (uint32_t)name.length);
	ctxprof_put(text, name.text, name.length);
	ctxprof_put(text, "", 1);
	return text->size < WAITING_NAME_BYTES
		       ? CTXPROF_OK
		       : ctxprof_txn_save_names(txn, err);
}

struct module {
	struct ctxprof_txn *txn;
	uint64_t id;
};

static enum ctxprof_status
put_definition(void *context, const struct ctxprof_definition *definition,
	       struct ctxprof_error *err)
{
	const struct module *module = context;
	const struct ctxprof_key key = ctxprof_hash_key(
		module->id, definition->guid, definition->counters);

	CTXPROF_TRY(
		add_name(module->txn, definition->guid, definition->name, err));
	return ctxprof_record_put(&module->txn->records, &key,
				  &definition->hash, sizeof(definition->hash),
				  err);
}

static enum ctxprof_status put_table(struct ctxprof_txn *txn,
				     const struct ctxprof_table *table,
				     struct ctxprof_error *err)
{
	const struct ctxprof_key key = ctxprof_key_and64(
		ctxprof_key(CTXPROF_TABLE_MODULES), table->module);
	const struct ctxprof_bytes blob = { table->data, table->size };
	struct ctxprof_scan stored = ctxprof_scan(&txn->records, key);
	struct module module = { txn, table->module };

	if (ctxprof_scan_next(&stored, err) || stored.status)
		return stored.status;
	CTXPROF_TRY(ctxprof_blob_put(&txn->records, &key, blob, err));
	return ctxprof_table_visit(table, put_definition, &module, err);
}

enum ctxprof_status ctxprof_txn_learn_new(struct ctxprof_txn *txn,
					  const struct ctxprof_profile *profile,
					  const bool *known,
					  struct ctxprof_error *err)
{
	const struct ctxprof_names *names = &profile->names;

	ctxprof_array_each(table, &profile->tables)
		CTXPROF_TRY(put_table(txn, *table, err));
	ctxprof_array_each(name, &names->list)
		if (!known || !known[name - names->list.items])
			CTXPROF_TRY(add_name(txn, name->guid,
					     ctxprof_name_text(names, name),
					     err));
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_txn_learn(struct ctxprof_txn *txn,
				      const struct ctxprof_profile *profile,
				      struct ctxprof_error *err)
{
	return ctxprof_txn_learn_new(txn, profile, NULL, err);
}
