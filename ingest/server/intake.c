#include "ingest/server/intake.h"

#include "ingest/server/budget.h"
#include "ingest/server/metrics.h"
#include "store/base/clock.h"
#include "store/base/parallel.h"

#include <inttypes.h>
#include <stdlib.h>

#define DEFAULT_MAX_BODY (UINT64_C(256) << 20)
#define DEFAULT_MAX_BUFFERED (UINT64_C(512) << 20)

/*
 * A server that is not ready gets no uploads, and so would never learn that its
 * disk has room again. After this long it asks for another try.
 */
#define UNREADY_TIME (10 * CTXPROF_SECOND)

#define LINGER_ALONE (10 * CTXPROF_MILLISECOND)
#define LINGER_BESIDE (30 * CTXPROF_MILLISECOND)

enum {
	MERGERS = 2, /* one decodes while the other commits */
	GOOD_GROUP = 32,
	MAX_GROUP = 4096,
};

struct group {
	struct ctxprof_intake *intake;
	struct ctxprof_merger *merger;
	_Atomic size_t crowd; /* how many were pending when it was committed */
	struct ctxprof_queued *members[MAX_GROUP];
};

struct ctxprof_intake {
	struct ctxprof_daemon *daemon;
	struct ctxprof_queue *queue;
	struct group groups[MERGERS];
	struct ctxprof_budget memory;
	uint64_t max_body;

	_Atomic size_t pending;
	_Atomic uint64_t unready_until;
	_Atomic uint64_t pushed_back;
	struct ctxprof_histogram latency;
};

void ctxprof_intake_release(struct ctxprof_intake *intake,
			    struct ctxprof_submission *submission)
{
	ctxprof_buffer_release(&submission->body);
	ctxprof_budget_return(&intake->memory, &submission->share);
}

