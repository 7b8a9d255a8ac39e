#include "ingest/daemon.h"

#include "ingest/log.h"
#include "ingest/stop.h"
#include "query/cli/print.h"
#include "store/base/clock.h"

#include <inttypes.h>
#include <stdlib.h>

/* A single pass ends after this many batches in a row that got nowhere. */
#define MAX_FRUITLESS 3

/* Stands between the merger and a job, to count and log what passes. */
struct witness {
	const struct ctxprof_job *job;
	struct ctxprof_daemon_counters *counters;
	const char **names;
	_Atomic uint64_t outcomes[CTXPROF_DEFERRED + 1], bytes;
	atomic_bool saturated;
};

static enum ctxprof_status witness_load(void *context, size_t index,
					struct ctxprof_input *input,
					struct ctxprof_buffer *buffer,
					struct ctxprof_error *err)
{
	struct witness *witness = context;
	const enum ctxprof_status status = witness->job->load(
		witness->job->context, index, input, buffer, err);

	witness->names[index] = input->name;
	return status;
}

static void witness_settle(void *context, size_t index,
			   const struct ctxprof_receipt *receipt)
{
	struct witness *witness = context;

	witness->outcomes[receipt->outcome]++;
	witness->counters->inputs[receipt->outcome]++;
	if (receipt->outcome == CTXPROF_MERGED) {
		witness->bytes += receipt->size;
		witness->counters->bytes += receipt->size;
	} else if (receipt->outcome != CTXPROF_DUPLICATE) {
		ctxprof_log("%s %s (%s): %s",
			    receipt->outcome == CTXPROF_REJECTED ? "rejected"
								 : "put off",
			    witness->names[index],
			    ctxprof_status_name(receipt->error->status),
			    receipt->error->message);
	}
	if (receipt->saturated)
		witness->saturated = true;
	witness->job->settle(witness->job->context, index, receipt);
}

static void log_commit(const struct witness *witness, uint64_t duration)
{
	const uint64_t merged = witness->outcomes[CTXPROF_MERGED];
	const uint64_t repeats = witness->outcomes[CTXPROF_DUPLICATE];
	char size[CTXPROF_COUNT_TEXT], more[64] = "";

	if (repeats)
		(void)sprintf(more, ", %" PRIu64 " merged before", repeats);
	if (merged || repeats)
		ctxprof_log("merged %" PRIu64 " profile%s (%s) in %.1f ms%s%s",
			    merged, ctxprof_plural(merged),
			    ctxprof_format_bytes(size, witness->bytes),
			    (double)duration / CTXPROF_MILLISECOND, more,
			    witness->saturated ? "; some counts are saturated"
					       : "");
}

enum ctxprof_status ctxprof_daemon_merge(struct ctxprof_daemon *daemon,
					 struct ctxprof_merger *merger,
					 const struct ctxprof_job *job,
					 struct ctxprof_error *err)
{
	struct ctxprof_daemon_counters *counters = &daemon->counters;
	struct witness witness = {
		.job = job,
		.counters = counters,
		.names = (const char **)calloc(job->count + 1, sizeof(char *)),
	};
	const struct ctxprof_job witnessed = { job->count, &witness,
					       witness_load, witness_settle };
	const uint64_t start = ctxprof_uptime();
	enum ctxprof_status status;
	uint64_t duration;

	if (witness.names)
		status = ctxprof_merger_run(merger, &witnessed, err);
	else
		status = ctxprof_fail_nomem(err);
	duration = ctxprof_uptime() - start;
	free((void *)witness.names);
	counters->busy_time += duration;
	counters->failing = status != CTXPROF_OK;
	if (status) {
		counters->failed_commits++;
		ctxprof_log("cannot commit %zu input%s (%s): %s", job->count,
			    ctxprof_plural(job->count),
			    ctxprof_status_name(status), err->message);
	} else {
		counters->commits++;
		counters->last_commit = ctxprof_now();
		log_commit(&witness, duration);
	}
	return status;
}

struct delivery {
	const struct ctxprof_daemon *daemon;
	struct ctxprof_batch batch;
	atomic_bool fruitful;
};

