/* What became of each input: the ids that were merged, and the rejects. */
#ifndef STORE_DB_LEDGER_H
#define STORE_DB_LEDGER_H

#include "store/db/catalog.h"

enum ctxprof_status ctxprof_ledger_has_id(struct ctxprof_records *records,
					  const struct ctxprof_id *id,
					  bool *found,
					  struct ctxprof_error *err);

/* Step a scan of the rejects. `reject` points into it and to `series`. */
bool ctxprof_reject_next(struct ctxprof_scan *scan,
			 struct ctxprof_reject *reject,
			 struct ctxprof_series *series,
			 struct ctxprof_error *err);

/*
 * Forget the ids that were both made and merged before `cutoff`, and raise
 * `*horizon` to the time in the newest of them.
 */
enum ctxprof_status ctxprof_ledger_forget(struct ctxprof_records *records,
					  uint64_t cutoff, uint64_t *horizon,
					  uint64_t *count,
					  struct ctxprof_error *err);

#endif
