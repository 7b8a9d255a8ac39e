#include "ingest/intake.h"

#include "base/clock.h"
#include "ingest/budget.h"
#include "ingest/metrics.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/param.h>

#define DEFAULT_MAX_BODY (UINT64_C(256) << 20)
#define DEFAULT_MAX_BUFFERED (UINT64_C(512) << 20)

/*
 * A server that is not ready gets no uploads, and so would never learn that its
 * disk has room again. After this long it asks for another try.
 */
#define UNREADY_TIME (10 * SECOND)

#define MAX_GROUP 4096
#define PARALLEL_BYTES \
	(256 << 10) /* less is decoded before a thread has started */
#define USUAL_QUOTA (UINT64_C(64) << 20)

/* Committing a profile can take this many times the memory of decoding it. */
#define COMMIT_FACTOR 4

/* A thread that commits all that is in its queue, over and over. */
struct committer {
	struct intake *intake;
	struct queue *queue;
	struct merger *parallel, *serial;
	uint64_t quota; /* for each upload */
	size_t most;	/* uploads in one commit */
	struct queue_item *group[MAX_GROUP];
};

struct intake {
	struct ingest_daemon *daemon;
	struct committer usual, large;
	struct budget memory;
	uint64_t max_body;

	_Atomic uint64_t unready_until;
	_Atomic uint64_t pushed_back;
	struct metric_histogram_data latency;
};

void intake_release(struct intake *intake, struct intake_submission *submission)
{
	buffer_release(&submission->body);
	budget_return(&intake->memory, &submission->share);
}

/* Make the submission's share of the memory enough for `size` bytes. */
static enum ctxprof_status reserve(struct intake *intake,
				   struct intake_submission *submission,
				   uint64_t size, struct ctxprof_error *err)
{
	if (size > intake->max_body)
		return fail(err, CTXPROF_LIMIT,
			    "the upload is larger than the server's "
			    "--max-body of %" PRIu64 " bytes",
			    intake->max_body);

	/* One that is too large for the budget may have all of it. */
	if (budget_raise(&intake->memory, &submission->share,
			 MIN(size + sizeof(*submission), intake->memory.limit)))
		return CTXPROF_OK;
	intake->pushed_back++;
	return fail(err, CTXPROF_BUSY, "too many uploads await a commit");
}

void intake_expect(struct intake *intake, struct intake_submission *submission,
		   uint64_t size)
{
	submission->expected = size;
	if (!submission->refusal.status)
		(void)reserve(intake, submission, size, &submission->refusal);
	budget_return(&intake->memory, &submission->share);
}

static enum ctxprof_status grow(struct intake *intake,
				struct intake_submission *submission,
				uint64_t size, struct ctxprof_error *err)
{
	const uint64_t most = submission->expected ?: intake->max_body;
	const uint64_t capacity = MAX(size, MIN(2 * size, most));
	struct buffer *body = &submission->body;
	uint8_t *data;

	TRY(reserve(intake, submission, capacity, err));
	data = realloc(body->data, capacity);
	if (!data)
		return fail_nomem(err);
	body->data = data;
	body->capacity = capacity;
	return CTXPROF_OK;
}

void intake_append(struct intake *intake, struct intake_submission *submission,
		   const void *data, size_t size)
{
	const uint64_t total = submission->body.size + size;

	if (submission->refusal.status)
		return;
	if (total > submission->body.capacity &&
	    grow(intake, submission, total, &submission->refusal))
		intake_release(intake, submission);
	else
		buffer_put(&submission->body, data, size);
}

static void finish(struct intake *intake, struct intake_submission *submission,
		   const struct merge_receipt *receipt)
{
	intake_release(intake, submission);
	submission->done(submission, receipt);
}

static void defer(struct intake *intake, struct intake_submission *submission,
		  const struct ctxprof_error *why)
{
	finish(intake, submission,
	       &(struct merge_receipt){ .outcome = OUTCOME_DEFERRED,
					.id = submission->upload.id,
					.error = why });
}

void intake_submit(struct intake *intake, struct intake_submission *submission)
{
	const struct series *given = intake->daemon->series;
	struct ctxprof_error *refusal = &submission->refusal;

	if (given && !refusal->status)
		(void)series_override(&submission->upload.series, given,
				      refusal);
	submission->submitted = clock_uptime();
	if (refusal->status && !status_rejects(refusal->status))
		defer(intake, submission, refusal);
	else
		queue_put(intake->usual.queue, &submission->queued);
}

static struct intake_submission *member(const struct committer *committer,
					size_t index)
{
	return container_of(committer->group[index], struct intake_submission,
			    queued);
}

/* An agent, whose ids hold a time, only passes on what its clock has said. */
static bool is_time_chosen(const struct ingest_upload *upload)
{
	return !id_time(&upload->id) && upload->time >= EARLIEST_TIME &&
	       upload->time <= clock_now();
}

static enum ctxprof_status load(void *context, size_t index,
				struct merge_input *input,
				struct buffer *buffer,
				struct ctxprof_error *err)
{
	const struct committer *committer = context;
	struct intake_submission *submission = member(committer, index);
	const struct ingest_upload *upload = &submission->upload;

