/* An agent's end of NATS. */
#include "base/cli/stop.h"
#include "base/clock.h"
#include "ingest/nats/shards.h"
#include "ingest/push/transport.h"
#include "store/format/format.h"

#include <stdlib.h>
#include <xxhash.h>

#define RECEIPT_WAIT (5 * SECOND) /* and a second for each MiB */
#define POLL_MILLISECONDS 100
#define HEADER_ROOM 8192
#define LATE_RECEIPTS 1024

struct publisher {
	struct push_transport transport;
	struct nats_link link;
	struct format_reader *reader;
	char agent[ID_TEXT];

	/*
	 * Profiles that were committed after we stopped waiting. Without these
	 * a slow server would be sent the same ones for ever.
	 */
	struct id late[LATE_RECEIPTS];
	size_t late_count;
};

/* What cannot be read still goes to some server, which records the reject. */
static enum ctxprof_status find_shard(struct publisher *publisher,
				      const struct push_upload *upload,
				      unsigned *shard,
				      struct ctxprof_error *err)
{
	struct format_contents contents;
	struct series series = { 0 };
	const enum ctxprof_status status = format_reader_read(
		publisher->reader, buffer_bytes(&upload->body), &contents, err);

	if (status && !status_rejects(status))
		return status;
	if (!status && contents.count)
		series = contents.profiles[0]->series;
	(void)series_override(&series, &upload->header.series, err);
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

static natsStatus publish_parts(struct publisher *publisher, struct bytes body,
				struct buffer *list)
{
	const size_t most = part_size(publisher);
	natsStatus status = NATS_OK;

	buffer_put64(list, body.size);
	buffer_put64(list, XXH3_64bits(body.data, body.size));
	for (size_t at = 0; !status && at < body.size; at += most) {
		const size_t left = body.size - at;
		jsPubAck *stored = NULL;

		status = js_Publish(&stored, publisher->link.stream, NATS_PART,
				    body.data + at,
				    (int)(left < most ? left : most), NULL,
				    NULL);
		if (!status)
			buffer_put64(list, stored->Sequence);
		jsPubAck_Destroy(stored);
	}
	return list->failed ? NATS_NO_MEMORY : status;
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
	const bool in_parts = body.size > part_size(publisher);
	char subject[NATS_SUBJECT_SIZE];
	struct buffer list = { 0 };
	natsStatus status = NATS_OK;
	natsMsg *message = NULL;

	(void)snprintf(subject, sizeof(subject), NATS_SHARD, shard);
	if (in_parts) {
		status = publish_parts(publisher, body, &list);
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

/* Take one receipt, waiting a little if need be. */
static void take_receipt(struct publisher *publisher,
			 struct push_upload *uploads, size_t count)
{
	enum merge_outcome outcome;
	struct ctxprof_error why;
	struct id id;
	natsMsg *message;
	bool named, late;

	if (natsSubscription_NextMsg(&message, publisher->link.inbox,
				     POLL_MILLISECONDS))
		return;
	ingest_receipt_decode(nats_body(message), &outcome, &why);
	named = id_parse(span_of(strrchr(natsMsg_GetSubject(message), '.') + 1),
			 &id);
	natsMsg_Destroy(message);
	late = named && outcome < OUTCOME_REJECTED;
	for (size_t i = 0; named && i < count; i++) {
		if (uploads[i].outcome != OUTCOME_DEFERRED ||
		    !id_same(&uploads[i].header.id, &id))
			continue;
		uploads[i].outcome = outcome;
		uploads[i].why = why;
		late = false;
	}
	if (late)
		publisher->late[publisher->late_count++ % LATE_RECEIPTS] = id;
}

/* Catch up with the receipts that came since the last time. */
static void take_late_receipts(struct publisher *publisher,
			       struct push_upload *uploads, size_t count)
{
	int waiting = 0;

	(void)natsSubscription_GetPending(publisher->link.inbox, &waiting,
					  NULL);
	while (waiting--)
		take_receipt(publisher, NULL, 0);
	for (size_t i = 0; i < publisher->late_count && i < LATE_RECEIPTS; i++)
		for (size_t k = 0; k < count; k++)
			if (id_same(&publisher->late[i], &uploads[k].header.id))
				uploads[k].outcome = OUTCOME_MERGED;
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

static enum ctxprof_status send_uploads(struct push_transport *transport,
					struct push_upload *uploads,
					size_t count, struct ctxprof_error *err)
{
	struct publisher *publisher = (struct publisher *)transport;
	unsigned shards[PUSH_MAX_UPLOADS] = { 0 };
	uint64_t deadline = RECEIPT_WAIT;

	TRY(connect_link(publisher, err));
	take_late_receipts(publisher, uploads, count);
	for (size_t i = 0; i < count && !stop_requested(); i++) {
		if (!is_awaited(&uploads[i]))
			continue;
		TRY(find_shard(publisher, &uploads[i], &shards[i], err));
		TRY(publish(publisher, &uploads[i], shards[i], err));
		deadline += uploads[i].body.size * (SECOND >> 20);
	}
	deadline += clock_uptime();
	for (size_t i = 0; i < count; i++) {
		while (is_awaited(&uploads[i])) {
			if (clock_uptime() > deadline || stop_requested() ||
			    !nats_link_is_open(&publisher->link))
				return fail(err, CTXPROF_BUSY,
					    "no receipt from the merge "
					    "server of shard %u",
					    shards[i]);
			take_receipt(publisher, uploads, count);
		}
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
		(struct push_transport){ send_uploads, free_publisher };
	*out = &publisher->transport;
	id_new(&agent);
	id_format(publisher->agent, &agent);
	publisher->reader = format_reader_new();
	if (!publisher->reader)
		return fail_nomem(err);
	return nats_link_init(&publisher->link, remote, err);
}
