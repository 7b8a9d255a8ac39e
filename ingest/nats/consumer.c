#include "ingest/nats/consumer.h"

#include "ingest/log.h"
#include "ingest/nats/shards.h"
#include "ingest/stop.h"
#include "store/base/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

/* NATS may lose the stream; it is then created anew. */
#define CHECK_INTERVAL (10 * CTXPROF_SECOND)
#define RETRY_INTERVAL (CTXPROF_SECOND / 2)
#define POLL_MILLISECONDS 100

struct ctxprof_consumer {
	struct ctxprof_intake *intake;
	struct ctxprof_link link;
	struct ctxprof_shards shards;
	struct ctxprof_error trouble; /* as last logged */
	uint64_t next_check;

	pthread_t thread;
	bool running;
	atomic_bool ready;
	_Atomic unsigned submitted; /* these use the link: it must stay */
};

struct delivery {
	struct ctxprof_submission submission;
	struct ctxprof_consumer *consumer;
	natsMsg *message;
	struct ctxprof_id agent;
	struct ctxprof_cursor parts; /* their sequence numbers, once verified */
	bool hopeless;		     /* its agent has to send it anew */
};

/* Whatever of these is lost brings the profile again, as a known repeat. */
static void say(const struct delivery *delivery, const char *subject,
		const char *text)
{
	if (subject && text)
		(void)natsConnection_PublishString(
			delivery->consumer->link.connection, subject, text);
}

/* Not js_DeleteMsg, which would hold up the next commit for its answer. */
static void delete_parts(struct delivery *delivery)
{
	while (ctxprof_cursor_left(&delivery->parts)) {
		char request[64];

		(void)snprintf(request, sizeof(request),
			       "{\"seq\":%" PRIu64 ",\"no_erase\":true}",
			       ctxprof_take64(&delivery->parts));
		(void)natsConnection_PublishRequestString(
			delivery->consumer->link.connection,
			"$JS.API.STREAM.MSG.DELETE." CTXPROF_NATS_STREAM,
			"_INBOX.unheard", request);
	}
}

static void send_receipt(const struct delivery *delivery,
			 const struct ctxprof_receipt *receipt)
{
	char subject[CTXPROF_NATS_SUBJECT_SIZE];
	char agent[CTXPROF_ID_TEXT], id[CTXPROF_ID_TEXT];
	char *text;

	if (!ctxprof_id_is_set(&delivery->agent))
		return;
	(void)snprintf(subject, sizeof(subject), CTXPROF_NATS_RECEIPT,
		       ctxprof_id_format(agent, &delivery->agent),
		       ctxprof_id_format(id, &delivery->submission.upload.id));
	text = ctxprof_receipt_encode(receipt);
	say(delivery, subject, text);
	free(text);
}

static void on_receipt(struct ctxprof_submission *submission,
		       const struct ctxprof_receipt *receipt)
{
	struct delivery *delivery =
		ctxprof_container(submission, struct delivery, submission);
	struct ctxprof_consumer *consumer = delivery->consumer;

	send_receipt(delivery, receipt);
	if (receipt->outcome != CTXPROF_DEFERRED || delivery->hopeless) {
		say(delivery, natsMsg_GetReply(delivery->message), "+ACK");
		delete_parts(delivery);
	}
	natsMsg_Destroy(delivery->message);
	free(delivery);
	consumer->submitted--;
}

static const char *header(const struct delivery *delivery, const char *name)
{
	const char *value;

	return natsMsgHeader_Get(delivery->message, name, &value) ? "" : value;
}

