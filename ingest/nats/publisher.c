/*
 * An agent's end of NATS. A shard whose receipts do not come in time is taken
 * to be down. Its profiles are then held back without any wait, but for one now
 * and then as a probe, until a receipt shows that it is up again.
 */
#include "base/cli/stop.h"
#include "base/clock.h"
#include "base/xxh.h"
#include "ingest/nats/shards.h"
#include "ingest/push/transport.h"
#include "store/format/format.h"

#include <stdlib.h>
#include <sys/param.h>

#define RECEIPT_WAIT (5 * SECOND) /* and a second for each MiB */
#define POLL_MILLISECONDS 100
#define HEADER_ROOM 8192
#define REMEMBERED 1024
#define MAX_PROBE_INTERVAL (30 * SECOND)

/* After a late receipt more are likely, and to publish again would be waste. */
#define BACKLOG_WAIT SECOND

struct shard_health {
	uint64_t hold_until;	 /* nothing is published before */
	uint64_t probe_interval; /* 0 while it is up */
};

/* A receipt may come after the wait for it has ended. */
struct publication {
	struct id id;
	unsigned shard;
	bool committed;
};

struct publisher {
	struct push_transport transport;
	struct nats_link link;
	struct format_reader *reader;
	char agent[ID_TEXT];

	struct shard_health shards[INGEST_SHARDS];
	struct publication recent[REMEMBERED]; /* a ring */
	size_t publications;
};

/* What cannot be read still goes to some server, which records the reject. */
static enum ctxprof_status find_shard(struct publisher *publisher,
				      const struct push_upload *upload,
				      unsigned *shard,
				      struct ctxprof_error *err)
{
	struct format_contents contents;
	struct series series = { 0 };
	const enum ctxprof_status status = format_reader_open(
		publisher->reader, buffer_bytes(&upload->body), upload->rollup,
		&contents, err);

	if (status && !status_rejects(status))
		return status;
	if (!status && contents.count)
		series = contents.profiles[0]->series;
	*shard = nats_shard_of(&series);
	return CTXPROF_OK;
}

static size_t part_size(const struct publisher *publisher)
{
	const size_t most = (size_t)natsConnection_GetMaxPayload(
		publisher->link.connection);

	if (most >= NATS_PART_SIZE + HEADER_ROOM)
		return NATS_PART_SIZE;
	return most / 2 + 1;
}

/* Appends the sequence number of each part to `list`. */
static natsStatus publish_parts(struct publisher *publisher, unsigned shard,
				struct bytes bytes, struct buffer *list)
{
	const size_t most = part_size(publisher);
	char subject[NATS_SUBJECT_SIZE];
	natsStatus status = NATS_OK;

	(void)snprintf(subject, sizeof(subject), NATS_PART ".%u", shard);
	for (size_t at = 0; !status && at < bytes.size; at += most) {
		jsPubAck *stored = NULL;

		status =
			js_Publish(&stored, publisher->link.stream, subject,
				   bytes.data + at,
				   (int)MIN(bytes.size - at, most), NULL, NULL);
		if (!status)
			buffer_put64(list, stored->Sequence);
		jsPubAck_Destroy(stored);
	}
	return list->failed ? NATS_NO_MEMORY : status;
}

/* Publishes a body in parts, and makes the message that stands for it. */
static natsStatus list_parts(struct publisher *publisher, unsigned shard,
			     const struct push_upload *upload,
			     struct buffer *list)
{
	const uint64_t size = push_upload_size(upload);
	struct bytes bytes = buffer_bytes(&upload->body);
	natsStatus status = NATS_OK;
	struct ctxprof_error unused;
	struct buffer read = { 0 };
	XXH3_state_t *hash = XXH3_createState();

	if (!hash)
		return NATS_NO_MEMORY;
	XXH3_64bits_reset(hash);
	buffer_put64(list, size);
	buffer_put64(list, 0);
	for (uint64_t at = 0; !status && at < size; at += bytes.size) {
		if (upload->rollup.size) {
			if (open_file_read(&upload->rollup, at, &read,
					   &unused) ||
			    !read.size)
				status = NATS_IO_ERROR;
			bytes = buffer_bytes(&read);
		}
		XXH3_64bits_update(hash, bytes.data, bytes.size);
		status = status ?: publish_parts(publisher, shard, bytes, list);
	}
	if (!status)
		store64(list->data + sizeof(size), XXH3_64bits_digest(hash));
	XXH3_freeState(hash);
	buffer_release(&read);
	return status;
}