static enum ctxprof_status load_claim(void *context, size_t index,
				      struct ctxprof_input *input,
				      struct ctxprof_buffer *buffer,
				      struct ctxprof_error *err)
{
	const struct delivery *delivery = context;
	struct ctxprof_claim *claim = delivery->batch.claims[index];

	input->name = claim->path;
	input->id = claim->id;
	input->time = claim->time;
	input->series = delivery->daemon->series;
	CTXPROF_TRY(ctxprof_spool_load(delivery->daemon->spool, claim, buffer,
				       err));
	input->bytes = ctxprof_buffer_bytes(buffer);
	return CTXPROF_OK;
}

static void settle_claim(void *context, size_t index,
			 const struct ctxprof_receipt *receipt)
{
	struct delivery *delivery = context;

	if (receipt->outcome == CTXPROF_DEFERRED)
		return;
	delivery->fruitful = true;
	ctxprof_spool_settle(
		delivery->daemon->spool, delivery->batch.claims[index],
		receipt->outcome == CTXPROF_REJECTED ? receipt->error : NULL);
}

/* Prunes the store, and returns how long to wait for the next time. */
static uint64_t prune(const struct ctxprof_daemon *daemon)
{
	const struct ctxprof_retention *retention = &daemon->retention;
	const uint64_t ages[] = { retention->counts, retention->hours,
				  retention->ids };
	struct ctxprof_removal removal = { 0 };
	uint64_t interval = CTXPROF_HOUR;
	struct ctxprof_error err;

	if (ctxprof_db_prune(daemon->db, retention, false, &removal, &err))
		ctxprof_log("cannot prune: %s", err.message);
	else if (removal.windows || removal.rolled_hours || removal.ids ||
		 removal.rejects)
		ctxprof_log("pruned: windows %" PRIu64 ", ids %" PRIu64
			    ", rejects %" PRIu64
			    ", hours rolled into days %" PRIu64,
			    removal.windows, removal.ids, removal.rejects,
			    removal.rolled_hours);
	for (size_t i = 0; i < CTXPROF_LENGTH(ages); i++)
		if (ages[i] && ages[i] / 4 < interval)
			interval = ages[i] / 4;
	return interval + 100 * CTXPROF_MILLISECOND;
}

static enum ctxprof_status drain(struct ctxprof_daemon *daemon,
				 struct ctxprof_merger *merger, bool once,
				 struct ctxprof_error *err)
{
	uint64_t prune_at = once ? 0 : ctxprof_uptime() + prune(daemon);

	for (unsigned fruitless = 0; !once || fruitless < MAX_FRUITLESS;) {
		struct delivery delivery = { .daemon = daemon };
		struct ctxprof_job job = { 0, &delivery, load_claim,
					   settle_claim };

		CTXPROF_TRY(ctxprof_spool_next(daemon->spool, &delivery.batch,
					       prune_at, err));
		if (delivery.batch.last)
			return CTXPROF_OK;
		job.count = delivery.batch.count;
		if (job.count &&
		    ctxprof_daemon_merge(daemon, merger, &job, err)) {
			if (once)
				return ctxprof_fail_in(err,
						       "the inputs are kept");
			ctxprof_stop_wait(CTXPROF_SECOND);
		}
		fruitless = delivery.fruitful ? 0 : fruitless + 1;
		if (!once && ctxprof_uptime() >= prune_at)
			prune_at = prune(daemon) + ctxprof_uptime();
	}
	return ctxprof_fail(err, CTXPROF_IO,
			    "some inputs cannot be read, and are kept");
}

enum ctxprof_status ctxprof_daemon_run(struct ctxprof_daemon *daemon, bool once,
				       struct ctxprof_error *err)
{
	struct ctxprof_merger *merger;
	enum ctxprof_status status;

	if (!daemon->spool) {
		while (!ctxprof_stop_wait(prune(daemon)))
			continue;
		return CTXPROF_OK;
	}
	merger = ctxprof_merger_new(daemon->db, daemon->threads);
	if (!merger)
		return ctxprof_fail_nomem(err);
	status = drain(daemon, merger, once, err);
	ctxprof_merger_free(merger);
	if (!status && once)
		prune(daemon);
	return status;
}
