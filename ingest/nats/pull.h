/*
 * Asking the shards' consumers for messages. Each has at most one request, for
 * a bounded number of bytes, so NATS never finds this a slow consumer. The
 * library's own fetch would wait for one shard at a time.
 */
#ifndef INGEST_NATS_PULL_H
#define INGEST_NATS_PULL_H

#include "ingest/nats/shards.h"

#define NATS_DELIVERIES "ctxprof.out.%s." /* store; the shard follows */

/* Zeroed at first. */
struct nats_pulls {
	struct nats_pull {
		uint64_t end; /* from when a new request is due */
		unsigned delivered;
	} of[INGEST_SHARDS];
};

/* Renew the requests that have ended. */
void nats_pulls_renew(struct nats_pulls *pulls,
		      const struct nats_shards *shards,
		      natsConnection *connection);

/* Note a message that came. False if it only reports the end of a request. */
bool nats_pulls_note(struct nats_pulls *pulls, const natsMsg *message);

#endif
