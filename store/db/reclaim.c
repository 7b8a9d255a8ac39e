/*
 * Tables and names may arrive before their counts, so being unused is not
 * enough for one to go. Whatever is removed here makes candidates of those that
 * came with it; what remains in the store then spares the ones that it needs.
 */
#include "store/db/reclaim.h"

#include "store/db/renumber.h"

#include <stdlib.h>

struct reclaim {
	struct ctxprof_txn *txn;
	struct ctxprof_records *records;

	ctxprof_keyed_array shrunk;  /* dictionaries */
	ctxprof_keyed_array tenants; /* the series that stay, by dictionary */
	struct ctxprof_tenancy tenancy;

	/* The candidates. A value is set once its key has been spared. */
	ctxprof_keyed_array modules, guids;
};

static bool propose(void *candidates, uint64_t key)
{
	return ctxprof_keys_add(candidates, key);
}

static bool spare(void *candidates, uint64_t key)
{
	struct ctxprof_keyed *candidate = ctxprof_keys_find(candidates, key);

	if (candidate)
		candidate->value = true;
	return true;
}

/* An ordinary profile brings its names, and a contextual one its tables. */
static bool propose_function(void *context, uint32_t kind,
			     const struct ctxprof_db_function *record)
{
	struct reclaim *reclaim = context;

	if (!(kind & CTXPROF_KIND_CONTEXTUAL))
		return propose(&reclaim->guids, record->guid);
	return !record->counters || propose(&reclaim->modules, record->shape);
}

static bool spare_module(void *context, uint32_t kind,
			 const struct ctxprof_db_function *record)
{
	struct reclaim *reclaim = context;

	if (kind & CTXPROF_KIND_CONTEXTUAL && record->counters)
		spare(&reclaim->modules, record->shape);
	return true;
}

static bool spare_name(void *context, uint32_t kind,
		       const struct ctxprof_db_function *record)
{
	struct reclaim *reclaim = context;

	(void)kind;
	return spare(&reclaim->guids, record->guid);
}

static enum ctxprof_status
visit_functions(struct reclaim *reclaim,
		const struct ctxprof_db_dictionary *header,
		ctxprof_function_visitor *visit, struct ctxprof_error *err)
{
	struct ctxprof_scan scan = ctxprof_scan(
		reclaim->records,
		ctxprof_pages_key(header->id, CTXPROF_ARRAY_FUNCTIONS));
	struct ctxprof_db_function record;

	while (ctxprof_scan_next(&scan, err)) {
		for (size_t at = 0; at + sizeof(record) <= scan.value.size;
		     at += sizeof(record)) {
			memcpy(&record, scan.value.data + at, sizeof(record));
			if (!visit(reclaim, header->kind, &record))
				return ctxprof_fail_nomem(err);
		}
	}
	return scan.status;
}

static bool next_dictionary(struct ctxprof_scan *scan,
			    struct ctxprof_db_dictionary *header,
			    struct ctxprof_error *err)
{
	return ctxprof_scan_next(scan, err) &&
	       !(scan->status =
			 ctxprof_record_read(scan->records, &scan->key, header,
					     sizeof(*header), NULL, err));
}

static enum ctxprof_status visit_all_functions(struct reclaim *reclaim,
					       ctxprof_function_visitor *visit,
					       struct ctxprof_error *err)
{
	struct ctxprof_scan scan = ctxprof_scan(
		reclaim->records, ctxprof_key(CTXPROF_TABLE_DICTIONARIES));
	struct ctxprof_db_dictionary header;

	while (next_dictionary(&scan, &header, err))
		CTXPROF_TRY(visit_functions(reclaim, &header, visit, err));
	return scan.status;
}

static enum ctxprof_status
visit_annex(struct reclaim *reclaim, struct ctxprof_sum_id id,
	    bool (*visit)(void *guids, uint64_t guid),
	    struct ctxprof_error *err)
{
	struct ctxprof_annex *annex = NULL;
	enum ctxprof_status status =
		ctxprof_sum_annex(reclaim->records, id, &annex, err);

