#include "ingest/intake.h"

#include "base/clock.h"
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

/* The longest that a commit waits for the senders of the last one. */
#define MAX_GATHERING (2 * MILLISECOND)

/* Roughly what it takes to answer one upload and read the next. */
#define TURNAROUND (MILLISECOND / 50)

/* Committing a profile can take this many times the memory of decoding it. */
#define COMMIT_FACTOR 4

/* One is best freed by the thread that made it; it can wait for that. */
#define SMALL_BODY (16 << 10)

/* A roll-up gets --request-timeout for each so many bytes. */
#define TIMED_BYTES (UINT64_C(16) << 20)

/* More than one, so that no one roll-up holds up all others. */
#define ROLLUP_THREADS 2

/* An upload starts in the first, and moves on if it needs more. */
enum lane_kind {
	LANE_USUAL,
	LANE_LARGE,
	LANE_ROLLUPS,
	LANES,
};

/* A thread that commits all that is in its lane's queue, over and over. */
struct committer {
	struct intake_lane *lane;
	struct merger *parallel, *serial;
	struct queue_item *group[MAX_GROUP];
	size_t queued; /* when the group's commit was on disk */
};

struct intake_lane {
	struct intake *intake;
	enum lane_kind kind;
	struct queue *queue;
	uint64_t quota; /* for each upload */
	struct committer committers[ROLLUP_THREADS];
	atomic_uint started;
};

struct intake {
	struct ingest_daemon *daemon;
	struct intake_lane lanes[LANES];
	struct upload_room room;
	uint64_t request_timeout;

	_Atomic uint64_t unready_until;
	struct metric_histogram_data latency;
};

void intake_release(struct intake *intake, struct intake_submission *submission)
{
	upload_body_release(&submission->body, &intake->room);
}

void intake_expect(struct intake *intake, struct intake_submission *submission,
		   uint64_t size)
{
	struct ctxprof_error err;

	if (!submission->refusal.status &&
	    upload_body_expect(&submission->body, &intake->room, size, &err))
		submission->refusal = err;
}

bool intake_append(struct intake *intake, struct intake_submission *submission,
		   const void *data, size_t size)
{
	struct upload_body *body = &submission->body;
	struct ctxprof_error err;

	if (submission->refusal.status)
		return false;
	if (upload_body_append(body, &intake->room,
			       (struct bytes){ data, size }, &err)) {
		submission->refusal = err;
		intake_release(intake, submission);
		return false;
	}
	return body->is_rollup && body->size % TIMED_BYTES < size;
}

