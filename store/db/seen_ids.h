/* What became of each input: the ids that were merged, and the rejects. */
#ifndef STORE_DB_SEEN_IDS_H
#define STORE_DB_SEEN_IDS_H

#include "store/db/writer.h"

/* As the transaction has left it; `record` is zeroed if the id is unknown. */
enum ctxprof_status db_txn_id(struct db_txn *txn, const struct id *id,
			      struct db_id_record *record,
			      struct ctxprof_error *err);

/* Replace its record. Lists and scans see that once the ids are saved. */
enum ctxprof_status db_id_set(struct db_txn *txn, const struct id *id,
			      const struct db_id_record *record,
			      struct ctxprof_error *err);
enum ctxprof_status db_txn_save_ids(struct db_txn *txn,
				    struct ctxprof_error *err);

/* Record it as merged just now, and no longer as rejected if it was. */
enum ctxprof_status db_id_put(struct db_txn *txn, const struct id *id,
			      struct db_id_record record,
			      struct ctxprof_error *err);

/*
 * Visit every id but most of those made before `since`, until `visit` fails. It
 * may put the id again.
 */
typedef enum ctxprof_status db_id_visitor(void *context, const struct id *id,
					  const struct db_id_record *record,
					  struct ctxprof_error *err);
enum ctxprof_status db_each_id(struct db_records *records, uint64_t since,
			       db_id_visitor *visit, void *context,
			       struct ctxprof_error *err);

/* Forget the ids that were both made and merged before `cutoff`. */
enum ctxprof_status db_forget_ids(struct db_txn *txn, uint64_t cutoff,
				  uint64_t *count, struct ctxprof_error *err);

/* Step a scan of the rejects. `reject` points into it and to `series`. */
bool db_reject_next(struct db_scan *scan, struct db_reject *reject,
		    struct series *series, struct ctxprof_error *err);

#endif
