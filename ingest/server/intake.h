/*
 * Group commit for profiles that arrive one by one: all that came while the
 * last commit was being made go into the next.
 */
#ifndef INGEST_SERVER_INTAKE_H
#define INGEST_SERVER_INTAKE_H

#include "ingest/daemon.h"
#include "ingest/network/options.h"
#include "ingest/server/protocol.h"
#include "ingest/server/queue.h"

#include <stdio.h>

/* One profile on its way in. Set `done` and `upload`, and zero the rest. */
struct ctxprof_submission {
	/*
	 * Called on a merging thread, once the commit is on disk or has failed;
	 * or at once, on the submitter's, for a refusal that only defers.
	 */
	void (*done)(struct ctxprof_submission *submission,
		     const struct ctxprof_receipt *receipt);
	struct ctxprof_upload upload;

	/*
	 * Once this is set the body is dropped. The submission is then recorded
	 * as a reject if the status is one that rejects, and else deferred.
	 */
	struct ctxprof_error refusal;

	struct ctxprof_buffer body;
	uint64_t share; /* of the intake's memory */
	uint64_t submitted;
	struct ctxprof_queued queued;
};

struct ctxprof_intake;

enum ctxprof_status
ctxprof_intake_start(struct ctxprof_intake **out, struct ctxprof_daemon *daemon,
		     const struct ctxprof_server_options *options,
		     struct ctxprof_error *err);

/* Finishes what was submitted. Accepts NULL. */
void ctxprof_intake_stop(struct ctxprof_intake *intake);

/* Make room for a body that is to have `size` bytes, or set the refusal. */
void ctxprof_intake_expect(struct ctxprof_intake *intake,
			   struct ctxprof_submission *submission,
			   uint64_t size);

/* Add to the body, expected or not, or set the refusal. */
void ctxprof_intake_append(struct ctxprof_intake *intake,
			   struct ctxprof_submission *submission,
			   const void *data, size_t size);

/* The submission is the intake's until `done`, which finds it released. */
void ctxprof_intake_submit(struct ctxprof_intake *intake,
			   struct ctxprof_submission *submission);

/* Give up the body. Doing so twice is harmless. */
void ctxprof_intake_release(struct ctxprof_intake *intake,
			    struct ctxprof_submission *submission);

/* False, with the reason, for a while after a commit has failed. */
bool ctxprof_intake_ready(struct ctxprof_intake *intake,
			  struct ctxprof_error *why);

void ctxprof_intake_metrics(struct ctxprof_intake *intake, FILE *out);

#endif