static natsStatus address(const struct publisher *publisher, natsMsg *message,
			  const struct ingest_upload *upload)
{
	char *parameters = ingest_upload_encode(upload), id[ID_TEXT];
	natsStatus status = parameters ? NATS_OK : NATS_NO_MEMORY;

	id_format(id, &upload->id);
	if (!status)
		status = natsMsgHeader_Set(message, NATS_ID, id);
	if (!status)
		status = natsMsgHeader_Set(message, NATS_AGENT,
					   publisher->agent);
	if (!status)
		status =
			natsMsgHeader_Set(message, NATS_PARAMETERS, parameters);
	free(parameters);
	return status;
}

static enum ctxprof_status publish(struct publisher *publisher,
				   const struct push_upload *upload,
				   unsigned shard, struct ctxprof_error *err)
{
	struct bytes body = buffer_bytes(&upload->body);
	const bool in_parts = push_upload_size(upload) > part_size(publisher);
	char subject[NATS_SUBJECT_SIZE];
	struct buffer list = { 0 };
	natsStatus status = NATS_OK;
	natsMsg *message = NULL;

	(void)snprintf(subject, sizeof(subject), NATS_SHARD, shard);
	if (in_parts) {
		status = list_parts(publisher, shard, upload, &list);
		body = buffer_bytes(&list);
	}
	if (!status)
		status =
			natsMsg_Create(&message, subject, NULL,
				       (const char *)body.data, (int)body.size);
	if (!status)
		status = address(publisher, message, &upload->header);
	if (!status && in_parts)
		status = natsMsgHeader_Set(message, NATS_IN_PARTS, "1");
	if (!status)
		status = js_PublishMsg(NULL, publisher->link.stream, message,
				       NULL, NULL);
	natsMsg_Destroy(message);
	buffer_release(&list);
	if (status == NATS_NO_RESPONDERS)
		return fail(err, CTXPROF_BUSY,
			    "NATS: the stream " NATS_STREAM
			    " has no leader, or serve --nats has not "
			    "created it yet");
	return nats_check(status, "publish", err);
}

static bool is_awaited(const struct push_upload *upload)
{
	return upload->outcome == OUTCOME_DEFERRED && !upload->why.status;
}

static struct publication *find_publication(struct publisher *publisher,
					    const struct id *id)
{
	for (size_t i = 0; i < MIN(publisher->publications, REMEMBERED); i++)
		if (id_same(&publisher->recent[i].id, id))
			return &publisher->recent[i];
	return NULL;
}

static void note_late_receipt(struct publisher *publisher, const struct id *id,
			      enum merge_outcome outcome)
{
	struct publication *publication = find_publication(publisher, id);

	if (!publication || publication->committed)
		return;
	publication->committed = outcome < OUTCOME_REJECTED;
	publisher->shards[publication->shard] =
		(struct shard_health){ .hold_until =
					       clock_uptime() + BACKLOG_WAIT };
}

/* Take one receipt, waiting a little if need be. */
static void take_receipt(struct publisher *publisher,
			 struct push_upload *uploads, size_t count)
{
	enum merge_outcome outcome;
	struct ctxprof_error why;
	bool named, awaited = false;
	natsMsg *message;
	struct id id;

	if (natsSubscription_NextMsg(&message, publisher->link.inbox,
				     POLL_MILLISECONDS))
		return;
	ingest_receipt_decode(nats_body(message), &outcome, &why);
	named = id_parse(span_of(strrchr(natsMsg_GetSubject(message), '.') + 1),
			 &id);
	natsMsg_Destroy(message);
	for (size_t i = 0; named && i < count; i++) {
		if (!is_awaited(&uploads[i]) ||
		    !id_same(&uploads[i].header.id, &id))
			continue;
		uploads[i].outcome = outcome;
		uploads[i].why = why;
		awaited = true;
	}
	if (named && !awaited)
		note_late_receipt(publisher, &id, outcome);
}

static void take_late_receipts(struct publisher *publisher)
{
	int waiting = 0;

	(void)natsSubscription_GetPending(publisher->link.inbox, &waiting,
					  NULL);
	while (waiting--)
		take_receipt(publisher, NULL, 0);
}

