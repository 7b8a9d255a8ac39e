/* Profiles added up in memory, one sum for each series and hour. */
#ifndef STORE_BATCH_H
#define STORE_BATCH_H

#include "store/db/txn.h"

struct batch_sum;

/* A zeroed batch is empty. */
struct merge_batch {
	ARRAY(struct batch_sum *) sums;
	struct hash_index index;
	size_t memory; /* roughly, in bytes */
};

/* After a failure the batch is fit only to be released. */
enum ctxprof_status merge_batch_add(struct merge_batch *batch,
				    const struct profile *profile,
				    uint64_t weight, struct ctxprof_error *err);

/* Move the sums of `other` into `batch`; the same holds for a failure. */
enum ctxprof_status merge_batch_absorb(struct merge_batch *batch,
				       struct merge_batch *other,
				       struct ctxprof_error *err);

/* Merge the sums into the store, and leave the batch empty in any case. */
enum ctxprof_status merge_batch_flush(struct merge_batch *batch,
				      struct db_txn *txn,
				      struct ctxprof_error *err);

void merge_batch_release(struct merge_batch *batch);

#endif