	(void)buffer;
	submission->quota = (struct quota){ .left = committer->quota };
	*input = (struct merge_input){
		.name = *upload->name ? upload->name : "upload",
		.bytes = buffer_bytes(&submission->body),
		.id = upload->id,
		.series = &upload->series,
		.time = upload->time,
		.time_chosen = is_time_chosen(upload),
		.weight = upload->weight,
		.force = upload->force,
		.shared_before = submission->shared_before,
		.quota = &submission->quota,
	};
	if (submission->refusal.status)
		*err = submission->refusal;
	return submission->refusal.status;
}

/* A second time, it comes back only to be recorded as a reject. */
static void resubmit(struct committer *committer,
		     struct intake_submission *submission)
{
	struct intake *intake = committer->intake;

	if (committer == &intake->large)
		error_set(&submission->refusal, CTXPROF_LIMIT,
			  "decoded, it takes more than the %" PRIu64
			  " MiB that the server's --max-buffered allows",
			  committer->quota >> 20);
	queue_put(intake->large.queue, &submission->queued);
}

static void on_receipt(void *context, size_t index,
		       const struct merge_receipt *receipt)
{
	struct committer *committer = context;
	struct intake *intake = committer->intake;
	struct intake_submission *submission = member(committer, index);

	if (receipt->outcome == OUTCOME_DEFERRED &&
	    submission->quota.exceeded) {
		resubmit(committer, submission);
		return;
	}
	intake->unready_until = 0;
	histogram_add(&intake->latency, clock_uptime() - submission->submitted);
	finish(intake, submission, receipt);
}

static struct merger *merger_for(const struct committer *committer,
				 size_t count)
{
	size_t bytes = 0;

	for (size_t i = 0; i < count; i++)
		bytes += member(committer, i)->body.size;
	return bytes < PARALLEL_BYTES ? committer->serial : committer->parallel;
}

static void commit_groups(struct queue *queue, void *context)
{
	struct committer *committer = context;
	struct intake *intake = committer->intake;
	struct merge_job job = { 0, committer, load, on_receipt };
	struct ctxprof_error err;

	while ((job.count =
			queue_take(queue, committer->group, committer->most))) {
		if (ingest_daemon_merge(intake->daemon,
					merger_for(committer, job.count), &job,
					&err)) {
			intake->unready_until = clock_uptime() + UNREADY_TIME;
			for (size_t i = 0; i < job.count; i++)
				defer(intake, member(committer, i), &err);
		}
		if (committer == &intake->large)
			malloc_trim(0);
	}
}

static enum ctxprof_status start_committer(struct committer *committer,
					   struct intake *intake,
					   unsigned threads,
					   struct ctxprof_error *err)
{
	committer->intake = intake;
	committer->parallel = merger_new(intake->daemon->db, threads);
	committer->serial = merger_new(intake->daemon->db, 1);
	if (!committer->parallel || !committer->serial)
		return fail_nomem(err);
	return queue_start(&committer->queue, 1, commit_groups, committer, err);
}

static void stop_committer(struct committer *committer)
{
	queue_stop(committer->queue);
	merger_free(committer->parallel);
	merger_free(committer->serial);
}

bool intake_ready(struct intake *intake, struct ctxprof_error *why)
{
	const struct ingest_daemon *daemon = intake->daemon;

	/* A spool tries again by itself. */
	if (!daemon->counters.failing ||
	    (!daemon->spool && clock_uptime() > intake->unready_until))
		return true;
	error_set(why, CTXPROF_BUSY, "the last commit failed");
	return false;
}

void intake_metrics(struct intake *intake, FILE *out)
{
	metric(out, "upload_buffered_bytes",
	       "Memory held by uploads that await a commit.",
	       intake->memory.used);
	metric(out, "uploads_pushed_back_total",
	       "Uploads put off because that memory was used up.",
	       intake->pushed_back);
	metric_histogram(out, "upload_commit_seconds",
			 "Time from an upload's last byte to its commit.",
			 &intake->latency);
}

enum ctxprof_status intake_start(struct intake **out,
				 struct ingest_daemon *daemon,
				 const struct ingest_server_options *options,
				 struct ctxprof_error *err)
{
	struct intake *intake = calloc(1, sizeof(*intake));
	enum ctxprof_status status;

	if (!intake)
		return fail_nomem(err);
	intake->daemon = daemon;
	intake->max_body = options->max_body ?: DEFAULT_MAX_BODY;
	if (intake->max_body > MAX_FILE_SIZE)
		intake->max_body = MAX_FILE_SIZE;
	intake->memory.limit = options->max_buffered ?: DEFAULT_MAX_BUFFERED;
	intake->usual.most = MAX_GROUP;
	intake->usual.quota = USUAL_QUOTA;
	intake->large.most = 1;
	intake->large.quota =
		MAX(USUAL_QUOTA, intake->memory.limit / COMMIT_FACTOR);
	status = start_committer(&intake->usual, intake, daemon->threads, err)
			 ?: start_committer(&intake->large, intake, 1, err);
	if (status)
		intake_stop(intake);
	else
		*out = intake;
	return status;
}

void intake_stop(struct intake *intake)
{
	if (!intake)
		return;
	stop_committer(&intake->usual);
	stop_committer(&intake->large);
	free(intake);
}