	if (!status && !ctxprof_annex_each_guid(annex, visit, &reclaim->guids))
		status = ctxprof_fail_nomem(err);
	ctxprof_annex_free(annex);
	return status;
}

/* Visits the GUIDs that tables define, by a prefix of their hashes' keys. */
static enum ctxprof_status
visit_tables(struct reclaim *reclaim, struct ctxprof_key prefix,
	     bool (*visit)(void *guids, uint64_t guid),
	     struct ctxprof_error *err)
{
	struct ctxprof_scan scan = ctxprof_scan(reclaim->records, prefix);

	while (ctxprof_scan_next(&scan, err))
		if (!visit(&reclaim->guids, ctxprof_key_get64(&scan.key, 8)))
			return ctxprof_fail_nomem(err);
	return scan.status;
}

static enum ctxprof_status list_tenants(struct reclaim *reclaim,
					struct ctxprof_error *err)
{
	struct ctxprof_scan scan = ctxprof_scan(
		reclaim->records, ctxprof_key(CTXPROF_TABLE_SERIES));
	ctxprof_keyed_array *tenants = &reclaim->tenants;
	struct ctxprof_stored_series stored;

	while (ctxprof_series_next(&scan, &stored, err))
		if (!ctxprof_array_push(
			    tenants, (struct ctxprof_keyed){ stored.dictionary,
							     stored.id }))
			return ctxprof_fail_nomem(err);
	CTXPROF_TRY(scan.status);
	return ctxprof_sort_keyed(tenants->items, tenants->count)
		       ? CTXPROF_OK
		       : ctxprof_fail_nomem(err);
}

/* For the dictionary whose key and header are in `tenancy`. */
static enum ctxprof_status shrink_dictionary(struct reclaim *reclaim,
					     struct ctxprof_error *err)
{
	struct ctxprof_tenancy *tenancy = &reclaim->tenancy;
	const ctxprof_keyed_array *tenants = &reclaim->tenants;
	const uint32_t id = tenancy->header.id;

	tenancy->series.count = 0;
	for (size_t i = ctxprof_keys_seek(tenants, id);
	     i < tenants->count && tenants->items[i].key == id; i++)
		if (!ctxprof_array_push(&tenancy->series,
					(uint32_t)tenants->items[i].value))
			return ctxprof_fail_nomem(err);
	if (tenancy->series.count)
		return ctxprof_renumber(reclaim->txn, tenancy, propose_function,
					reclaim, err);
	CTXPROF_TRY(visit_functions(reclaim, &tenancy->header, propose_function,
				    err));
	return ctxprof_dictionary_remove(reclaim->records, &tenancy->key, id,
					 err);
}

static enum ctxprof_status shrink_dictionaries(struct reclaim *reclaim,
					       struct ctxprof_error *err)
{
	struct ctxprof_scan scan = ctxprof_scan(
		reclaim->records, ctxprof_key(CTXPROF_TABLE_DICTIONARIES));
	struct ctxprof_tenancy *tenancy = &reclaim->tenancy;

	if (!ctxprof_keys_settle(&reclaim->shrunk))
		return ctxprof_fail_nomem(err);
	CTXPROF_TRY(list_tenants(reclaim, err));
	while (next_dictionary(&scan, &tenancy->header, err)) {
		tenancy->key = scan.key;
		if (ctxprof_keys_find(&reclaim->shrunk, tenancy->header.id))
			CTXPROF_TRY(shrink_dictionary(reclaim, err));
	}
	return scan.status;
}

