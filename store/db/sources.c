#include "store/db/sources.h"

#include "store/db/modules.h"
#include "store/db/reader.h"

#include <stdlib.h>

bool db_snapshot_has_modules(const struct db_snapshot *snapshot)
{
	return snapshot->has_hashes;
}

static struct db_module map_of(struct db_snapshot *snapshot, uint64_t module)
{
	return (struct db_module){ &snapshot->records, module, true };
}

static struct db_module table_of(struct db_snapshot *snapshot, uint64_t module)
{
	return (struct db_module){ &snapshot->records, module, false };
}

enum ctxprof_status db_snapshot_has_source(struct db_snapshot *snapshot,
					   uint64_t module, bool *has,
					   struct ctxprof_error *err)
{
	return db_module_has(map_of(snapshot, module), has, err);
}

enum ctxprof_status db_snapshot_defines(struct db_snapshot *snapshot,
					uint64_t module, uint64_t guid,
					bool *defined,
					struct ctxprof_error *err)
{
	db_index_entries entries = { 0 };
	enum ctxprof_status status =
		db_module_find(table_of(snapshot, module), guid, &entries, err);

	if (!status && !entries.count)
		status = db_module_find(map_of(snapshot, module), guid,
					&entries, err);
	*defined = guid && entries.count;
	free(entries.items);
	return status;
}

enum ctxprof_status db_snapshot_source_piece(struct db_snapshot *snapshot,
					     uint64_t module, uint32_t number,
					     struct buffer *piece,
					     struct ctxprof_error *err)
{
	return db_module_read(map_of(snapshot, module), number, piece, err);
}

enum ctxprof_status db_snapshot_source_uses(struct db_snapshot *snapshot,
					    uint64_t module, uint64_t guid,
					    keyed_array *pieces,
					    struct ctxprof_error *err)
{
	db_index_entries entries = { 0 };
	enum ctxprof_status status =
		db_module_find(map_of(snapshot, module), guid, &entries, err);

	array_each(use, &entries)
		if (!status &&
		    !array_push(pieces,
				(struct keyed){ use->number, use->value }))
			status = fail_nomem(err);
	free(entries.items);
	return status;
}

static enum ctxprof_status read_whole(struct db_module module,
				      struct function_table **table,
				      struct ctxprof_error *err)
{
	struct buffer pieces = { 0 };
	enum ctxprof_status status =
		db_module_read(module, NO_INDEX, &pieces, err);

	*table = NULL;
	if (!status && pieces.size) {
		*table = table_of_source_map(module.id, buffer_bytes(&pieces));
		if (*table)
			(*table)->is_source_map = module.map;
		else
			status = fail_nomem(err);
	}
	buffer_release(&pieces);
	return status;
}

enum ctxprof_status db_snapshot_source_map(struct db_snapshot *snapshot,
					   uint64_t module,
					   struct function_table **map,
					   struct ctxprof_error *err)
{
	return read_whole(map_of(snapshot, module), map, err);
}

enum ctxprof_status db_snapshot_table(struct db_snapshot *snapshot,
				      uint64_t module,
				      struct function_table **table,
				      struct ctxprof_error *err)
{
	return read_whole(table_of(snapshot, module), table, err);
}

enum ctxprof_status db_snapshot_hash(struct db_snapshot *snapshot,
				     struct function *function,
				     struct ctxprof_error *err)
{
	if (function->hashed || !snapshot->has_hashes)
		return CTXPROF_OK;
	return db_hash_get(&snapshot->records, &snapshot->hashes, function,
			   err);
}
