/* An agent's end of NATS. */
#include "ingest/nats/shards.h"
#include "ingest/push/transport.h"
#include "ingest/stop.h"
#include "store/base/clock.h"
#include "store/format/format.h"

#include <stdlib.h>
#include <xxhash.h>

#define RECEIPT_WAIT (5 * CTXPROF_SECOND) /* and a second for each MiB */
#define POLL_MILLISECONDS 100
#define HEADER_ROOM 8192
#define LATE_RECEIPTS 1024

struct publisher {
	struct ctxprof_transport transport;
	struct ctxprof_link link;
	struct ctxprof_reader *reader;
	char agent[CTXPROF_ID_TEXT];

	/*
	 * Profiles that were committed after we stopped waiting. Without these
	 * a slow server would be sent the same ones for ever.
	 */
	struct ctxprof_id late[LATE_RECEIPTS];
	size_t late_count;
};

/* What cannot be read still goes to some server, which records the reject. */
static enum ctxprof_status find_shard(struct publisher *publisher,
				      const struct ctxprof_parcel *parcel,
				      unsigned *shard,
				      struct ctxprof_error *err)
{
	struct ctxprof_contents contents;
	struct ctxprof_series series = { 0 };
	const enum ctxprof_status status = ctxprof_reader_read(
		publisher->reader, ctxprof_buffer_bytes(&parcel->body),
		&contents, err);

	if (status && !ctxprof_status_rejects(status))
		return status;
	if (!status && contents.count)
		series = contents.profiles[0]->series;
	(void)ctxprof_series_override(&series, &parcel->upload.series, err);
	*shard = ctxprof_shard_of(&series);
	return CTXPROF_OK;
}

static size_t part_size(const struct publisher *publisher)
{
	const size_t most = (size_t)natsConnection_GetMaxPayload(
		publisher->link.connection);

	if (most >= CTXPROF_NATS_PART_SIZE + HEADER_ROOM)
		return CTXPROF_NATS_PART_SIZE;
	return most / 2 + 1;
}

static natsStatus publish_parts(struct publisher *publisher,
				struct ctxprof_bytes body,
				struct ctxprof_buffer *list)
{
	const size_t most = part_size(publisher);
	natsStatus status = NATS_OK;

	ctxprof_put64(list, body.size);
	ctxprof_put64(list, XXH3_64bits(body.data, body.size));
	for (size_t at = 0; !status && at < body.size; at += most) {
		const size_t left = body.size - at;
		jsPubAck *stored = NULL;

		status = js_Publish(&stored, publisher->link.stream,
				    CTXPROF_NATS_PART, body.data + at,
				    (int)(left < most ? left : most), NULL,
				    NULL);
		if (!status)
			ctxprof_put64(list, stored->Sequence);
		jsPubAck_Destroy(stored);
	}
	return list->failed ? NATS_NO_MEMORY : status;
}

static natsStatus address(const struct publisher *publisher, natsMsg *message,
			  const struct ctxprof_upload *upload)
{
	char *parameters = ctxprof_upload_encode(upload), id[CTXPROF_ID_TEXT];
	natsStatus status = parameters ? NATS_OK : NATS_NO_MEMORY;

	ctxprof_id_format(id, &upload->id);
	if (!status)
		status = natsMsgHeader_Set(message, CTXPROF_NATS_ID, id);
	if (!status)
		status = natsMsgHeader_Set(message, CTXPROF_NATS_AGENT,
					   publisher->agent);
	if (!status)
		status = natsMsgHeader_Set(message, CTXPROF_NATS_PARAMETERS,
					   parameters);
	free(parameters);
	return status;
}

static enum ctxprof_status publish(struct publisher *publisher,
				   const struct ctxprof_parcel *parcel,
				   unsigned shard, struct ctxprof_error *err)
{
	struct ctxprof_bytes body = ctxprof_buffer_bytes(&parcel->body);
	const bool in_parts = body.size > part_size(publisher);
	char subject[CTXPROF_NATS_SUBJECT_SIZE];
	struct ctxprof_buffer list = { 0 };
	natsStatus status = NATS_OK;
	natsMsg *message = NULL;

	(void)snprintf(subject, sizeof(subject), CTXPROF_NATS_SHARD, shard);
	if (in_parts) {
		status = publish_parts(publisher, body, &list);
		body = ctxprof_buffer_bytes(&list);
	}
	if (!status)
		status =
			natsMsg_Create(&message, subject, NULL,
				       (const char *)body.data, (int)body.size);
	if (!status)
		status = address(publisher, message, &parcel->upload);
	if (!status && in_parts)
		status = natsMsgHeader_Set(message, CTXPROF_NATS_IN_PARTS, "1");
	if (!status)
		status = js_PublishMsg(NULL, publisher->link.stream, message,
				       NULL, NULL);
	natsMsg_Destroy(message);
	ctxprof_buffer_release(&list);
	if (status == NATS_NO_RESPONDERS)
		return ctxprof_fail(err, CTXPROF_BUSY,
				    "NATS: the stream " CTXPROF_NATS_STREAM
				    " has no leader, or serve --nats has not "
				    "created it yet");
	return ctxprof_nats_check(status, "publish", err);
}

