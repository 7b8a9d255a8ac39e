#include "ingest/daemon.h"

#include "base/cli/log.h"
#include "base/cli/print.h"
#include "base/cli/stop.h"
#include "base/clock.h"

#include <inttypes.h>
#include <stdlib.h>

/* A single pass ends after this many batches in a row that got nowhere. */
#define MAX_STALLED 3

/* How often an idle daemon looks at its log and at the time to prune. */
#define TICK (SECOND / 2)

struct observed_input {
	const char *name;
	const struct quota *quota;
};

/* Stands between the merger and a job, to count and log what passes. */
struct job_observer {
	const struct merge_job *job;
	struct ingest_daemon *daemon;
	struct observed_input *inputs;
	bool slice_failed;
};

static enum ctxprof_status observe_load(void *context, size_t index,
					struct merge_input *input,
					struct buffer *buffer,
					struct ctxprof_error *err)
{
	struct job_observer *observer = context;
	const enum ctxprof_status status = observer->job->load(
		observer->job->context, index, input, buffer, err);

	observer->inputs[index] =
		(struct observed_input){ input->name, input->quota };
	input->retention = observer->daemon->retention.counts;
	return status;
}

static void record(struct ingest_daemon *daemon, const char *name,
		   const struct merge_receipt *receipt)
{
	/* A file may hold many profiles, or none. */
	daemon->counters.inputs[OUTCOME_MERGED] += receipt->profiles;
	daemon->unlogged.merged += receipt->profiles;
	if (receipt->outcome != OUTCOME_MERGED)
		daemon->counters.inputs[receipt->outcome]++;
	if (receipt->outcome == OUTCOME_MERGED) {
		daemon->counters.bytes += receipt->size;
		daemon->unlogged.bytes += receipt->size;
	} else if (receipt->outcome == OUTCOME_DUPLICATE) {
		daemon->unlogged.repeats++;
	} else {
		cli_log("%s %s (%s): %s",
			receipt->outcome == OUTCOME_REJECTED ? "rejected"
							     : "put off",
			name, status_name(receipt->error->status),
			receipt->error->message);
	}
	if (receipt->saturated)
		daemon->unlogged.saturated = true;
}

static void observe_receipt(void *context, size_t index,
			    const struct merge_receipt *receipt)
{
	struct job_observer *observer = context;
	const struct observed_input *input = &observer->inputs[index];

	if (receipt->commit_failed)
		observer->slice_failed = true;
	/* One that needs more than it was allowed is submitted again. */
	if (receipt->outcome != OUTCOME_DEFERRED ||
	    !(receipt->needs_commits ||
	      (input->quota && input->quota->exceeded)))
		record(observer->daemon, input->name, receipt);
	observer->job->report(observer->job->context, index, receipt);
}

/* True for one caller a second. */
static bool take_turn(_Atomic uint64_t *due)
{
	const uint64_t now = clock_uptime();
	uint64_t seen = *due;

	return now >= seen &&
	       atomic_compare_exchange_strong(due, &seen, now + SECOND);
}

static void log_merged(struct ingest_daemon *daemon)
{
	char size[CLI_COUNT_TEXT], more[64] = "";
	uint64_t merged, repeats;

	if ((!daemon->unlogged.merged && !daemon->unlogged.repeats) ||
	    !take_turn(&daemon->unlogged.due))
		return;
	merged = atomic_exchange(&daemon->unlogged.merged, 0);
	repeats = atomic_exchange(&daemon->unlogged.repeats, 0);
	cli_format_bytes(size, atomic_exchange(&daemon->unlogged.bytes, 0));
	if (repeats)
		(void)sprintf(more, ", %" PRIu64 " merged before", repeats);
	cli_log("merged %" PRIu64 " profile%s (%s)%s%s", merged,
		cli_plural(merged), size, more,
		atomic_exchange(&daemon->unlogged.saturated, false)
			? "; some counts are saturated"
			: "");
}

enum ctxprof_status ingest_daemon_merge(struct ingest_daemon *daemon,
					struct merger *merger,
					const struct merge_job *job,
					struct ctxprof_error *err)
{
	struct ingest_daemon_counters *counters = &daemon->counters;
	struct job_observer observer = {
		.job = job,
		.daemon = daemon,
		.inputs = calloc(job->count + 1, sizeof(*observer.inputs)),
	};
	const struct merge_job observed = { job->count, &observer, observe_load,
					    observe_receipt };
	const uint64_t start = clock_uptime();
	enum ctxprof_status status;

