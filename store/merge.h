/*
 * The one pipeline behind every way in. Workers decode inputs and add them up
 * in memory; one transaction then commits the sums together with the inputs'
 * ids, so that each input is merged once, wholly or not at all. Only a large
 * roll-up is different: see rollups.h.
 */
#ifndef STORE_MERGE_H
#define STORE_MERGE_H

#include "store/db/store.h"
#include "store/input.h"

enum merge_outcome {
	OUTCOME_MERGED,
	OUTCOME_DUPLICATE, /* all of it was merged before */
	OUTCOME_REJECTED,  /* the store has recorded why */
	OUTCOME_DEFERRED,  /* it could not be loaded; nothing was recorded */
};

struct merge_receipt {
	enum merge_outcome outcome;
	struct id id;	    /* zero if it had none */
	uint64_t profiles;  /* that the store has gained by it */
	size_t size;	    /* of the input */
	bool saturated;	    /* some sum in its commit reached the ceiling */
	bool needs_commits; /* it is deferred for its `one_commit` */
	bool commit_failed; /* it is deferred since one of its own failed */

	/* Why it was rejected or deferred, without the input's name. */
	const struct ctxprof_error *error;
};

/* Both callbacks run on several threads at once, for different inputs. */
struct merge_job {
	size_t count;
	void *context;

	/*
	 * Fill a zeroed `input`, name first; its bytes may live in `buffer`,
	 * and its name and series must last until the run ends. A failure for
	 * which status_rejects() holds rejects the input, and any other
	 * defers it. Called again for a roll-up, and if the job starts over.
	 */
	enum ctxprof_status (*load)(void *context, size_t index,
				    struct merge_input *input,
				    struct buffer *buffer,
				    struct ctxprof_error *err);

	/* Called once for each input, after the commit is on disk. */
	void (*report)(void *context, size_t index,
		       const struct merge_receipt *receipt);
};

/*
 * Keeps the workers' memory and caches between jobs. It runs one job at a time;
 * two mergers on one store let one decode while the other commits.
 */
struct merger;

/* With 0 threads it uses every processor. NULL when memory is out. */
struct merger *merger_new(struct db *db, unsigned threads);
void merger_free(struct merger *merger);

/* Symbol files for its next job, which adds those of the store to the set. */
struct symfile_set;
void merger_give_symfiles(struct merger *merger, struct symfile_set *symfiles);

/*
 * Run a job as one commit, in memory that does not grow with its inputs but for
 * about 120 bytes each. On failure nothing was committed and nothing reported.
 * Large roll-ups follow that commit, and a failure then defers only its own.
 */
enum ctxprof_status merger_run(struct merger *merger,
			       const struct merge_job *job,
			       struct ctxprof_error *err);

#endif
