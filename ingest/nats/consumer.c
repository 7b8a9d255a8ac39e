#include "ingest/nats/consumer.h"

#include "base/cli/log.h"
#include "base/cli/stop.h"
#include "base/clock.h"
#include "base/xxh.h"
#include "ingest/nats/pull.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* NATS may lose the stream; it is then created anew. */
#define CHECK_INTERVAL (2 * SECOND)
#define RETRY_INTERVAL (SECOND / 2)
#define POLL_MILLISECONDS 100

/* While this much awaits its commit, further messages stay in the stream. */
#define MAX_UNCOMMITTED ((size_t)16 << 20)

struct nats_consumer {
	struct intake *intake;
	struct nats_link link;
	struct nats_shards shards;
	struct nats_pulls pulls;
	struct ctxprof_error trouble; /* as last logged */
	uint64_t next_check;
	XXH3_state_t *hash; /* of the parts being fetched */

	pthread_t thread;
	bool running;
	atomic_bool ready;

	/* The memory of the deliveries in the intake. They use the link. */
	_Atomic size_t uncommitted;

	/*
	 * One roll-up in a file is not counted there, so that the others go on
	 * while it is merged. Its redeliveries meanwhile are passed over.
	 */
	struct id rollup;
	atomic_bool has_rollup;
};

struct consumer_delivery {
	struct intake_submission submission;
	struct nats_consumer *consumer;
	natsMsg *message;
	size_t size;
	struct id agent;
	struct cursor parts; /* their sequence numbers, once verified */
	bool is_the_rollup;
	bool hopeless; /* its agent has to send it anew */
};

/* Whatever of these is lost brings the profile again, as a known repeat. */
static void say(const struct consumer_delivery *delivery, const char *subject,
		const char *text)
{
	if (subject && text)
		(void)natsConnection_PublishString(
			delivery->consumer->link.connection, subject, text);
}

/* Not js_DeleteMsg, which would hold up the next commit for its answer. */
static void delete_parts(struct consumer_delivery *delivery)
{
	while (cursor_left(&delivery->parts)) {
		char request[64];

		(void)snprintf(request, sizeof(request),
			       "{\"seq\":%" PRIu64 ",\"no_erase\":true}",
			       cursor_take64(&delivery->parts));
		(void)natsConnection_PublishRequestString(
			delivery->consumer->link.connection,
			"$JS.API.STREAM.MSG.DELETE." NATS_STREAM,
			"_INBOX.unheard", request);
	}
}

static void send_receipt(const struct consumer_delivery *delivery,
			 const struct merge_receipt *receipt)
{
	char subject[NATS_SUBJECT_SIZE];
	char agent[ID_TEXT], id[ID_TEXT];
	char *text;

	if (!id_is_set(&delivery->agent))
		return;
	(void)snprintf(subject, sizeof(subject), NATS_RECEIPT,
		       id_format(agent, &delivery->agent),
		       id_format(id, &delivery->submission.upload.id));
	text = ingest_receipt_encode(receipt);
	say(delivery, subject, text);
	free(text);
}

static void on_receipt(struct intake_submission *submission,
		       const struct merge_receipt *receipt)
{
	struct consumer_delivery *delivery =
		container_of(submission, struct consumer_delivery, submission);
	struct nats_consumer *consumer = delivery->consumer;

	send_receipt(delivery, receipt);
	if (receipt->outcome != OUTCOME_DEFERRED || delivery->hopeless) {
		say(delivery, natsMsg_GetReply(delivery->message), "+ACK");
		delete_parts(delivery);
	}
	natsMsg_Destroy(delivery->message);
	intake_release(consumer->intake, submission);
	if (delivery->is_the_rollup)
		consumer->has_rollup = false;
	consumer->uncommitted -= delivery->size;
	free(delivery);
}

static const char *header(const struct consumer_delivery *delivery,
			  const char *name)
{
	const char *value;

	return natsMsgHeader_Get(delivery->message, name, &value) ? "" : value;
}