	if (observer.inputs)
		status = merger_run(merger, &observed, err);
	else
		status = fail_nomem(err);
	free(observer.inputs);
	counters->busy_time += clock_uptime() - start;
	counters->failing = status || observer.slice_failed;
	if (observer.slice_failed) {
		counters->failed_commits++;
	} else if (status) {
		counters->failed_commits++;
		if (take_turn(&daemon->unlogged.failure_due))
			cli_log("cannot commit %zu input%s (%s): %s",
				job->count, cli_plural(job->count),
				status_name(status), err->message);
	} else {
		counters->commits++;
		counters->last_commit = clock_now();
		log_merged(daemon);
	}
	return status;
}

struct spool_delivery {
	const struct ingest_daemon *daemon;
	struct spool_batch batch;
	atomic_bool progress;
};

static enum ctxprof_status load_claim(void *context, size_t index,
				      struct merge_input *input,
				      struct buffer *buffer,
				      struct ctxprof_error *err)
{
	const struct spool_delivery *delivery = context;
	struct spool_claim *claim = delivery->batch.claims[index];

	input->name = claim->path;
	input->id = claim->id;
	input->time = claim->time;
	input->series = delivery->daemon->series;
	TRY(spool_load(delivery->daemon->spool, claim, buffer, &input->rollup,
		       err));
	input->bytes = buffer_bytes(buffer);
	input->file = claim->file;
	input->kept = delivery->daemon->archives;
	return CTXPROF_OK;
}

static void finish_claim(void *context, size_t index,
			 const struct merge_receipt *receipt)
{
	struct spool_delivery *delivery = context;

	if (receipt->outcome == OUTCOME_DEFERRED)
		return;
	delivery->progress = true;
	spool_finish(delivery->daemon->spool, delivery->batch.claims[index],
		     receipt->outcome == OUTCOME_REJECTED ? receipt->error
							  : NULL);
}

/* Prunes the store, and returns how long to wait for the next time. */
static uint64_t prune(const struct ingest_daemon *daemon)
{
	const struct db_retention *retention = &daemon->retention;
	const uint64_t ages[] = { retention->counts, retention->hours,
				  retention->ids };
	struct db_removal removal = { 0 };
	uint64_t interval = HOUR;
	char note[DB_CLOCK_NOTE];
	struct ctxprof_error err;

	if (db_prune(daemon->db, retention, false, &removal, &err))
		cli_log("cannot prune: %s", err.message);
	else if (removal.windows || removal.rolled_hours || removal.ids ||
		 removal.rejects)
		cli_log("pruned: windows %" PRIu64 ", ids %" PRIu64
			", rejects %" PRIu64
			", hours rolled into days %" PRIu64,
			removal.windows, removal.ids, removal.rejects,
			removal.rolled_hours);
	if (removal.clock_lead && retention->counts)
		cli_log("%s", db_clock_note(note, removal.clock_lead));
	for (size_t i = 0; i < ARRAY_LENGTH(ages); i++)
		if (ages[i] && ages[i] / 4 < interval)
			interval = ages[i] / 4;
	return interval;
}

static void do_upkeep(struct ingest_daemon *daemon, uint64_t *prune_at)
{
	log_merged(daemon);
	if (clock_uptime() >= *prune_at) {
		const uint64_t interval = prune(daemon);

		*prune_at = clock_uptime() + interval;
	}
}

static enum ctxprof_status drain(struct ingest_daemon *daemon,
				 struct merger *merger, bool once,
				 struct ctxprof_error *err)
{
	uint64_t prune_at = once ? UINT64_MAX : 0;

	for (unsigned stalled = 0; !once || stalled < MAX_STALLED;) {
		struct spool_delivery delivery = { .daemon = daemon };
		struct merge_job job = { 0, &delivery, load_claim,
					 finish_claim };

		do_upkeep(daemon, &prune_at);
		TRY(spool_next(daemon->spool, &delivery.batch,
			       once ? 0 : clock_uptime() + TICK, err));
		if (delivery.batch.last)
			return CTXPROF_OK;
		job.count = delivery.batch.count;
		if (job.count &&
		    ingest_daemon_merge(daemon, merger, &job, err)) {
			if (once)
				return fail_in(err, "the inputs are kept");
			stop_wait(SECOND);
		}
		stalled = delivery.progress ? 0 : stalled + 1;
	}
	return fail(err, CTXPROF_IO,
		    "some inputs cannot be read, and are kept");
}

enum ctxprof_status ingest_daemon_run(struct ingest_daemon *daemon, bool once,
				      struct ctxprof_error *err)
{
	struct merger *merger;
	enum ctxprof_status status;

	if (!daemon->spool) {
		uint64_t prune_at = 0;

		do
			do_upkeep(daemon, &prune_at);
		while (!stop_wait(TICK));
		return CTXPROF_OK;
	}
	merger = merger_new(daemon->db, daemon->threads);
	if (!merger)
		return fail_nomem(err);
	status = drain(daemon, merger, once, err);
	merger_free(merger);
	daemon->unlogged.due = 0;
	log_merged(daemon);
	if (!status && once)
		prune(daemon);
	return status;
}
