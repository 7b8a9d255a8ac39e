/* A write transaction, as the files that change a store see it. */
#ifndef STORE_DB_WRITER_H
#define STORE_DB_WRITER_H

#include "store/db/env.h"
#include "store/db/txn.h"
#include "store/db/vector.h"

struct ctxprof_txn {
	struct ctxprof_db *db;
	struct ctxprof_records records;
	struct ctxprof_db_meta meta; /* with this commit's revision */

	/* Series that lost a window: their totals are rebuilt at commit. */
	CTXPROF_ARRAY(uint32_t) outdated;
	bool saturated;
	bool discard; /* end without a commit, and without an error */
};

/* The dictionary of a series, created if need be; valid until the next call. */
enum ctxprof_status ctxprof_txn_dictionary(struct ctxprof_txn *txn,
					   const struct ctxprof_series *series,
					   struct ctxprof_dictionary **out,
					   struct ctxprof_error *err);

/* Put a series in `outdated`. False when memory is out. */
bool ctxprof_txn_outdate(struct ctxprof_txn *txn, uint32_t series);

/* As ctxprof_txn_learn, without the names whose place in `known` is true. */
enum ctxprof_status ctxprof_txn_learn_new(struct ctxprof_txn *txn,
					  const struct ctxprof_profile *profile,
					  const bool *known,
					  struct ctxprof_error *err);

#endif
