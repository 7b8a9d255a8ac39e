#include "store/db/sources.h"

#include "store/db/reader.h"

bool db_snapshot_has_modules(const struct db_snapshot *snapshot)
{
	return snapshot->has_hashes;
}

enum ctxprof_status db_snapshot_has_source(struct db_snapshot *snapshot,
					   uint64_t module, bool *has,
					   struct ctxprof_error *err)
{
	struct db_scan scan =
		db_scan(&snapshot->records, db_source_key(module, 0));

	*has = db_scan_next(&scan, err);
	return scan.status;
}

enum ctxprof_status db_snapshot_defines(struct db_snapshot *snapshot,
					uint64_t module, uint64_t guid,
					bool *defined,
					struct ctxprof_error *err)
{
	struct db_scan scan =
		db_scan(&snapshot->records, db_source_key(module, guid));

	*defined = guid && db_scan_next(&scan, err);
	return scan.status;
}

enum ctxprof_status db_snapshot_source_piece(struct db_snapshot *snapshot,
					     uint64_t module, uint32_t number,
					     struct buffer *piece,
					     struct ctxprof_error *err)
{
	const struct db_key key =
		db_key_and32(db_source_key(module, 0), number);

	return db_blob_get(&snapshot->records, &key, piece, err);
}

enum ctxprof_status db_snapshot_source_uses(struct db_snapshot *snapshot,
					    uint64_t module, uint64_t guid,
					    keyed_array *pieces,
					    struct ctxprof_error *err)
{
	struct db_scan scan =
		db_scan(&snapshot->records, db_source_key(module, guid));

	while (guid && db_scan_next(&scan, err))
		if (db_key_last32(&scan.key) >= DB_SOURCE_USE &&
		    scan.value.size &&
		    !array_push(pieces,
				(struct keyed){ db_key_last32(&scan.key) -
							DB_SOURCE_USE,
						*scan.value.data }))
			return fail_nomem(err);
	return scan.status;
}

enum ctxprof_status db_snapshot_source_map(struct db_snapshot *snapshot,
					   uint64_t module,
					   struct function_table **map,
					   struct ctxprof_error *err)
{
	struct db_scan scan =
		db_scan(&snapshot->records, db_source_key(module, 0));
	struct buffer pieces = { 0 };

	*map = NULL;
	while (db_scan_next(&scan, err))
		buffer_put(&pieces, scan.value.data, scan.value.size);
	if (!scan.status && (pieces.size || pieces.failed) &&
	    (pieces.failed ||
	     !(*map = table_of_source_map(module, buffer_bytes(&pieces)))))
		scan.status = fail_nomem(err);
	buffer_release(&pieces);
	return scan.status;
}
