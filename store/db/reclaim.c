/*
 * Tables and names may arrive before their counts, so being unused is not
 * enough for one to go. Whatever is removed here makes candidates of those that
 * came with it, and so does waiting too long. What remains in the store then
 * spares the ones that it needs.
 */
#include "store/db/reclaim.h"

#include "store/db/modules.h"
#include "store/db/names.h"
#include "store/db/renumber.h"
#include "store/db/symfiles.h"

#include <stdlib.h>

struct reclaim {
	struct db_txn *txn;
	struct db_records *records;
	struct db_losses *losses;

	keyed_array series; /* the series that stay, by dictionary */
	struct db_dictionary_users users;

	/* The candidates. A value is set once its key has been spared. */
	keyed_array modules, guids;
};

static bool propose(void *candidates, uint64_t key)
{
	return keys_add(candidates, key);
}

static bool spare(void *candidates, uint64_t key)
{
	struct keyed *candidate = keys_find(candidates, key);

	if (candidate)
		candidate->value = true;
	return true;
}

static bool propose_function(void *context, uint32_t kind,
			     const struct db_function *record)
{
	struct reclaim *reclaim = context;

	return propose(&reclaim->guids, record->guid) &&
	       (!(kind & KIND_CONTEXTUAL) || !record->counters ||
		propose(&reclaim->modules, record->shape));
}

static bool spare_module(void *context, uint32_t kind,
			 const struct db_function *record)
{
	struct reclaim *reclaim = context;

	if (kind & KIND_CONTEXTUAL && record->counters)
		spare(&reclaim->modules, record->shape);
	return true;
}

static bool spare_name(void *context, uint32_t kind,
		       const struct db_function *record)
{
	struct reclaim *reclaim = context;

	(void)kind;
	return spare(&reclaim->guids, record->guid);
}

static enum ctxprof_status
visit_functions(struct reclaim *reclaim,
		const struct db_dictionary_header *header,
		db_function_visitor *visit, struct ctxprof_error *err)
{
	struct db_item_scan scan;
	union db_item item;

	db_item_scan(&scan, reclaim->records, header->id, DB_ARRAY_FUNCTIONS);
	while (db_item_next(&scan, DB_ARRAY_FUNCTIONS, &item, err))
		if (!visit(reclaim, header->kind, &item.function))
			return fail_nomem(err);
	return scan.blocks.status;
}

static bool next_dictionary(struct db_scan *scan,
			    struct db_dictionary_header *header,
			    struct ctxprof_error *err)
{
	return db_scan_next(scan, err) &&
	       !(scan->status =
			 db_record_read(scan->records, &scan->key, header,
					sizeof(*header), NULL, err));
}

static enum ctxprof_status visit_all_functions(struct reclaim *reclaim,
					       db_function_visitor *visit,
					       struct ctxprof_error *err)
{
	struct db_scan scan =
		db_scan(reclaim->records, db_key(DB_TABLE_DICTIONARIES));
	struct db_dictionary_header header;

	while (next_dictionary(&scan, &header, err))
		TRY(visit_functions(reclaim, &header, visit, err));
	return scan.status;
}

static enum ctxprof_status
visit_metadata(struct reclaim *reclaim, struct db_sum_id id,
	       bool (*visit)(void *guids, uint64_t guid),
	       struct ctxprof_error *err)
{
	struct metadata *metadata = NULL;
	enum ctxprof_status status =
		db_sum_metadata(reclaim->records, id, &metadata, err);

	if (!status && !metadata_each_guid(metadata, visit, &reclaim->guids))
		status = fail_nomem(err);
	metadata_free(metadata);
	return status;
}

static enum ctxprof_status list_series(struct reclaim *reclaim,
				       struct ctxprof_error *err)
{
	struct db_scan scan =
		db_scan(reclaim->records, db_key(DB_TABLE_SERIES));
	keyed_array *series = &reclaim->series;
	struct db_stored_series stored;

