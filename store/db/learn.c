/* Storing names and function tables. They belong to no series. */
#include "store/base/sort.h"
#include "store/db/writer.h"
#include "store/format/table.h"

#include <stdlib.h>

static enum ctxprof_status put_name(struct ctxprof_records *records,
				    uint64_t guid, struct ctxprof_span name,
				    struct ctxprof_error *err)
{
	const struct ctxprof_key key =
		ctxprof_key_and64(ctxprof_key(CTXPROF_TABLE_NAMES), guid);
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

/* In key order, which fills LMDB's pages and spares it most searches. */
static enum ctxprof_status put_names(struct ctxprof_records *records,
				     const struct ctxprof_names *names,
				     const bool *known,
				     struct ctxprof_error *err)
{
	enum ctxprof_status status = CTXPROF_OK;
	ctxprof_keyed_array order = { 0 };

	if (!ctxprof_array_reserve(&order, names->list.count + 1))
		return ctxprof_fail_nomem(err);
	for (size_t i = 0; i < names->list.count; i++)
		if (!known || !known[i])
			order.items[order.count++] = (struct ctxprof_keyed){
				names->list.items[i].guid, i
			};
	if (!ctxprof_sort_keyed(order.items, order.count))
		status = ctxprof_fail_nomem(err);
	for (size_t i = 0; !status && i < order.count; i++) {
		const struct ctxprof_name *name =
			&names->list.items[order.items[i].value];

		status = put_name(records, name->guid,
				  ctxprof_name_text(names, name), err);
	}
	free(order.items);
	return status;
}

struct module {
	struct ctxprof_records *records;
	uint64_t id;
	struct ctxprof_names names;
};

static enum ctxprof_status
put_definition(void *context, const struct ctxprof_definition *definition,
	       struct ctxprof_error *err)
{
	struct module *module = context;
	const struct ctxprof_key key = ctxprof_hash_key(
		module->id, definition->guid, definition->counters);

	if (!ctxprof_names_set(&module->names, definition->guid,
			       definition->name))
		return ctxprof_fail_nomem(err);
	return ctxprof_record_put(module->records, &key, &definition->hash,
				  sizeof(definition->hash), err);
}

static enum ctxprof_status put_table(struct ctxprof_records *records,
				     const struct ctxprof_table *table,
				     struct ctxprof_error *err)
{
	const struct ctxprof_key key = ctxprof_key_and64(
		ctxprof_key(CTXPROF_TABLE_MODULES), table->module);
	struct ctxprof_scan stored = ctxprof_scan(records, key);
	struct module module = { .records = records, .id = table->module };
	enum ctxprof_status status;

	if (ctxprof_scan_next(&stored, err) || stored.status)
		return stored.status;
	CTXPROF_TRY(ctxprof_blob_put(
		records, &key,
		(struct ctxprof_bytes){ table->data, table->size }, err));
	status = ctxprof_table_visit(table, put_definition, &module, err);
	if (!status)
		status = put_names(records, &module.names, NULL, err);
	ctxprof_names_release(&module.names);
	return status;
}

enum ctxprof_status ctxprof_txn_learn_new(struct ctxprof_txn *txn,
					  const struct ctxprof_profile *profile,
					  const bool *known,
					  struct ctxprof_error *err)
{
	ctxprof_array_each(table, &profile->tables)
		CTXPROF_TRY(put_table(&txn->records, *table, err));
	return put_names(&txn->records, &profile->names, known, err);
}

enum ctxprof_status ctxprof_txn_learn(struct ctxprof_txn *txn,
				      const struct ctxprof_profile *profile,
				      struct ctxprof_error *err)
{
	return ctxprof_txn_learn_new(txn, profile, NULL, err);
}
