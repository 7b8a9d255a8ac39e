/* The bytes of a profile, and what the way in knows about them. */
#ifndef STORE_INPUT_H
#define STORE_INPUT_H

#include "base/file.h"
#include "base/quota.h"
#include "store/model/profile.h"

struct merge_input {
	const char *name; /* for messages and the record of a reject */
	struct bytes bytes;

	/* All optional. */

	/* A roll-up that takes the place of `bytes`. The merger closes it. */
	struct open_file rollup;

	struct id id; /* used if the profile has none of its own */
	const struct series *series; /* overrides the profile's */
	uint64_t weight;	     /* default 1 */
	struct quota *quota;	     /* for decoding it, or each slice */

	/*
	 * A roll-up that needs commits of its own is deferred: at once with
	 * `one_commit`, and otherwise as soon as it is cancelled or
	 * clock_uptime() passes its deadline.
	 */
	bool one_commit;
	const atomic_bool *cancelled;
	uint64_t deadline;

	/*
	 * The file that it was read from, by which a profile without an id is
	 * known again. The store remembers that only of a file that is `kept`.
	 */
	struct file_identity file;
	bool kept;

	/*
	 * Used if the profile has no time. A time that cannot be true, or at
	 * which `retention` would remove the profile at once, gives way to the
	 * present, unless a user has chosen it.
	 */
	uint64_t time, retention;
	bool time_chosen;

	bool force; /* merge it in spite of CTXPROF_STALE or CTXPROF_CONFLICT */
	bool again; /* and also if its file has been merged */

	/* A profile made before this may be in another store too. */
	uint64_t shared_before;
};

/* What a store knows of the time. */
struct merge_times {
	uint64_t present, past; /* as db_snapshot_times() gives them */
	uint64_t expiry;
};

/* One profile of an input, and all that it is known by. */
struct merge_candidate {
	struct profile *profile;
	uint64_t written; /* by its own account, or 0 */
	uint32_t digest;  /* of its content, if an id needs it */
	bool keyed;	  /* its id is a key that its sender chose */
	struct id file;	  /* stands for its file, or for its pool */
	bool pool;
};

/* Give the profiles read from `input` their ids, series and times. */
enum ctxprof_status merge_input_complete(const struct merge_input *input,
					 const struct merge_times *times,
					 struct merge_candidate *candidates,
					 size_t count,
					 struct ctxprof_error *err);

#endif