	while (db_series_next(&scan, &stored, err))
		if (!array_push(series,
				(struct keyed){ stored.dictionary, stored.id }))
			return fail_nomem(err);
	TRY(scan.status);
	return sort_keyed(series->items, series->count) ? CTXPROF_OK
							: fail_nomem(err);
}

/* For the dictionary whose key and header are in `users`. */
static enum ctxprof_status shrink_dictionary(struct reclaim *reclaim,
					     struct ctxprof_error *err)
{
	struct db_dictionary_users *users = &reclaim->users;
	const keyed_array *series = &reclaim->series;
	const uint32_t id = users->header.id;

	users->series.count = 0;
	for (size_t i = keys_seek(series, id);
	     i < series->count && series->items[i].key == id; i++)
		if (!array_push(&users->series,
				(uint32_t)series->items[i].value))
			return fail_nomem(err);
	if (users->series.count && reclaim->losses->frugal)
		return CTXPROF_OK;
	if (users->series.count)
		return db_renumber(reclaim->txn, users, propose_function,
				   reclaim, err);
	TRY(visit_functions(reclaim, &users->header, propose_function, err));
	return db_dictionary_remove(reclaim->records, &users->key, id, err);
}

static enum ctxprof_status shrink_dictionaries(struct reclaim *reclaim,
					       struct ctxprof_error *err)
{
	struct db_scan scan =
		db_scan(reclaim->records, db_key(DB_TABLE_DICTIONARIES));
	struct db_dictionary_users *users = &reclaim->users;

	if (!keys_sort_unique(&reclaim->losses->shrunk))
		return fail_nomem(err);
	TRY(list_series(reclaim, err));
	while (next_dictionary(&scan, &users->header, err)) {
		users->key = scan.key;
		/* A roll-up may have replaced its last series. */
		if (keys_find(&reclaim->losses->shrunk, users->header.id) ||
		    !keys_find(&reclaim->series, users->header.id))
			TRY(shrink_dictionary(reclaim, err));
	}
	return scan.status;
}

static enum ctxprof_status propose_waiting_tables(struct reclaim *reclaim,
						  struct ctxprof_error *err)
{
	struct db_scan scan =
		db_scan(reclaim->records, db_meta_key(DB_META_TABLE_USES));
	uint64_t used;

	while (db_scan_next(&scan, err)) {
		db_value_copy(scan.value, &used, sizeof(used));
		if (used < reclaim->losses->waiting_before &&
		    !propose(&reclaim->modules, db_key_get64(&scan.key, 4)))
			return fail_nomem(err);
	}
	return scan.status;
}

/* Proposes the names of the lists that are too old, or else spares all. */
static enum ctxprof_status visit_name_lists(struct reclaim *reclaim,
					    bool too_old,
					    struct ctxprof_error *err)
{
	struct db_scan scan =
		db_scan(reclaim->records, db_meta_key(DB_META_NAME_LISTS));

	while (db_scan_next(&scan, err) &&
	       (!too_old ||
		db_key_get64(&scan.key, 4) < reclaim->losses->waiting_before)) {
		for (size_t at = 0; at + 8 <= scan.value.size; at += 8)
			if (!(too_old ? propose
				      : spare)(&reclaim->guids,
					       load64(scan.value.data + at)))
				return fail_nomem(err);
		if (too_old)
			TRY(db_records_remove(scan.records, &scan.key, err));
	}
	return scan.status;
}

