#include "ingest/intake.h"

#include "base/clock.h"
#include "base/parallel.h"
#include "ingest/budget.h"
#include "ingest/metrics.h"

#include <inttypes.h>
#include <stdlib.h>

#define DEFAULT_MAX_BODY (UINT64_C(256) << 20)
#define DEFAULT_MAX_BUFFERED (UINT64_C(512) << 20)

/*
 * A server that is not ready gets no uploads, and so would never learn that its
 * disk has room again. After this long it asks for another try.
 */
#define UNREADY_TIME (10 * SECOND)

#define LINGER_ALONE (10 * MILLISECOND)
#define LINGER_BESIDE (30 * MILLISECOND)

enum {
	MERGERS = 2, /* one decodes while the other commits */
	GOOD_GROUP = 32,
	MAX_GROUP = 4096,
};

struct group {
	struct intake *intake;
	struct merger *merger;
	_Atomic size_t crowd; /* how many were pending when it was committed */
	struct queue_item *members[MAX_GROUP];
};

struct intake {
	struct ingest_daemon *daemon;
	struct queue *queue;
	struct group groups[MERGERS];
	struct budget memory;
	uint64_t max_body;

	_Atomic size_t pending;
	_Atomic uint64_t unready_until;
	_Atomic uint64_t pushed_back;
	struct metric_histogram_data latency;
};

void intake_release(struct intake *intake, struct intake_submission *submission)
{
	buffer_release(&submission->body);
	budget_return(&intake->memory, &submission->share);
}

static enum ctxprof_status make_room(struct intake *intake,
				     struct intake_submission *submission,
				     uint64_t size, struct ctxprof_error *err)
{
	struct buffer *body = &submission->body;
	uint64_t capacity = 2 * body->capacity, share;
	uint8_t *data;

	if (size > intake->max_body)
		return fail(err, CTXPROF_LIMIT,
			    "the upload is larger than the server's "
			    "--max-body of %" PRIu64 " bytes",
			    intake->max_body);
	if (capacity < size)
		capacity = size;
	if (capacity > intake->max_body)
		capacity = intake->max_body;

	/* One that is too large for the budget may have all of it. */
	share = capacity + sizeof(*submission);
	if (share > intake->memory.limit)
		share = intake->memory.limit;
	if (!budget_raise(&intake->memory, &submission->share, share)) {
		intake->pushed_back++;
		return fail(err, CTXPROF_BUSY,
			    "too many uploads await a commit");
	}
	data = realloc(body->data, capacity ?: 1);
	if (!data)
		return fail_nomem(err);
	body->data = data;
	body->capacity = capacity;
	return CTXPROF_OK;
}

void intake_expect(struct intake *intake, struct intake_submission *submission,
		   uint64_t size)
{
	if (submission->refusal.status ||
	    (submission->share && size <= submission->body.capacity))
		return;
	if (make_room(intake, submission, size, &submission->refusal))
		intake_release(intake, submission);
}

void intake_append(struct intake *intake, struct intake_submission *submission,
		   const void *data, size_t size)
{
	intake_expect(intake, submission, submission->body.size + size);
	if (!submission->refusal.status)
		buffer_put(&submission->body, data, size);
}

static void finish(struct intake *intake, struct intake_submission *submission,
		   const struct merge_receipt *receipt)
{
	intake->pending--;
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
	intake->pending++;
	if (refusal->status && !status_rejects(refusal->status))
		defer(intake, submission, refusal);
	else
		queue_put(intake->queue, &submission->queued);
}

static struct intake_submission *member(const struct group *group, size_t index)
{
	return container_of(group->members[index], struct intake_submission,
			    queued);
}

static enum ctxprof_status load(void *group, size_t index,
				struct merge_input *input,
				struct buffer *buffer,
				struct ctxprof_error *err)
{
	const struct intake_submission *submission = member(group, index);
	const struct ingest_upload *upload = &submission->upload;

	(void)buffer;
	*input = (struct merge_input){
		.name = *upload->name ? upload->name : "upload",
		.bytes = buffer_bytes(&submission->body),
		.id = upload->id,
		.series = &upload->series,
		.time = upload->time,
		.weight = upload->weight,
		.force = upload->force,
	};
	if (submission->refusal.status)
		*err = submission->refusal;
	return submission->refusal.status;
}

static void settle(void *context, size_t index,
		   const struct merge_receipt *receipt)
{
	struct group *group = context;
	struct intake_submission *submission = member(group, index);

	if (!group->crowd) {
		group->crowd = group->intake->pending;
		group->intake->unready_until = 0;
	}
	histogram_add(&group->intake->latency,
		      clock_uptime() - submission->submitted);
	finish(group->intake, submission, receipt);
}

/*
 * A commit costs about the same for one profile as for many. Clients that just
 * got their receipts are about to send again, so it pays to wait for a share of
 * the crowd that was there a moment ago; a lone client never waits. And a
 * second merger is worth a processor, which queries want too, only for a good
 * group.
 */
static struct queue_wait_policy plan(size_t crowd, uint64_t last_duration)
{
	const size_t share = crowd / MERGERS;

	return (struct queue_wait_policy){
		.alone = { share, last_duration < LINGER_ALONE ? last_duration
							       : LINGER_ALONE },
		.beside = { share > GOOD_GROUP ? share : GOOD_GROUP,
			    LINGER_BESIDE },
	};
}

static void merge_groups(struct queue *queue, unsigned thread, void *context)
{
	struct intake *intake = context;
	struct group *group = &intake->groups[thread];
	struct merge_job job = { .context = group,
				 .load = load,
				 .settle = settle };
	struct queue_wait_policy lingering = plan(0, 0);
	struct ctxprof_error err;

	while ((job.count = queue_take(queue, group->members, MAX_GROUP,
				       &lingering))) {
		const uint64_t start = clock_uptime();

		group->crowd = 0;
		if (ingest_daemon_merge(intake->daemon, group->merger, &job,
					&err)) {
			intake->unready_until = clock_uptime() + UNREADY_TIME;
			for (size_t i = 0; i < job.count; i++)
				defer(intake, member(group, i), &err);
		}
		lingering = plan(group->crowd, clock_uptime() - start);
	}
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
	const unsigned threads = daemon->threads ?: parallel_processors();
	struct intake *intake = calloc(1, sizeof(*intake));
	enum ctxprof_status status = CTXPROF_OK;

	if (!intake)
		return fail_nomem(err);
	intake->daemon = daemon;
	intake->max_body = options->max_body ?: DEFAULT_MAX_BODY;
	if (intake->max_body > MAX_FILE_SIZE)
		intake->max_body = MAX_FILE_SIZE;
	intake->memory.limit = options->max_buffered ?: DEFAULT_MAX_BUFFERED;
	for (size_t i = 0; !status && i < MERGERS; i++) {
		struct group *group = &intake->groups[i];

		group->intake = intake;
		group->merger = merger_new(daemon->db,
					   (threads + MERGERS - 1) / MERGERS);
		if (!group->merger)
			status = fail_nomem(err);
	}
	if (!status)
		status = queue_start(&intake->queue, MERGERS, merge_groups,
				     intake, err);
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
	queue_stop(intake->queue);
	for (size_t i = 0; i < MERGERS; i++)
		merger_free(intake->groups[i].merger);
	free(intake);
}
