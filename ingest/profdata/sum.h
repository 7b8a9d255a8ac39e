/* Adding up input files in memory, on several threads. */
#ifndef INGEST_PROFDATA_SUM_H
#define INGEST_PROFDATA_SUM_H

#include "ingest/inputs.h"
#include "store/format/format.h"

struct profdata_sum {
	/* For the caller to set. */
	const struct ingest_sources *sources;
	struct format_options options; /* with wild counts, a file is invalid */
	unsigned threads;	       /* 0 for all processors */

	/* All kinds of counter that were met are in its kind. */
	struct profile profile;
	bool mixed; /* they cannot be used together */

	/* By source: why it is invalid, or NULL. */
	struct ctxprof_error **faults;
	size_t invalid;
	size_t empty;
	size_t too_foreign; /* of a format that we know, but cannot read */
};

/* Leaves the profile unsorted. An invalid input is no failure. */
enum ctxprof_status profdata_sum_run(struct profdata_sum *sum,
				     struct ctxprof_error *err);
void profdata_sum_release(struct profdata_sum *sum);

#endif