static enum ctxprof_status remove_tables(struct reclaim *reclaim,
					 struct ctxprof_error *err)
{
	if (!reclaim->modules.count)
		return CTXPROF_OK;
	if (!ctxprof_keys_settle(&reclaim->modules))
		return ctxprof_fail_nomem(err);
	CTXPROF_TRY(visit_all_functions(reclaim, spare_module, err));
	ctxprof_array_each(module, &reclaim->modules) {
		struct ctxprof_key key = ctxprof_key_and64(
			ctxprof_key(CTXPROF_TABLE_HASHES), module->key);

		if (module->value)
			continue;
		CTXPROF_TRY(visit_tables(reclaim, key, propose, err));
		CTXPROF_TRY(
			ctxprof_records_remove(reclaim->records, &key, err));
		key.table = CTXPROF_TABLE_MODULES;
		CTXPROF_TRY(
			ctxprof_records_remove(reclaim->records, &key, err));
	}
	return CTXPROF_OK;
}

/* A window's annex may hold traces that the total's has no room for. */
static enum ctxprof_status spare_annexes(struct reclaim *reclaim,
					 struct ctxprof_error *err)
{
	struct ctxprof_scan scan = ctxprof_scan(
		reclaim->records, ctxprof_key(CTXPROF_TABLE_ANNEXES));

	while (ctxprof_scan_next(&scan, err)) {
		const uint64_t sum = ctxprof_key_get64(&scan.key, 0);
		const struct ctxprof_sum_id id = { (uint32_t)(sum >> 32),
						   (uint32_t)sum };

		if (!ctxprof_key_last32(&scan.key)) /* its first part */
			CTXPROF_TRY(visit_annex(reclaim, id, spare, err));
	}
	return scan.status;
}

static enum ctxprof_status remove_names(struct reclaim *reclaim,
					struct ctxprof_error *err)
{
	if (!reclaim->guids.count)
		return CTXPROF_OK;
	if (!ctxprof_keys_settle(&reclaim->guids))
		return ctxprof_fail_nomem(err);
	CTXPROF_TRY(visit_all_functions(reclaim, spare_name, err));
	CTXPROF_TRY(visit_tables(reclaim, ctxprof_key(CTXPROF_TABLE_HASHES),
				 spare, err));
	CTXPROF_TRY(spare_annexes(reclaim, err));
	ctxprof_array_each(guid, &reclaim->guids) {
		const struct ctxprof_key key = ctxprof_name_key(guid->key);

		if (!guid->value)
			CTXPROF_TRY(ctxprof_records_remove(reclaim->records,
							   &key, err));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status run(struct reclaim *reclaim,
			       const struct ctxprof_loss *losses, size_t count,
			       struct ctxprof_error *err)
{
	for (size_t i = 0; i < count; i++) {
		const struct ctxprof_sum_id total = { losses[i].series,
						      CTXPROF_ALL_TIME };

		if (!ctxprof_keys_add(&reclaim->shrunk, losses[i].dictionary))
			return ctxprof_fail_nomem(err);
		/* The names of vtables are in no dictionary. */
		if (losses[i].whole)
			CTXPROF_TRY(visit_annex(reclaim, total, propose, err));
	}
	CTXPROF_TRY(ctxprof_txn_update_totals(reclaim->txn, err));
	CTXPROF_TRY(shrink_dictionaries(reclaim, err));
	CTXPROF_TRY(remove_tables(reclaim, err));
	return remove_names(reclaim, err);
}

enum ctxprof_status ctxprof_reclaim(struct ctxprof_txn *txn,
				    const struct ctxprof_loss *losses,
				    size_t count, struct ctxprof_error *err)
{
	struct reclaim reclaim = { .txn = txn, .records = &txn->records };
	const enum ctxprof_status status =
		count ? run(&reclaim, losses, count, err) : CTXPROF_OK;

	free(reclaim.shrunk.items);
	free(reclaim.tenants.items);
	free(reclaim.tenancy.series.items);
	free(reclaim.modules.items);
	free(reclaim.guids.items);
	return status;
}