static void read_headers(struct consumer_delivery *delivery)
{
	struct ingest_upload *upload = &delivery->submission.upload;
	struct ctxprof_error *refusal = &delivery->submission.refusal;

	(void)id_parse(span_of(header(delivery, NATS_AGENT)), &delivery->agent);
	ingest_upload_set_key(upload, header(delivery, NATS_ID));
	if (ingest_upload_decode(upload, header(delivery, NATS_PARAMETERS),
				 refusal) == CTXPROF_USAGE)
		refusal->status = CTXPROF_CORRUPT;
	else if (!id_is_set(&upload->id))
		error_set(refusal, CTXPROF_CORRUPT,
			  "without a " NATS_ID
			  " header, a redelivery would count twice");
}

static void fetch_parts(struct consumer_delivery *delivery)
{
	struct intake_submission *submission = &delivery->submission;
	struct nats_consumer *consumer = delivery->consumer;
	struct cursor list = { .bytes = nats_body(delivery->message) };
	const uint64_t size = cursor_take64(&list);
	const uint64_t hash = cursor_take64(&list);
	const struct cursor parts = list;
	XXH3_state_t *fetched = consumer->hash;
	natsStatus status = NATS_OK;

	XXH3_64bits_reset(fetched);
	intake_expect(consumer->intake, submission, size);
	while (!status && !submission->refusal.status && !list.overrun &&
	       cursor_left(&list)) {
		const uint64_t sequence = cursor_take64(&list);
		natsMsg *part = NULL;

		status = js_GetMsg(&part, consumer->link.stream, NATS_STREAM,
				   sequence, NULL, NULL);
		if (!status && strncmp(natsMsg_GetSubject(part), NATS_PART,
				       strlen(NATS_PART)))
			status = NATS_NOT_FOUND;
		if (!status) {
			const struct bytes bytes = nats_body(part);

			XXH3_64bits_update(fetched, bytes.data, bytes.size);
			intake_append(consumer->intake, submission, bytes.data,
				      bytes.size);
		}
		natsMsg_Destroy(part);
	}
	if (submission->refusal.status ||
	    (status != NATS_NOT_FOUND && status != NATS_INVALID_ARG &&
	     nats_check(status, "fetch a part", &submission->refusal)))
		return;
	delivery->hopeless = status || list.overrun ||
			     submission->body.size != size ||
			     XXH3_64bits_digest(fetched) != hash;
	if (delivery->hopeless)
		error_set(&submission->refusal, CTXPROF_BUSY,
			  "the stream has lost parts of the profile");
	else
		delivery->parts = parts;
}

static void deliver(struct nats_consumer *consumer, natsMsg *message)
{
	struct consumer_delivery *delivery = calloc(1, sizeof(*delivery));
	const struct bytes body = nats_body(message);
	struct intake_submission *submission;

	if (!delivery) {
		natsMsg_Destroy(message);
		return;
	}
	submission = &delivery->submission;
	submission->done = on_receipt;
	submission->shared_before = consumer->shards.shared_before;
	delivery->consumer = consumer;
	delivery->message = message;
	read_headers(delivery);
	if (consumer->has_rollup &&
	    id_same(&consumer->rollup, &submission->upload.id)) {
		natsMsg_Destroy(message);
		free(delivery);
		return;
	}
	if (*header(delivery, NATS_IN_PARTS))
		fetch_parts(delivery);
	else
		intake_append(consumer->intake, submission, body.data,
			      body.size);
	delivery->size = sizeof(*delivery);
	if (submission->body.scratch.file.size && !consumer->has_rollup) {
		consumer->rollup = submission->upload.id;
		consumer->has_rollup = delivery->is_the_rollup = true;
	} else {
		delivery->size += submission->body.size;
	}
	consumer->uncommitted += delivery->size;
	intake_submit(consumer->intake, submission);
}

static void await_submitted(const struct nats_consumer *consumer)
{
	while (consumer->uncommitted)
		usleep(1000);
}

static enum ctxprof_status establish(struct nats_consumer *consumer,
				     struct ctxprof_error *err)
{
	struct nats_link *link = &consumer->link;
	char subject[NATS_SUBJECT_SIZE];

	if (!nats_link_is_open(link)) {
		await_submitted(consumer);
		nats_link_close(link);
		(void)snprintf(subject, sizeof(subject), NATS_DELIVERIES "*",
			       consumer->shards.store);
		TRY(nats_link_open(link, subject, err));
	}
	if (natsConnection_IsReconnecting(link->connection))
		return fail(err, CTXPROF_BUSY, "NATS: the connection was lost");
	return nats_shards_secure(&consumer->shards, link, err);
}

