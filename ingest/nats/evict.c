#include "ingest/nats/evict.h"

#include "base/clock.h"

#include <inttypes.h>
#include <json-c/json.h>
#include <stdio.h>

/* For one shard in one call, since our own wait meanwhile. */
#define EVICTION_TIME (SECOND / 4)

/* Raise `*sequence` to the shard's next message; 0 if there is none. */
static natsStatus find_next(const struct nats_link *link, unsigned shard,
			    uint64_t *sequence)
{
	struct json_object *answer, *found;
	natsMsg *reply = NULL;
	natsStatus status;
	char request[96];

	(void)snprintf(request, sizeof(request),
		       "{\"seq\":%" PRIu64
		       ",\"next_by_subj\":\"" NATS_SHARD_AND_PARTS "\"}",
		       *sequence + 1, shard);
	status = natsConnection_RequestString(
		&reply, link->connection, "$JS.API.STREAM.MSG.GET." NATS_STREAM,
		request, NATS_REQUEST_WAIT);
	if (status)
		return status;
	answer = json_tokener_parse(natsMsg_GetData(reply) ?: "");
	*sequence = json_pointer_get(answer, "/message/seq", &found)
			    ? 0
			    : json_object_get_uint64(found);
	json_object_put(answer);
	natsMsg_Destroy(reply);
	return NATS_OK;
}

/* One by one: after a purge by subject, NATS 2.9.10 still counts the storage.
 */
static natsStatus delete_some(const struct nats_link *link, unsigned shard)
{
	const uint64_t deadline = clock_uptime() + EVICTION_TIME;
	uint64_t sequence = 0;
	natsStatus status;

	do {
		status = find_next(link, shard, &sequence);
		if (!status && sequence)
			status = js_DeleteMsg(link->stream, NATS_STREAM,
					      sequence, NULL, NULL);
	} while (!status && sequence && clock_uptime() < deadline);
	return status;
}

natsStatus nats_evict(struct nats_eviction *eviction,
		      const struct nats_link *link, unsigned shard,
		      const char *consumer)
{
	const uint64_t before = eviction->idle_at[shard];
	uint64_t now = 1;

	if (consumer) {
		jsConsumerInfo *info = NULL;
		const natsStatus status = js_GetConsumerInfo(
			&info, link->stream, NATS_STREAM, consumer, NULL, NULL);

		if (status)
			return status;
		now = info->NumWaiting || info->PushBound
			      ? 0
			      : 1 + info->Delivered.Consumer;
		jsConsumerInfo_Destroy(info);
	}
	eviction->idle_at[shard] = now;
	return now && now == before ? delete_some(link, shard) : NATS_OK;
}
