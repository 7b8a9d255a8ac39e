#include "ingest/nats/pull.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define LIFETIME SECOND

enum {
	MAX_MESSAGES = 256,
	MAX_BYTES = 2 << 20, /* for all shards, half of what NATS allows */
};

void nats_pulls_renew(struct nats_pulls *pulls,
		      const struct nats_shards *shards,
		      natsConnection *connection)
{
	const uint64_t now = clock_uptime();

	for (unsigned shard = 0; shard < INGEST_SHARDS; shard++) {
		char subject[NATS_SUBJECT_SIZE], reply[NATS_SUBJECT_SIZE],
			request[96];

		if (!(shards->wanted >> shard & 1) ||
		    now < pulls->of[shard].end)
			continue;
		(void)snprintf(subject, sizeof(subject),
			       "$JS.API.CONSUMER.MSG.NEXT." NATS_STREAM
			       "." NATS_CONSUMER,
			       shard, shards->store);
		(void)snprintf(reply, sizeof(reply), NATS_DELIVERIES "%u",
			       shards->store, shard);
		(void)snprintf(
			request, sizeof(request),
			"{\"batch\":%d,\"max_bytes\":%d,\"expires\":%" PRIu64
			"}",
			MAX_MESSAGES, MAX_BYTES, LIFETIME);
		(void)natsConnection_PublishRequestString(connection, subject,
							  reply, request);
		pulls->of[shard] = (struct nats_pull){ .end = now + LIFETIME };
	}
}

bool nats_pulls_note(struct nats_pulls *pulls, const natsMsg *message)
{
	/* A delivery keeps its own subject, which ends in the shard too. */
	const char *shard = strrchr(natsMsg_GetSubject(message), '.') + 1;
	struct nats_pull *pull =
		&pulls->of[strtoul(shard, NULL, 10) % INGEST_SHARDS];
	const bool delivery = natsMsg_GetReply(message);

	/* A request that was refused outright is not repeated at once. */
	if (delivery ? ++pull->delivered == MAX_MESSAGES : pull->delivered > 0)
		pull->end = 0;
	return delivery;
}