static bool is_awaited(const struct ctxprof_parcel *parcel)
{
	return parcel->outcome == CTXPROF_DEFERRED && !parcel->why.status;
}

/* Take one receipt, waiting a little if need be. */
static void take_receipt(struct publisher *publisher,
			 struct ctxprof_parcel *parcels, size_t count)
{
	enum ctxprof_outcome outcome;
	struct ctxprof_error why;
	struct ctxprof_id id;
	natsMsg *message;
	bool named, late;

	if (natsSubscription_NextMsg(&message, publisher->link.inbox,
				     POLL_MILLISECONDS))
		return;
	outcome = ctxprof_receipt_decode(ctxprof_nats_body(message), &why);
	named = ctxprof_id_parse(
		ctxprof_span_of(strrchr(natsMsg_GetSubject(message), '.') + 1),
		&id);
	natsMsg_Destroy(message);
	late = named && outcome < CTXPROF_REJECTED;
	for (size_t i = 0; named && i < count; i++) {
		if (parcels[i].outcome != CTXPROF_DEFERRED ||
		    !ctxprof_id_same(&parcels[i].upload.id, &id))
			continue;
		parcels[i].outcome = outcome;
		parcels[i].why = why;
		late = false;
	}
	if (late)
		publisher->late[publisher->late_count++ % LATE_RECEIPTS] = id;
}

/* Catch up with the receipts that came since the last time. */
static void take_late_receipts(struct publisher *publisher,
			       struct ctxprof_parcel *parcels, size_t count)
{
	int waiting = 0;

	(void)natsSubscription_GetPending(publisher->link.inbox, &waiting,
					  NULL);
	while (waiting--)
		take_receipt(publisher, NULL, 0);
	for (size_t i = 0; i < publisher->late_count && i < LATE_RECEIPTS; i++)
		for (size_t k = 0; k < count; k++)
			if (ctxprof_id_same(&publisher->late[i],
					    &parcels[k].upload.id))
				parcels[k].outcome = CTXPROF_MERGED;
}

static enum ctxprof_status connect_link(struct publisher *publisher,
					struct ctxprof_error *err)
{
	char subject[CTXPROF_NATS_SUBJECT_SIZE];

	if (ctxprof_link_is_open(&publisher->link) &&
	    !natsConnection_IsReconnecting(publisher->link.connection))
		return CTXPROF_OK;
	ctxprof_link_close(&publisher->link);
	(void)snprintf(subject, sizeof(subject), CTXPROF_NATS_RECEIPT,
		       publisher->agent, "*");
	return ctxprof_link_open(&publisher->link, subject, err);
}

static enum ctxprof_status send_parcels(struct ctxprof_transport *transport,
					struct ctxprof_parcel *parcels,
					size_t count, struct ctxprof_error *err)
{
	struct publisher *publisher = (struct publisher *)transport;
	unsigned shards[CTXPROF_MAX_PARCELS] = { 0 };
	uint64_t deadline = RECEIPT_WAIT;

	CTXPROF_TRY(connect_link(publisher, err));
	take_late_receipts(publisher, parcels, count);
	for (size_t i = 0; i < count && !ctxprof_stop_requested(); i++) {
		if (!is_awaited(&parcels[i]))
			continue;
		CTXPROF_TRY(
			find_shard(publisher, &parcels[i], &shards[i], err));
		CTXPROF_TRY(publish(publisher, &parcels[i], shards[i], err));
		deadline += parcels[i].body.size * (CTXPROF_SECOND >> 20);
	}
	deadline += ctxprof_uptime();
	for (size_t i = 0; i < count; i++) {
		while (is_awaited(&parcels[i])) {
			if (ctxprof_uptime() > deadline ||
			    ctxprof_stop_requested() ||
			    !ctxprof_link_is_open(&publisher->link))
				return ctxprof_fail(err, CTXPROF_BUSY,
						    "no receipt from the merge "
						    "server of shard %u",
						    shards[i]);
			take_receipt(publisher, parcels, count);
		}
	}
	return CTXPROF_OK;
}

static void free_publisher(struct ctxprof_transport *transport)
{
	struct publisher *publisher = (struct publisher *)transport;

	ctxprof_link_release(&publisher->link);
	ctxprof_reader_free(publisher->reader);
	free(publisher);
}

enum ctxprof_status ctxprof_nats_transport(struct ctxprof_transport **out,
					   const struct ctxprof_remote *remote,
					   struct ctxprof_error *err)
{
	struct publisher *publisher = calloc(1, sizeof(*publisher));
	struct ctxprof_id agent;

	if (!publisher)
		return ctxprof_fail_nomem(err);
	publisher->transport =
		(struct ctxprof_transport){ send_parcels, free_publisher };
	*out = &publisher->transport;
	ctxprof_id_new(&agent);
	ctxprof_id_format(publisher->agent, &agent);
	publisher->reader = ctxprof_reader_new();
	if (!publisher->reader)
		return ctxprof_fail_nomem(err);
	return ctxprof_link_init(&publisher->link, remote, err);
}
