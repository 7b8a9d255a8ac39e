/*
 * Directories into which processes drop *.ctxraw and *.profraw files. The spool
 * finds those that are finished, gives each an id that outlasts a restart, and
 * hands them out in batches. It knows nothing of where they go.
 *
 * Call spool_next until a batch is the last. Load each of its claims,
 * deliver the bytes, and only then finish it.
 *
 * A claim that is not finished stays on disk, and comes again with the same id
 * in a later batch or run. Trouble with one file is logged and stops nothing.
 */
#ifndef INGEST_SPOOL_SPOOL_H
#define INGEST_SPOOL_SPOOL_H

#include "base/cli/option.h"
#include "base/file.h"
#include "base/id.h"

#include <stdatomic.h>

/* The texts must last as long as the spool. */
struct spool_options {
	const char *const *directories;
	size_t directory_count;
	const char *archive; /* move finished inputs here; NULL removes them */
	const char *exclude; /* a directory to leave alone, or NULL */
	struct cli_words names; /* patterns of further files to take */
	bool recursive;
	bool once; /* take what is there now, and end */

	/* The store gets only ids, so the archive must show a file's own. */
	bool remote;

	/*
	 * Where the kernel cannot say whether a file is still being written,
	 * take it once it has been unchanged for this long. 0 leaves it.
	 */
	uint64_t settle;

	size_t batch_size; /* the most claims in a batch; 0 for the default */
};

/* Any thread may read them. */
struct spool_counters {
	_Atomic uint64_t waiting;   /* files found and not yet handed out */
	_Atomic uint64_t scans;	    /* of all directories */
	_Atomic uint64_t overflows; /* of the kernel's event queue */
	_Atomic uint64_t empty;	    /* files removed for staying empty */
	_Atomic uint64_t failures;  /* files that could not be taken or moved */
};

struct spool_claim {
	const char *path; /* where it was found */
	struct id id;
	uint64_t time; /* when it was last written */
	uint64_t size;
	struct file_identity file; /* once it has been loaded */
};

/* Lasts until the next call of spool_next. */
struct spool_batch {
	struct spool_claim *const *claims;
	size_t count;
	bool last; /* it is empty: stopped, or with `once` drained */
};

struct spool;

/* CTXPROF_BUSY if another process serves one of the directories. */
enum ctxprof_status spool_open(struct spool **out,
			       const struct spool_options *options,
			       struct ctxprof_error *err);
void spool_close(struct spool *spool);

const struct spool_counters *spool_counters(const struct spool *spool);

/*
 * Wait for finished files, for a stop (see base/cli/stop.h), or until
 * `deadline` on clock_uptime()'s clock, which gives an empty batch; 0 is no
 * deadline. Claims of the last batch that were not finished come again after a
 * delay that grows to ten seconds, with `once` too.
 */
enum ctxprof_status spool_next(struct spool *spool, struct spool_batch *batch,
			       uint64_t deadline, struct ctxprof_error *err);

/*
 * These two may run on several threads at once, for different claims.
 *
 * Read the file as ingest_content_read() does. Reject the claim if the status
 * is one that rejects. Otherwise the spool has logged the failure: leave the
 * claim unfinished, and with `once` it does not come again.
 */
enum ctxprof_status spool_load(struct spool *spool, struct spool_claim *claim,
			       struct buffer *into, struct open_file *rollup,
			       struct ctxprof_error *err);

/*
 * With no `rejection`, the input is safe elsewhere: remove or archive it. With
 * one, move it to rejected/, beside a file that gives the reason.
 */
void spool_finish(struct spool *spool, struct spool_claim *claim,
		  const struct ctxprof_error *rejection);

#endif