static void read_headers(struct delivery *delivery)
{
	struct ctxprof_upload *upload = &delivery->submission.upload;
	struct ctxprof_error *refusal = &delivery->submission.refusal;

	(void)ctxprof_id_parse(
		ctxprof_span_of(header(delivery, CTXPROF_NATS_AGENT)),
		&delivery->agent);
	ctxprof_upload_set_key(upload, header(delivery, CTXPROF_NATS_ID));
	if (ctxprof_upload_decode(upload,
				  header(delivery, CTXPROF_NATS_PARAMETERS),
				  refusal) == CTXPROF_USAGE)
		refusal->status = CTXPROF_CORRUPT;
	else if (!ctxprof_id_is_set(&upload->id))
		ctxprof_error_set(refusal, CTXPROF_CORRUPT,
				  "without a " CTXPROF_NATS_ID
				  " header, a redelivery would count twice");
}

static void fetch_parts(struct delivery *delivery)
{
	struct ctxprof_submission *submission = &delivery->submission;
	const struct ctxprof_buffer *body = &submission->body;
	struct ctxprof_consumer *consumer = delivery->consumer;
	struct ctxprof_cursor list = { .bytes = ctxprof_nats_body(
					       delivery->message) };
	const uint64_t size = ctxprof_take64(&list);
	const uint64_t hash = ctxprof_take64(&list);
	const struct ctxprof_cursor parts = list;
	natsStatus status = NATS_OK;

	ctxprof_intake_expect(consumer->intake, submission, size);
	while (!status && !submission->refusal.status && !list.overrun &&
	       ctxprof_cursor_left(&list)) {
		const uint64_t sequence = ctxprof_take64(&list);
		natsMsg *part = NULL;

		status = js_GetMsg(&part, consumer->link.stream,
				   CTXPROF_NATS_STREAM, sequence, NULL, NULL);
		if (!status &&
		    strcmp(natsMsg_GetSubject(part), CTXPROF_NATS_PART))
			status = NATS_NOT_FOUND;
		if (!status)
			ctxprof_intake_append(consumer->intake, submission,
					      natsMsg_GetData(part),
					      ctxprof_nats_body(part).size);
		natsMsg_Destroy(part);
	}
	if (submission->refusal.status ||
	    (status != NATS_NOT_FOUND && status != NATS_INVALID_ARG &&
	     ctxprof_nats_check(status, "fetch a part", &submission->refusal)))
		return;
	delivery->hopeless = status || list.overrun || body->size != size ||
			     XXH3_64bits(body->data, body->size) != hash;
	if (delivery->hopeless)
		ctxprof_error_set(&submission->refusal, CTXPROF_BUSY,
				  "the stream has lost parts of the profile");
	else
		delivery->parts = parts;
}

static void deliver(struct ctxprof_consumer *consumer, natsMsg *message)
{
	struct delivery *delivery = calloc(1, sizeof(*delivery));
	const struct ctxprof_bytes body = ctxprof_nats_body(message);

	if (!delivery) {
		natsMsg_Destroy(message);
		return;
	}
	delivery->submission.done = on_receipt;
	delivery->consumer = consumer;
	delivery->message = message;
	read_headers(delivery);
	if (*header(delivery, CTXPROF_NATS_IN_PARTS))
		fetch_parts(delivery);
	else
		ctxprof_intake_append(consumer->intake, &delivery->submission,
				      body.data, body.size);
	consumer->submitted++;
	ctxprof_intake_submit(consumer->intake, &delivery->submission);
}

static void await_submitted(const struct ctxprof_consumer *consumer)
{
	while (consumer->submitted)
		usleep(1000);
}

static enum ctxprof_status establish(struct ctxprof_consumer *consumer,
				     struct ctxprof_error *err)
{
	struct ctxprof_link *link = &consumer->link;

	if (!ctxprof_link_is_open(link)) {
		await_submitted(consumer);
		ctxprof_link_close(link);
		CTXPROF_TRY(
			ctxprof_link_open(link, consumer->shards.subject, err));
	}
	if (natsConnection_IsReconnecting(link->connection))
		return ctxprof_fail(err, CTXPROF_BUSY,
				    "NATS: the connection was lost");
	return ctxprof_shards_secure(&consumer->shards, link->stream, err);
}

