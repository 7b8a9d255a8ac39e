/* Profiles added up in memory, one sum for each series and hour. */
#ifndef STORE_BATCH_H
#define STORE_BATCH_H

#include "store/db/txn.h"

/* A zeroed batch is empty. */
struct ctxprof_batch {
	CTXPROF_ARRAY(struct ctxprof_profile *) sums;
	struct ctxprof_index index;
	size_t memory; /* roughly, in bytes */
};

/* After a failure the batch is fit only to be released. */
enum ctxprof_status ctxprof_batch_add(struct ctxprof_batch *batch,
				      const struct ctxprof_profile *profile,
				      uint64_t weight,
				      struct ctxprof_error *err);

/* Move the sums of `other` into `batch`; the same holds for a failure. */
enum ctxprof_status ctxprof_batch_absorb(struct ctxprof_batch *batch,
					 struct ctxprof_batch *other,
					 struct ctxprof_error *err);

/* Merge the sums into the store, and leave the batch empty in any case. */
enum ctxprof_status ctxprof_batch_flush(struct ctxprof_batch *batch,
					struct ctxprof_txn *txn,
					struct ctxprof_error *err);

void ctxprof_batch_release(struct ctxprof_batch *batch);

#endif