static void finish(struct intake *intake, struct intake_submission *submission,
		   const struct merge_receipt *receipt)
{
	if (submission->body.size > SMALL_BODY)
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
		queue_put(intake->lanes[LANE_USUAL].queue, &submission->queued);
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

static uint64_t deadline_of(const struct intake *intake,
			    const struct upload_body *body)
{
	uint64_t time;

	if (__builtin_mul_overflow(body->size / TIMED_BYTES + 1,
				   intake->request_timeout, &time) ||
	    __builtin_add_overflow(time, clock_uptime(), &time))
		return UINT64_MAX;
	return time;
}

static enum ctxprof_status load(void *context, size_t index,
				struct merge_input *input,
				struct buffer *buffer,
				struct ctxprof_error *err)
{
	const struct committer *committer = context;
	const struct intake_lane *lane = committer->lane;
	struct intake_submission *submission = member(committer, index);
	const struct ingest_upload *upload = &submission->upload;
	const struct upload_body *body = &submission->body;

	(void)buffer;
	submission->quota = (struct quota){ .left = lane->quota };
	*input = (struct merge_input){
		.name = *upload->name ? upload->name : "upload",
		.bytes = buffer_bytes(&body->bytes),
		.id = upload->id,
		.series = &upload->series,
		.time = upload->time,
		.time_chosen = is_time_chosen(upload),
		.weight = upload->weight,
		.force = upload->force,
		.shared_before = submission->shared_before,
		.quota = &submission->quota,
		.one_commit = lane->kind != LANE_ROLLUPS,
		.cancelled = submission->cancelled,
	};
	if (submission->refusal.status) {
		*err = submission->refusal;
		return error_status(err);
	}
	if (!input->one_commit)
		input->deadline = deadline_of(lane->intake, body);
	return open_file_share(&input->rollup, &body->scratch.file, err);
}

/* The lane for a deferred upload that needs more than it had, or LANES. */
static enum lane_kind next_lane(const struct intake_lane *lane,
				struct intake_submission *submission,
				const struct merge_receipt *receipt)
{
	if (receipt->outcome != OUTCOME_DEFERRED)
		return LANES;
	if (receipt->needs_commits)
		return LANE_ROLLUPS;
	if (!submission->quota.exceeded)
		return LANES;
	if (lane->kind == LANE_USUAL)
		return LANE_LARGE;

	/* It comes back only to be recorded as a reject. */
	error_set(&submission->refusal, CTXPROF_LIMIT,
		  "decoded, it takes more than the %" PRIu64
		  " MiB that the server's --max-buffered allows",
		  lane->quota >> 20);
	return lane->kind;
}

static void on_receipt(void *context, size_t index,
		       const struct merge_receipt *receipt)
{
	struct committer *committer = context;
	struct intake *intake = committer->lane->intake;
	struct intake_submission *submission = member(committer, index);
	const enum lane_kind next =
		next_lane(committer->lane, submission, receipt);

	if (!index)
		committer->queued = queue_length(committer->lane->queue);
	if (next < LANES) {
		queue_put(intake->lanes[next].queue, &submission->queued);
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
		bytes += member(committer, i)->body.bytes.size;
	return bytes < PARALLEL_BYTES ? committer->serial : committer->parallel;
}

/*
 * Senders that wait for their receipts would settle into two groups that take
 * turns, and pay for twice the commits. So the next commit gives them about as
 * long to come back as the last one took. A lone sender never waits.
 */
static void commit_groups(struct queue *queue, void *context)
{
	struct intake_lane *lane = context;
	struct committer *committer = &lane->committers[lane->started++];
	const size_t most = lane->kind == LANE_USUAL ? MAX_GROUP : 1;
	struct intake *intake = lane->intake;
	struct merge_job job = { 0, committer, load, on_receipt };
	struct ctxprof_error err;

	while ((job.count = queue_take(queue, committer->group, most))) {
		const uint64_t start = clock_uptime();

		committer->queued = 0;
		if (ingest_daemon_merge(intake->daemon,
					merger_for(committer, job.count), &job,
					&err)) {
			intake->unready_until = clock_uptime() + UNREADY_TIME;
			for (size_t i = 0; i < job.count; i++)
				defer(intake, member(committer, i), &err);
		}
		if (lane->kind != LANE_USUAL)
			malloc_trim(0);
		else
			queue_gather(queue, committer->queued + job.count,
				     MIN(clock_uptime() - start +
						 job.count * TURNAROUND,
					 MAX_GATHERING));
	}
}

static enum ctxprof_status start_lane(struct intake *intake,
				      enum lane_kind kind,
				      struct ctxprof_error *err)
{
	const unsigned count = kind == LANE_ROLLUPS ? ROLLUP_THREADS : 1;
	const struct ingest_daemon *daemon = intake->daemon;
	struct intake_lane *lane = &intake->lanes[kind];

	lane->intake = intake;
	lane->kind = kind;
	lane->quota = USUAL_QUOTA;
	if (kind != LANE_USUAL)
		lane->quota = MAX(USUAL_QUOTA,
				  intake->room.memory.limit / COMMIT_FACTOR);
	for (unsigned i = 0; i < count; i++) {
		struct committer *committer = &lane->committers[i];

		committer->lane = lane;
		committer->parallel = merger_new(
			daemon->db, kind == LANE_USUAL ? daemon->threads : 1);
		committer->serial = merger_new(daemon->db, 1);
		if (!committer->parallel || !committer->serial)
			return fail_nomem(err);
	}
	return queue_start(&lane->queue, count, commit_groups, lane, err);
}

static void stop_lane(struct intake_lane *lane)
{
	queue_stop(lane->queue);
	for (size_t i = 0; i < ARRAY_LENGTH(lane->committers); i++) {
		merger_free(lane->committers[i].parallel);
		merger_free(lane->committers[i].serial);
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
	       intake->room.memory.used);
	metric(out, "upload_spooled_bytes",
	       "Disk space held by roll-ups that arrive or are being merged.",
	       intake->room.disk.used);
	metric(out, "uploads_pushed_back_total",
	       "Uploads put off because that memory was used up.",
	       intake->room.pushed_back);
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
	enum ctxprof_status status = CTXPROF_OK;

	if (!intake)
		return fail_nomem(err);
	intake->daemon = daemon;
	intake->request_timeout =
		options->request_timeout ?: INGEST_DEFAULT_REQUEST_TIMEOUT;
	intake->room.any_rollup = !options->max_body;
	intake->room.max_body =
		MIN(options->max_body ?: DEFAULT_MAX_BODY, MAX_FILE_SIZE);
	intake->room.memory.limit =
		options->max_buffered ?: DEFAULT_MAX_BUFFERED;
	intake->room.disk.limit = UINT64_MAX;
	for (enum lane_kind kind = 0; !status && kind < LANES; kind++)
		status = start_lane(intake, kind, err);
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
	for (enum lane_kind kind = 0; kind < LANES; kind++)
		stop_lane(&intake->lanes[kind]);
	free(intake);
}
