/* What became of each input: the ids that were merged, and the rejects. */
#ifndef STORE_DB_SEEN_IDS_H
#define STORE_DB_SEEN_IDS_H

#include "store/db/catalog.h"

enum ctxprof_status db_has_seen_id(struct db_records *records,
				   const struct id *id, bool *found,
				   struct ctxprof_error *err);

/* Step a scan of the rejects. `reject` points into it and to `series`. */
bool db_reject_next(struct db_scan *scan, struct db_reject *reject,
		    struct series *series, struct ctxprof_error *err);

/*
 * Forget the ids that were both made and merged before `cutoff`, and raise
 * `*horizon` to the time in the newest of them.
 */
enum ctxprof_status db_forget_seen(struct db_records *records, uint64_t cutoff,
				   uint64_t *horizon, uint64_t *count,
				   struct ctxprof_error *err);

#endif
