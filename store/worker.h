/* What one thread of a merger keeps from input to input. */
#ifndef STORE_WORKER_H
#define STORE_WORKER_H

#include "store/batch.h"
#include "store/format/format.h"
#include "store/input.h"

/* A zeroed worker is ready. */
struct merge_worker {
	struct format_reader *reader;
	struct buffer buffer; /* for an input's bytes */
	struct merge_batch batch;

	/* The profiles of its last input that have not been dealt with. */
	ARRAY(struct merge_candidate) held;

	bool more; /* they are a slice of a roll-up, and not the last */
	uint64_t allowance; /* the quota of each slice */

	bool swollen; /* it has read a very large input */
};

/* Read an input's profiles into `held`, which a failure leaves empty. */
enum ctxprof_status merge_worker_decode(struct merge_worker *worker,
					const struct merge_input *input,
					struct symfile_set *symfiles,
					const struct merge_times *times,
					struct ctxprof_error *err);

/* While `more` is set, replace them by the next slice. */
enum ctxprof_status merge_worker_next(struct merge_worker *worker,
				      const struct merge_input *input,
				      const struct merge_times *times,
				      struct ctxprof_error *err);

/* Give back the memory that inputs have taken. It holds none of them. */
void merge_worker_shrink(struct merge_worker *worker);

#endif
