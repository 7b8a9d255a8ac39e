/* What the ways into a long-running store share: a spool, HTTP and NATS. */
#ifndef INGEST_DAEMON_H
#define INGEST_DAEMON_H

#include "ingest/spool/spool.h"
#include "store/db/upkeep.h"
#include "store/merge.h"

/* Since the start. Any thread may read them. */
struct ingest_daemon_counters {
	_Atomic uint64_t inputs[OUTCOME_DEFERRED + 1]; /* by outcome */
	_Atomic uint64_t bytes;			       /* of those merged */
	_Atomic uint64_t commits, failed_commits;
	_Atomic uint64_t busy_time;   /* spent on all of those */
	_Atomic uint64_t last_commit; /* its time, or 0 */
	atomic_bool failing;	      /* whether the last one failed */
};

/* The caller fills in what comes before `counters`, and zeroes the rest. */
struct ingest_daemon {
	struct db *db;
	struct spool *spool;	     /* NULL if there is none */
	const struct series *series; /* as the command line gave it */
	struct db_retention retention;
	bool archives;	  /* the spool keeps the files that it is done with */
	unsigned threads; /* for each merger */

	struct ingest_daemon_counters counters;

	struct {
		_Atomic uint64_t reached; /* all until then is sent; 0 if off */
		_Atomic uint64_t bytes, failures;
		_Atomic uint64_t
			owed; /* windows and notices that were refused */
	} forwarding;

	/* What has not been logged yet, and when the next lines are due. */
	struct {
		_Atomic uint64_t merged, repeats, bytes;
		atomic_bool saturated;
		_Atomic uint64_t due, failure_due;
	} unlogged;
};

/*
 * merger_run, which also keeps the counters and logs each reject, and
 * commits and their failures in at most a line a second. Threads may call it at
 * once, with a merger each.
 */
enum ctxprof_status ingest_daemon_merge(struct ingest_daemon *daemon,
					struct merger *merger,
					const struct merge_job *job,
					struct ctxprof_error *err);

/*
 * Merge what the spool hands out and prune the store now and then, until a stop
 * (see base/cli/stop.h) or the spool's end. A failed commit is tried again
 * later, or with `once` ends the run.
 */
enum ctxprof_status ingest_daemon_run(struct ingest_daemon *daemon, bool once,
				      struct ctxprof_error *err);

#endif