static enum ctxprof_status make_room(struct ctxprof_intake *intake,
				     struct ctxprof_submission *submission,
				     uint64_t size, struct ctxprof_error *err)
{
	struct ctxprof_buffer *body = &submission->body;
	uint64_t capacity = 2 * body->capacity, share;
	uint8_t *data;

	if (size > intake->max_body)
		return ctxprof_fail(err, CTXPROF_LIMIT,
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
	if (!ctxprof_budget_raise(&intake->memory, &submission->share, share)) {
		intake->pushed_back++;
		return ctxprof_fail(err, CTXPROF_BUSY,
				    "too many uploads await a commit");
	}
	data = realloc(body->data, capacity ?: 1);
	if (!data)
		return ctxprof_fail_nomem(err);
	body->data = data;
	body->capacity = capacity;
	return CTXPROF_OK;
}

void ctxprof_intake_expect(struct ctxprof_intake *intake,
			   struct ctxprof_submission *submission, uint64_t size)
{
	if (submission->refusal.status ||
	    (submission->share && size <= submission->body.capacity))
		return;
	if (make_room(intake, submission, size, &submission->refusal))
		ctxprof_intake_release(intake, submission);
}

void ctxprof_intake_append(struct ctxprof_intake *intake,
			   struct ctxprof_submission *submission,
			   const void *data, size_t size)
{
	ctxprof_intake_expect(intake, submission, submission->body.size + size);
	if (!submission->refusal.status)
		ctxprof_put(&submission->body, data, size);
}

static void finish(struct ctxprof_intake *intake,
		   struct ctxprof_submission *submission,
		   const struct ctxprof_receipt *receipt)
{
	intake->pending--;
	ctxprof_intake_release(intake, submission);
	submission->done(submission, receipt);
}

static void defer(struct ctxprof_intake *intake,
		  struct ctxprof_submission *submission,
		  const struct ctxprof_error *why)
{
	finish(intake, submission,
	       &(struct ctxprof_receipt){ .outcome = CTXPROF_DEFERRED,
					  .id = submission->upload.id,
					  .error = why });
}

void ctxprof_intake_submit(struct ctxprof_intake *intake,
			   struct ctxprof_submission *submission)
{
	const struct ctxprof_series *given = intake->daemon->series;
	struct ctxprof_error *refusal = &submission->refusal;

	if (given && !refusal->status)
		(void)ctxprof_series_override(&submission->upload.series, given,
					      refusal);
	submission->submitted = ctxprof_uptime();
	intake->pending++;
	if (refusal->status && !ctxprof_status_rejects(refusal->status))
		defer(intake, submission, refusal);
	else
		ctxprof_queue_put(intake->queue, &submission->queued);
}

static struct ctxprof_submission *member(const struct group *group,
					 size_t index)
{
	return ctxprof_container(group->members[index],
				 struct ctxprof_submission, queued);
}

static enum ctxprof_status load(void *group, size_t index,
				struct ctxprof_input *input,
				struct ctxprof_buffer *buffer,
				struct ctxprof_error *err)
{
	const struct ctxprof_submission *submission = member(group, index);
	const struct ctxprof_upload *upload = &submission->upload;

	(void)buffer;
	*input = (struct ctxprof_input){
		.name = *upload->name ? upload->name : "upload",
		.bytes = ctxprof_buffer_bytes(&submission->body),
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
		   const struct ctxprof_receipt *receipt)
{
	struct group *group = context;
	struct ctxprof_submission *submission = member(group, index);

	if (!group->crowd) {
		group->crowd = group->intake->pending;
		group->intake->unready_until = 0;
	}
	ctxprof_histogram_add(&group->intake->latency,
			      ctxprof_uptime() - submission->submitted);
	finish(group->intake, submission, receipt);
}

/*
 * A commit costs about the same for one profile as for many. Clients that just
 * got their receipts are about to send again, so it pays to wait for a share of
 * the crowd that was there a moment ago; a lone client never waits. And a
 * second merger is worth a processor, which queries want too, only for a good
 * group.
 */
static struct ctxprof_lingering plan(size_t crowd, uint64_t last_duration)
{
	const size_t share = crowd / MERGERS;

	return (struct ctxprof_lingering){
		.alone = { share, last_duration < LINGER_ALONE ? last_duration
							       : LINGER_ALONE },
		.beside = { share > GOOD_GROUP ? share : GOOD_GROUP,
			    LINGER_BESIDE },
	};
}

static void merge_groups(struct ctxprof_queue *queue, unsigned thread,
			 void *context)
{
	struct ctxprof_intake *intake = context;
	struct group *group = &intake->groups[thread];
	struct ctxprof_job job = { .context = group,
				   .load = load,
				   .settle = settle };
	struct ctxprof_lingering lingering = plan(0, 0);
	struct ctxprof_error err;

	while ((job.count = ctxprof_queue_take(queue, group->members, MAX_GROUP,
					       &lingering))) {
		const uint64_t start = ctxprof_uptime();

		group->crowd = 0;
		if (ctxprof_daemon_merge(intake->daemon, group->merger, &job,
					 &err)) {
			intake->unready_until = ctxprof_uptime() + UNREADY_TIME;
			for (size_t i = 0; i < job.count; i++)
				defer(intake, member(group, i), &err);
		}
		lingering = plan(group->crowd, ctxprof_uptime() - start);
	}
}

bool ctxprof_intake_ready(struct ctxprof_intake *intake,
			  struct ctxprof_error *why)
{
	const struct ctxprof_daemon *daemon = intake->daemon;

	/* A spool tries again by itself. */
	if (!daemon->counters.failing ||
	    (!daemon->spool && ctxprof_uptime() > intake->unready_until))
		return true;
	ctxprof_error_set(why, CTXPROF_BUSY, "the last commit failed");
	return false;
}

void ctxprof_intake_metrics(struct ctxprof_intake *intake, FILE *out)
{
	ctxprof_metric(out, "upload_buffered_bytes",
		       "Memory held by uploads that await a commit.",
		       intake->memory.used);
	ctxprof_metric(out, "uploads_pushed_back_total",
		       "Uploads put off because that memory was used up.",
		       intake->pushed_back);
	ctxprof_metric_histogram(
		out, "upload_commit_seconds",
		"Time from an upload's last byte to its commit.",
		&intake->latency);
}

enum ctxprof_status
ctxprof_intake_start(struct ctxprof_intake **out, struct ctxprof_daemon *daemon,
		     const struct ctxprof_server_options *options,
		     struct ctxprof_error *err)
{
	const unsigned threads = daemon->threads ?: ctxprof_processors();
	struct ctxprof_intake *intake = calloc(1, sizeof(*intake));
	enum ctxprof_status status = CTXPROF_OK;

	if (!intake)
		return ctxprof_fail_nomem(err);
	intake->daemon = daemon;
	intake->max_body = options->max_body ?: DEFAULT_MAX_BODY;
	if (intake->max_body > CTXPROF_MAX_FILE_SIZE)
		intake->max_body = CTXPROF_MAX_FILE_SIZE;
	intake->memory.limit = options->max_buffered ?: DEFAULT_MAX_BUFFERED;
	for (size_t i = 0; !status && i < MERGERS; i++) {
		struct group *group = &intake->groups[i];

		group->intake = intake;
		group->merger = ctxprof_merger_new(
			daemon->db, (threads + MERGERS - 1) / MERGERS);
		if (!group->merger)
			status = ctxprof_fail_nomem(err);
	}
	if (!status)
		status = ctxprof_queue_start(&intake->queue, MERGERS,
					     merge_groups, intake, err);
	if (status)
		ctxprof_intake_stop(intake);
	else
		*out = intake;
	return status;
}

void ctxprof_intake_stop(struct ctxprof_intake *intake)
{
	if (!intake)
		return;
	ctxprof_queue_stop(intake->queue);
	for (size_t i = 0; i < MERGERS; i++)
		ctxprof_merger_free(intake->groups[i].merger);
	free(intake);
}