static enum ctxprof_status connect_link(struct publisher *publisher,
					struct ctxprof_error *err)
{
	char subject[NATS_SUBJECT_SIZE];

	if (nats_link_is_open(&publisher->link) &&
	    !natsConnection_IsReconnecting(publisher->link.connection))
		return CTXPROF_OK;
	nats_link_close(&publisher->link);
	(void)snprintf(subject, sizeof(subject), NATS_RECEIPT, publisher->agent,
		       "*");
	return nats_link_open(&publisher->link, subject, err);
}

static void hold_back(struct push_upload *upload, unsigned shard)
{
	upload->isolated = true;
	error_set(&upload->why, CTXPROF_BUSY,
		  "no receipt from the merge server of shard %u", shard);
}

/* Publish an upload, unless it was committed or its shard is down. */
static enum ctxprof_status offer(struct publisher *publisher,
				 struct push_upload *upload, unsigned *shard,
				 struct ctxprof_error *err)
{
	const struct publication *known =
		find_publication(publisher, &upload->header.id);
	const uint64_t now = clock_uptime();
	struct shard_health *health;

	if (known && known->committed) {
		upload->outcome = OUTCOME_MERGED;
		return CTXPROF_OK;
	}
	if (known)
		*shard = known->shard;
	else
		TRY(find_shard(publisher, upload, shard, err));
	health = &publisher->shards[*shard];
	if (now < health->hold_until) {
		hold_back(upload, *shard);
		return CTXPROF_OK;
	}
	TRY(publish(publisher, upload, *shard, err));
	if (!known)
		publisher->recent[publisher->publications++ % REMEMBERED] =
			(struct publication){ upload->header.id, *shard,
					      false };
	if (health->probe_interval) {
		health->hold_until = now + health->probe_interval;
		health->probe_interval =
			MIN(2 * health->probe_interval, MAX_PROBE_INTERVAL);
		hold_back(upload, *shard);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status send_uploads(struct push_transport *transport,
					struct push_upload *uploads,
					size_t count, struct ctxprof_error *err)
{
	struct publisher *publisher = (struct publisher *)transport;
	unsigned shards[PUSH_MAX_UPLOADS] = { 0 };
	uint64_t deadline = RECEIPT_WAIT;

	TRY(connect_link(publisher, err));
	take_late_receipts(publisher);
	for (size_t i = 0; i < count && !stop_requested(); i++) {
		TRY(offer(publisher, &uploads[i], &shards[i], err));
		if (is_awaited(&uploads[i]))
			deadline +=
				push_upload_size(&uploads[i]) * (SECOND >> 20);
	}
	deadline += clock_uptime();
	for (size_t i = 0; i < count; i++) {
		while (is_awaited(&uploads[i]) && clock_uptime() < deadline) {
			if (stop_requested() ||
			    !nats_link_is_open(&publisher->link))
				return fail(err, CTXPROF_BUSY,
					    "NATS: the connection was lost");
			take_receipt(publisher, uploads, count);
		}
		if (!is_awaited(&uploads[i]))
			continue;
		hold_back(&uploads[i], shards[i]);
		publisher->shards[shards[i]] =
			(struct shard_health){ deadline + BACKLOG_WAIT,
					       RECEIPT_WAIT };
	}
	return CTXPROF_OK;
}

static void free_publisher(struct push_transport *transport)
{
	struct publisher *publisher = (struct publisher *)transport;

	nats_link_release(&publisher->link);
	format_reader_free(publisher->reader);
	free(publisher);
}

enum ctxprof_status push_nats_transport(struct push_transport **out,
					const struct ingest_remote *remote,
					struct ctxprof_error *err)
{
	struct publisher *publisher = calloc(1, sizeof(*publisher));
	struct id agent;

	if (!publisher)
		return fail_nomem(err);
	publisher->transport =
		(struct push_transport){ send_uploads, free_publisher, NULL };
	*out = &publisher->transport;
	id_new(&agent);
	id_format(publisher->agent, &agent);
	publisher->reader = format_reader_new();
	if (!publisher->reader)
		return fail_nomem(err);
	format_reader_options(publisher->reader)->slices = true;
	return nats_link_init(&publisher->link, remote, err);
}
