/* A write transaction, as the files that change a store see it. */
#ifndef STORE_DB_WRITER_H
#define STORE_DB_WRITER_H

#include "base/sort.h"
#include "store/db/counts.h"
#include "store/db/env.h"
#include "store/db/txn.h"

/* A record with `merged` 0 removes the id. */
struct db_waiting_id {
	struct id id;
	struct db_id_record record;
};

struct db_txn {
	struct db *db;
	struct db_records records;
	struct db_meta meta; /* with this commit's revision */
	uint64_t expiry;

	/* By profile_place() of what was merged: series << 32 | epoch. */
	keyed_array places;
	bool places_sorted;

	/* Series that lost a window: their totals are rebuilt at commit. */
	ARRAY(uint32_t) outdated;

	/*
	 * Names wait, to be written in the order of their GUIDs: each run is
	 * then met once. A value is an offset in
	 * the text, which has a 32-bit length, the name and a NUL there.
	 */
	keyed_array names;
	struct buffer name_text;

	/* Ids wait too, since each changes a whole run. */
	ARRAY(struct db_waiting_id) ids;
	struct hash_index id_index;

	bool saturated;
	bool discard; /* end without a commit, and without an error */
};

/* The dictionary of a series, created if need be; valid until the next call. */
enum ctxprof_status db_txn_dictionary(struct db_txn *txn,
				      const struct series *series,
				      struct db_dictionary **out,
				      struct ctxprof_error *err);

/* If so, the stored form of that dictionary may be behind. */
bool db_txn_has_cached(const struct db_txn *txn, const struct db_key *key);

/* Put a series in `outdated`. False when memory is out. */
bool db_txn_outdate(struct db_txn *txn, uint32_t series);

/* Rebuild the outdated totals now. */
enum ctxprof_status db_txn_update_totals(struct db_txn *txn,
					 struct ctxprof_error *err);

/* Add a profile's counts to `vector`, numbered as its series' sums are. */
enum ctxprof_status db_txn_vector(struct db_txn *txn,
				  const struct profile *profile,
				  struct db_vector *vector,
				  struct ctxprof_error *err);

/* Record that a module's table has just come, or been needed. */
enum ctxprof_status db_txn_use_table(struct db_txn *txn, uint64_t module,
				     struct ctxprof_error *err);

enum ctxprof_status db_txn_learn_table(struct db_txn *txn,
				       const struct function_table *table,
				       struct ctxprof_error *err);
enum ctxprof_status db_txn_learn_tables(struct db_txn *txn,
					const struct profile *profile,
					struct ctxprof_error *err);

/* Learn the names whose place in `known` is not true. */
enum ctxprof_status db_txn_learn_names(struct db_txn *txn,
				       const struct profile *profile,
				       const bool *known,
				       struct ctxprof_error *err);

enum ctxprof_status db_txn_add_name(struct db_txn *txn, uint64_t guid,
				    struct span name,
				    struct ctxprof_error *err);
enum ctxprof_status db_txn_save_names(struct db_txn *txn,
				      struct ctxprof_error *err);

#endif
