/* Giving a loaded profile what a store keeps beside its counts. */
#include "store/base/sort.h"
#include "store/db/catalog.h"
#include "store/db/reader.h"

#include <stdlib.h>

static bool take_guid(void *guids, uint64_t guid)
{
	return ctxprof_keys_add(guids, guid);
}

/* In order, as LMDB finds them fastest. */
static bool list_guids(const struct ctxprof_profile *profile,
		       ctxprof_keyed_array *guids)
{
	ctxprof_array_each(function, &profile->functions)
		if (!ctxprof_keys_add(guids, function->guid))
			return false;
	ctxprof_array_each(node, &profile->nodes)
		if ((ctxprof_node_is_edge(node) ||
		     node->kind == CTXPROF_NODE_VALUE_VTABLE) &&
		    !ctxprof_keys_add(guids, node->target))
			return false;
	return ctxprof_annex_each_guid(profile->annex, take_guid, guids) &&
	       ctxprof_keys_settle(guids);
}

static enum ctxprof_status load_names(struct ctxprof_snapshot *snapshot,
				      struct ctxprof_profile *profile,
				      ctxprof_keyed_array *guids,
				      struct ctxprof_error *err)
{
	if (!list_guids(profile, guids) ||
	    !ctxprof_names_reserve(&profile->names, guids->count))
		return ctxprof_fail_nomem(err);
	ctxprof_array_each(guid, guids) {
		struct ctxprof_span name;

		CTXPROF_TRY(
			ctxprof_snapshot_name(snapshot, guid->key, &name, err));
		if (name.text &&
		    !ctxprof_names_append(&profile->names, guid->key, name))
			return ctxprof_fail_nomem(err);
	}
	return ctxprof_names_index(&profile->names) ? CTXPROF_OK
						    : ctxprof_fail_nomem(err);
}

static enum ctxprof_status load_tables(struct ctxprof_snapshot *snapshot,
				       struct ctxprof_profile *profile,
				       ctxprof_keyed_array *modules,
				       struct ctxprof_error *err)
{
	modules->count = 0;
	ctxprof_array_each(function, &profile->functions)
		if (!ctxprof_keys_add(modules, function->shape))
			return ctxprof_fail_nomem(err);
	if (!ctxprof_keys_settle(modules))
		return ctxprof_fail_nomem(err);
	ctxprof_array_each(module, modules) {
		struct ctxprof_table *table;
		bool added;

		CTXPROF_TRY(ctxprof_snapshot_table(snapshot, module->key,
						   &table, err));
		added = !table || ctxprof_profile_add_table(profile, table);
		ctxprof_table_unref(table);
		if (!added)
			return ctxprof_fail_nomem(err);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status load_hashes(struct ctxprof_snapshot *snapshot,
				       struct ctxprof_profile *profile,
				       struct ctxprof_error *err)
{
	ctxprof_array_each(function, &profile->functions)
		CTXPROF_TRY(ctxprof_snapshot_hash(snapshot, function, err));
	return CTXPROF_OK;
}

static enum ctxprof_status load_annexes(struct ctxprof_view *view,
					struct ctxprof_profile *profile,
					struct ctxprof_error *err)
{
	ctxprof_array_each(part, &view->parts)
		ctxprof_array_each(source, &part->sources)
			CTXPROF_TRY(ctxprof_sum_annex(&view->snapshot->records,
						      source->id,
						      &profile->annex, err));
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_view_annotate(struct ctxprof_view *view,
					  unsigned flags,
					  struct ctxprof_profile *profile,
					  struct ctxprof_error *err)
{
	const bool contextual = profile->series.kind & CTXPROF_KIND_CONTEXTUAL;
	struct ctxprof_snapshot *snapshot = view->snapshot;
	enum ctxprof_status status = CTXPROF_OK;
	ctxprof_keyed_array keys = { 0 };

	if (flags & CTXPROF_LOAD_ANNEX)
		status = load_annexes(view, profile, err);
	if (!status && flags & CTXPROF_LOAD_NAMES && snapshot->info.names)
		status = load_names(snapshot, profile, &keys, err);
	if (!status && contextual && flags & CTXPROF_LOAD_HASHES)
		status = load_hashes(snapshot, profile, err);
	if (!status && contextual && flags & CTXPROF_LOAD_TABLES)
		status = load_tables(snapshot, profile, &keys, err);
	free(keys.items);
	return status;
}