/* Logs only what is news. `err` is NULL if all is well. */
static void report(struct nats_consumer *consumer,
		   const struct ctxprof_error *err)
{
	if (!err && !consumer->ready)
		cli_log("consuming %d of %d shards from NATS",
			__builtin_popcount(consumer->shards.wanted),
			INGEST_SHARDS);
	if (err && (consumer->ready ||
		    strcmp(err->message, consumer->trouble.message))) {
		cli_log("%s; trying again", err->message);
		consumer->trouble = *err;
	}
	consumer->ready = !err;
	consumer->next_check =
		clock_uptime() + (err ? RETRY_INTERVAL : CHECK_INTERVAL);
}

static bool check_is_due(const struct nats_consumer *consumer)
{
	return clock_uptime() >= consumer->next_check ||
	       (consumer->ready &&
		natsConnection_Status(consumer->link.connection) !=
			NATS_CONN_STATUS_CONNECTED);
}

static void receive(struct nats_consumer *consumer)
{
	natsSubscription *inbox = consumer->link.inbox;
	natsMsg *message;
	int waiting = 0;

	(void)natsSubscription_GetPending(inbox, &waiting, NULL);
	if (!waiting && consumer->ready)
		nats_pulls_renew(&consumer->pulls, &consumer->shards,
				 consumer->link.connection);
	if (natsSubscription_NextMsg(&message, inbox, POLL_MILLISECONDS))
		return;
	if (nats_pulls_note(&consumer->pulls, message))
		deliver(consumer, message);
	else
		natsMsg_Destroy(message);
}

static void *consume(void *argument)
{
	struct nats_consumer *consumer = argument;
	struct ctxprof_error err;

	while (!stop_requested()) {
		if (check_is_due(consumer))
			report(consumer,
			       establish(consumer, &err) ? &err : NULL);
		if (!nats_link_is_open(&consumer->link))
			stop_wait(RETRY_INTERVAL);
		else if (consumer->uncommitted > MAX_UNCOMMITTED)
			stop_wait(MILLISECOND);
		else
			receive(consumer);
	}
	return NULL;
}

bool nats_consumer_ready(const struct nats_consumer *consumer)
{
	return consumer->ready;
}

static enum ctxprof_status start(struct nats_consumer *consumer, struct db *db,
				 const struct ingest_server_options *options,
				 struct ctxprof_error *err)
{
	struct nats_shards *shards = &consumer->shards;
	struct db_snapshot *snapshot;
	enum ctxprof_status status;

	TRY(db_snapshot_open(&snapshot, db, err));
	id_format(shards->store, &db_snapshot_info(snapshot)->id);
	db_snapshot_close(snapshot);
	shards->wanted = options->shards ?: (1U << INGEST_SHARDS) - 1;
	shards->take = options->take_shards;
	shards->large_cluster = strchr(options->nats.url, ',') !=
				strrchr(options->nats.url, ',');

	TRY(nats_link_init(&consumer->link, &options->nats, err));
	status = establish(consumer, err);
	if (status && status != CTXPROF_BUSY)
		return status;
	report(consumer, status ? err : NULL);
	errno = pthread_create(&consumer->thread, NULL, consume, consumer);
	if (errno)
		return fail_errno(err, "cannot start a thread");
	consumer->running = true;
	return CTXPROF_OK;
}

enum ctxprof_status nats_consumer_start(
	struct nats_consumer **out, struct db *db, struct intake *intake,
	const struct ingest_server_options *options, struct ctxprof_error *err)
{
	struct nats_consumer *consumer = calloc(1, sizeof(*consumer));
	enum ctxprof_status status;

	if (!consumer)
		return fail_nomem(err);
	consumer->intake = intake;
	consumer->hash = XXH3_createState();
	status = consumer->hash ? start(consumer, db, options, err)
				: fail_nomem(err);
	if (status)
		nats_consumer_stop(consumer);
	else
		*out = consumer;
	return status;
}

void nats_consumer_stop(struct nats_consumer *consumer)
{
	if (!consumer)
		return;
	stop_request();
	if (consumer->running)
		pthread_join(consumer->thread, NULL);
	await_submitted(consumer);
	nats_link_release(&consumer->link);
	XXH3_freeState(consumer->hash);
	free(consumer);
}
