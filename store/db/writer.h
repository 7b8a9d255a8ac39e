/* A write transaction, as the files that change a store see it. */
#ifndef STORE_DB_WRITER_H
#define STORE_DB_WRITER_H

#include "store/base/sort.h"
#include "store/db/env.h"
#include "store/db/txn.h"
#include "store/db/vector.h"

struct ctxprof_txn {
	struct ctxprof_db *db;
	struct ctxprof_records records;
	struct ctxprof_db_meta meta; /* with this commit's revision */

	/* Series that lost a window: their totals are rebuilt at commit. */
	CTXPROF_ARRAY(uint32_t) outdated;

	/*
	 * Names wait, to be written in the order of their GUIDs: that fills
	 * LMDB's pages, and spares it most searches. A value is an offset in
	 * the text, which has a 32-bit length, the name and a NUL there.
	 */
	ctxprof_keyed_array names;
	struct ctxprof_buffer name_text;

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

/* Rebuild the outdated totals now. */
enum ctxprof_status ctxprof_txn_update_totals(struct ctxprof_txn *txn,
					      struct ctxprof_error *err);

/* As ctxprof_txn_learn, without the names whose place in `known` is true. */
enum ctxprof_status ctxprof_txn_learn_new(struct ctxprof_txn *txn,
					  const struct ctxprof_profile *profile,
					  const bool *known,
					  struct ctxprof_error *err);

enum ctxprof_status ctxprof_txn_save_names(struct ctxprof_txn *txn,
					   struct ctxprof_error *err);

#endif
