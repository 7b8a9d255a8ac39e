/*
 * Group commit for profiles that arrive one by one: all that came while the
 * last commit was being made go into the next.
 *
 * Only decoding tells how much memory a profile takes. Each is first tried
 * within a small quota. Those that exceed it are decoded one at a time on a
 * thread of their own, and rejected if they exceed a large one too. Roll-ups
 * that need many commits have further threads, so that nothing else waits for
 * more than one of those commits.
 */
#ifndef INGEST_INTAKE_H
#define INGEST_INTAKE_H

#include "ingest/body.h"
#include "ingest/daemon.h"
#include "ingest/network_options.h"
#include "ingest/protocol.h"
#include "ingest/queue.h"

#include <stdio.h>

/* One profile on its way in. Set `done` and `upload`, and zero the rest. */
struct intake_submission {
	/*
	 * Called on a merging thread, once the commit is on disk or has failed;
	 * or at once, on the submitter's, for a refusal that only defers.
	 */
	void (*done)(struct intake_submission *submission,
		     const struct merge_receipt *receipt);
	struct ingest_upload upload;

	/* Optional, as in struct merge_input. */
	uint64_t shared_before;
	const atomic_bool *cancelled;

	/*
	 * Once this is set the body is dropped. The submission is then recorded
	 * as a reject if the status is one that rejects, and else deferred.
	 */
	struct ctxprof_error refusal;

	struct upload_body body;
	struct quota quota;
	uint64_t submitted;
	struct queue_item queued;
};

struct intake;

enum ctxprof_status intake_start(struct intake **out,
				 struct ingest_daemon *daemon,
				 const struct ingest_server_options *options,
				 struct ctxprof_error *err);

/* Finishes what was submitted. Accepts NULL. */
void intake_stop(struct intake *intake);

/* Announce the body's size, and set the refusal if it would not fit. */
void intake_expect(struct intake *intake, struct intake_submission *submission,
		   uint64_t size);

/*
 * Add to the body, expected or not, or set the refusal. True each time that a
 * roll-up has come far enough for its sender's time to start again.
 */
bool intake_append(struct intake *intake, struct intake_submission *submission,
		   const void *data, size_t size);

/* The submission is the intake's until `done`; release it after that. */
void intake_submit(struct intake *intake, struct intake_submission *submission);

/* Give up the body. Doing so twice is harmless. */
void intake_release(struct intake *intake,
		    struct intake_submission *submission);

/* False, with the reason, for a while after a commit has failed. */
bool intake_ready(struct intake *intake, struct ctxprof_error *why);

void intake_metrics(struct intake *intake, FILE *out);

#endif
