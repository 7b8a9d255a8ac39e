/*
 * Which profiles of a job are new. Each new one claims its ids, so that the
 * rest of the job knows them too, and the commit records the claims.
 */
#ifndef STORE_CLAIMS_H
#define STORE_CLAIMS_H

#include "store/db/snapshot.h"
#include "store/db/txn.h"
#include "store/input.h"

/* Zeroed claims are empty. */
struct merge_claims {
	ARRAY(struct merge_claim) list;
	struct hash_index index;
	size_t baseline_bytes;
};

/*
 * Claim the candidates of one input, all of them or none. Repeats lose their
 * profile, and a file that has grown keeps only its growth. A failure for which
 * status_rejects() holds is the input's.
 */
enum ctxprof_status merge_claims_take(struct merge_claims *claims,
				      struct db_snapshot *snapshot,
				      const struct merge_input *input,
				      struct merge_candidate *candidates,
				      size_t count, struct ctxprof_error *err);

/* Whether the store still says of each claimed id what it said then. */
enum ctxprof_status merge_claims_check(const struct merge_claims *claims,
				       struct db_snapshot *snapshot, bool *hold,
				       struct ctxprof_error *err);

/* Call it once their profiles are in `txn`, and then release them. */
enum ctxprof_status merge_claims_record(struct merge_claims *claims,
					struct db_txn *txn,
					struct ctxprof_error *err);

void merge_claims_release(struct merge_claims *claims);

#endif