static enum ctxprof_status remove_tables(struct reclaim *reclaim,
					 struct ctxprof_error *err)
{
	if (!reclaim->modules.count)
		return CTXPROF_OK;
	if (!keys_sort_unique(&reclaim->modules))
		return fail_nomem(err);
	TRY(visit_all_functions(reclaim, spare_module, err));
	array_each(module, &reclaim->modules) {
		const struct db_key key = db_key_and64(
			db_meta_key(DB_META_TABLE_USES), module->key);

		if (module->value || reclaim->losses->keep_tables) {
			TRY(db_txn_use_table(reclaim->txn, module->key, err));
			continue;
		}
		TRY(db_modules_each_guid(reclaim->records, &module->key,
					 propose, &reclaim->guids, err));
		TRY(db_module_remove(reclaim->records, module->key, err));
		TRY(db_records_remove(reclaim->records, &key, err));
	}
	return CTXPROF_OK;
}

/* A window's metadata may hold traces that the total's has no room for. */
static enum ctxprof_status spare_metadata(struct reclaim *reclaim,
					  struct ctxprof_error *err)
{
	struct db_scan scan =
		db_scan(reclaim->records, db_key(DB_TABLE_METADATA));

	while (db_scan_next(&scan, err)) {
		const uint64_t sum = db_key_get64(&scan.key, 0);
		const struct db_sum_id id = { (uint32_t)(sum >> 32),
					      (uint32_t)sum };

		if (!db_key_last32(&scan.key)) /* its first part */
			TRY(visit_metadata(reclaim, id, spare, err));
	}
	return scan.status;
}

static enum ctxprof_status remove_names(struct reclaim *reclaim,
					struct ctxprof_error *err)
{
	struct db_list_edit edit = { .list = db_name_list(reclaim->records) };
	enum ctxprof_status status = CTXPROF_OK;

	if (!reclaim->guids.count)
		return CTXPROF_OK;
	if (!keys_sort_unique(&reclaim->guids))
		return fail_nomem(err);
	TRY(visit_all_functions(reclaim, spare_name, err));
	TRY(db_modules_each_guid(reclaim->records, NULL, spare, &reclaim->guids,
				 err));
	TRY(spare_metadata(reclaim, err));
	TRY(visit_name_lists(reclaim, false, err));
	array_each(guid, &reclaim->guids) {
		struct db_row row = db_name_row(guid->key);
		bool found;

		if (!status && !guid->value)
			status = db_edit_take(&edit, &row, &found, err);
	}
	return db_edit_end(&edit, status, err);
}

static enum ctxprof_status run(struct reclaim *reclaim, bool *changed,
			       struct ctxprof_error *err)
{
	if (!reclaim->losses->frugal) {
		TRY(db_txn_expire_symfiles(reclaim->txn,
					   reclaim->losses->waiting_before,
					   changed, err));
		TRY(propose_waiting_tables(reclaim, err));
		TRY(visit_name_lists(reclaim, true, err));
	}
	if (!reclaim->losses->list.count && !reclaim->losses->shrunk.count &&
	    !reclaim->modules.count && !reclaim->guids.count)
		return CTXPROF_OK;
	*changed = true;
	array_each(loss, &reclaim->losses->list) {
		const struct db_sum_id total = { loss->series, DB_ALL_TIME };

		if (!keys_add(&reclaim->losses->shrunk, loss->dictionary))
			return fail_nomem(err);
		/* The names of vtables are in no dictionary. */
		if (loss->whole)
			TRY(visit_metadata(reclaim, total, propose, err));
	}
	TRY(db_txn_update_totals(reclaim->txn, err));
	if (!reclaim->losses->more)
		TRY(shrink_dictionaries(reclaim, err));
	TRY(remove_tables(reclaim, err));
	return reclaim->losses->frugal ? CTXPROF_OK
				       : remove_names(reclaim, err);
}

enum ctxprof_status db_reclaim(struct db_txn *txn, struct db_losses *losses,
			       bool *changed, struct ctxprof_error *err)
{
	struct reclaim reclaim = { .txn = txn,
				   .records = &txn->records,
				   .losses = losses };
	const enum ctxprof_status status = run(&reclaim, changed, err);

	free(reclaim.series.items);
	free(reclaim.users.series.items);
	free(reclaim.modules.items);
	free(reclaim.guids.items);
	return status;
}
