#include "store/db/symfiles.h"

#include "store/db/clock.h"
#include "store/db/reader.h"
#include "store/db/writer.h"

#include <xxhash.h>

static struct db_key key_of(enum db_meta_kind kind, const char *build)
{
	return db_key_and64(db_meta_key(kind),
			    XXH3_64bits(build, strlen(build)));
}

enum ctxprof_status db_txn_use_symfile(struct db_txn *txn, const char *build,
				       struct ctxprof_error *err)
{
	const struct db_key key = key_of(DB_META_SYMFILE_USES, build);
	const uint64_t time = db_clock_past(&txn->meta.clock);

	return db_record_put(&txn->records, &key, &time, sizeof(time), err);
}

enum ctxprof_status db_txn_put_symfile(struct db_txn *txn, const char *build,
				       struct bytes symfile,
				       struct ctxprof_error *err)
{
	const struct db_key key = key_of(DB_META_SYMFILES, build);

	TRY(db_records_remove(&txn->records, &key, err));
	TRY(db_blob_put(&txn->records, &key, symfile, err));
	return db_txn_use_symfile(txn, build, err);
}

enum ctxprof_status db_txn_expire_symfiles(struct db_txn *txn, uint64_t time,
					   bool *changed,
					   struct ctxprof_error *err)
{
	struct db_scan scan =
		db_scan(&txn->records, db_meta_key(DB_META_SYMFILE_USES));

	while (db_scan_next(&scan, err)) {
		const struct db_key key =
			db_key_and64(db_meta_key(DB_META_SYMFILES),
				     db_key_get64(&scan.key, 4));
		uint64_t used;

		db_value_copy(scan.value, &used, sizeof(used));
		if (used >= time)
			continue;
		TRY(db_records_remove(&txn->records, &key, err));
		TRY(db_records_remove(&txn->records, &scan.key, err));
		*changed = true;
	}
	return scan.status;
}

enum ctxprof_status db_snapshot_symfile(struct db_snapshot *snapshot,
					const char *build,
					struct buffer *symfile,
					struct ctxprof_error *err)
{
	const struct db_key key = key_of(DB_META_SYMFILES, build);

	return db_blob_get(&snapshot->records, &key, symfile, err);
}
