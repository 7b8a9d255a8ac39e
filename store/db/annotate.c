/* Giving a loaded profile what a store keeps beside its counts. */
#include "base/sort.h"
#include "store/db/resident.h"

#include <stdlib.h>

static bool take_guid(void *guids, uint64_t guid)
{
	return keys_add(guids, guid);
}

/* In order, as LMDB finds them fastest. */
static bool list_guids(const struct profile *profile, keyed_array *guids)
{
	array_each(function, &profile->functions)
		if (!keys_add(guids, function->guid))
			return false;
	array_each(node, &profile->nodes)
		if ((node_is_edge(node) || node->kind == NODE_VALUE_VTABLE) &&
		    !keys_add(guids, node->target))
			return false;
	return metadata_each_guid(profile->metadata, take_guid, guids) &&
	       keys_sort_unique(guids);
}

static enum ctxprof_status load_names(struct db_snapshot *snapshot,
				      struct profile *profile,
				      keyed_array *guids,
				      struct ctxprof_error *err)
{
	struct db_resident resident = { .records = &snapshot->records };

	if (!list_guids(profile, guids) ||
	    !names_reserve(&profile->names, guids->count))
		return fail_nomem(err);
	array_each(guid, guids) {
		struct span name;

		/* Neighbours are in one page, as a rule. */
		if ((guid - guids->items) % 16 == 0)
			db_resident_trim(&resident);
		TRY(db_snapshot_name(snapshot, guid->key, &name, err));
		if (name.text &&
		    !names_append(&profile->names, guid->key, name))
			return fail_nomem(err);
	}
	db_resident_end(&resident);
	return names_index(&profile->names) ? CTXPROF_OK : fail_nomem(err);
}

static enum ctxprof_status load_tables(struct db_snapshot *snapshot,
				       struct profile *profile,
				       keyed_array *modules,
				       struct ctxprof_error *err)
{
	modules->count = 0;
	array_each(function, &profile->functions)
		if (!keys_add(modules, function->shape))
			return fail_nomem(err);
	if (!keys_sort_unique(modules))
		return fail_nomem(err);
	array_each(module, modules) {
		struct function_table *table;
		bool added;

		TRY(db_snapshot_table(snapshot, module->key, &table, err));
		added = !table || profile_add_table(profile, table);
		table_unref(table);
		if (!added)
			return fail_nomem(err);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status load_hashes(struct db_snapshot *snapshot,
				       struct profile *profile,
				       struct ctxprof_error *err)
{
	array_each(function, &profile->functions)
		TRY(db_snapshot_hash(snapshot, function, err));
	return CTXPROF_OK;
}

static enum ctxprof_status load_metadata(struct db_view *view,
					 struct profile *profile,
					 struct ctxprof_error *err)
{
	array_each(part, &view->parts)
		array_each(source, &part->sources)
			if (!source->in_total)
				TRY(db_sum_metadata(part->records,
						    source->counts.id,
						    &profile->metadata, err));
	return CTXPROF_OK;
}

enum ctxprof_status db_view_annotate(struct db_view *view, unsigned flags,
				     struct profile *profile,
				     const keyed_array *also,
				     struct ctxprof_error *err)
{
	const bool contextual = profile->series.kind & KIND_CONTEXTUAL;
	struct db_snapshot *snapshot = view->snapshot;
	enum ctxprof_status status = CTXPROF_OK;
	keyed_array keys = { 0 };

	for (size_t i = 0; also && !status && i < also->count; i++)
		if (!keys_add(&keys, also->items[i].key))
			status = fail_nomem(err);
	if (!status && flags & DB_LOAD_METADATA)
		status = load_metadata(view, profile, err);
	if (!status && flags & DB_LOAD_NAMES && snapshot->info.names)
		status = load_names(snapshot, profile, &keys, err);
	if (!status && contextual && flags & DB_LOAD_HASHES)
		status = load_hashes(snapshot, profile, err);
	if (!status && contextual && flags & DB_LOAD_TABLES)
		status = load_tables(snapshot, profile, &keys, err);
	free(keys.items);
	return status;
}