/* Logs only what is news. `err` is NULL if all is well. */
static void report(struct ctxprof_consumer *consumer,
		   const struct ctxprof_error *err)
{
	if (!err && !consumer->ready)
		ctxprof_log("consuming %d of %d shards from NATS",
			    __builtin_popcount(consumer->shards.wanted),
			    CTXPROF_SHARDS);
	if (err && (consumer->ready ||
		    strcmp(err->message, consumer->trouble.message))) {
		ctxprof_log("%s; trying again", err->message);
		consumer->trouble = *err;
	}
	consumer->ready = !err;
	consumer->next_check =
		ctxprof_uptime() + (err ? RETRY_INTERVAL : CHECK_INTERVAL);
}

static bool check_is_due(const struct ctxprof_consumer *consumer)
{
	return ctxprof_uptime() >= consumer->next_check ||
	       (consumer->ready &&
		natsConnection_Status(consumer->link.connection) !=
			NATS_CONN_STATUS_CONNECTED);
}

static void *consume(void *argument)
{
	struct ctxprof_consumer *consumer = argument;
	struct ctxprof_error err;

	while (!ctxprof_stop_requested()) {
		natsMsg *message;

		if (check_is_due(consumer))
			report(consumer,
			       establish(consumer, &err) ? &err : NULL);
		if (!ctxprof_link_is_open(&consumer->link))
			ctxprof_stop_wait(RETRY_INTERVAL);
		else if (!natsSubscription_NextMsg(&message,
						   consumer->link.inbox,
						   POLL_MILLISECONDS))
			deliver(consumer, message);
	}
	return NULL;
}

bool ctxprof_consumer_ready(const struct ctxprof_consumer *consumer)
{
	return consumer->ready;
}

static enum ctxprof_status start(struct ctxprof_consumer *consumer,
				 struct ctxprof_db *db,
				 const struct ctxprof_server_options *options,
				 struct ctxprof_error *err)
{
	struct ctxprof_shards *shards = &consumer->shards;
	struct ctxprof_snapshot *snapshot;
	enum ctxprof_status status;

	CTXPROF_TRY(ctxprof_snapshot_open(&snapshot, db, err));
	ctxprof_id_format(shards->store, &ctxprof_snapshot_info(snapshot)->id);
	ctxprof_snapshot_close(snapshot);
	(void)snprintf(shards->subject, sizeof(shards->subject),
		       "ctxprof.out.%s", shards->store);
	shards->wanted = options->shards ?: (1U << CTXPROF_SHARDS) - 1;
	shards->take = options->take_shards;

	CTXPROF_TRY(ctxprof_link_init(&consumer->link, &options->nats, err));
	status = establish(consumer, err);
	if (status && status != CTXPROF_BUSY)
		return status;
	report(consumer, status ? err : NULL);
	errno = pthread_create(&consumer->thread, NULL, consume, consumer);
	if (errno)
		return ctxprof_fail_errno(err, "cannot start a thread");
	consumer->running = true;
	return CTXPROF_OK;
}

enum ctxprof_status
ctxprof_consumer_start(struct ctxprof_consumer **out, struct ctxprof_db *db,
		       struct ctxprof_intake *intake,
		       const struct ctxprof_server_options *options,
		       struct ctxprof_error *err)
{
	struct ctxprof_consumer *consumer = calloc(1, sizeof(*consumer));
	enum ctxprof_status status;

	if (!consumer)
		return ctxprof_fail_nomem(err);
	consumer->intake = intake;
	status = start(consumer, db, options, err);
	if (status)
		ctxprof_consumer_stop(consumer);
	else
		*out = consumer;
	return status;
}

void ctxprof_consumer_stop(struct ctxprof_consumer *consumer)
{
	if (!consumer)
		return;
	ctxprof_stop_request();
	if (consumer->running)
		pthread_join(consumer->thread, NULL);
	await_submitted(consumer);
	ctxprof_link_release(&consumer->link);
	free(consumer);
}
