/*
 * Emptying the shards of merge servers that are down. All shards share the
 * stream's storage, and the agents still have the files.
 */
#ifndef INGEST_NATS_EVICT_H
#define INGEST_NATS_EVICT_H

#include "ingest/nats/link.h"

/* Zeroed at first. */
struct nats_eviction {
	/* 0 if somebody was pulling at the last look, or else 1 + deliveries.
	 */
	uint64_t idle_at[INGEST_SHARDS];
};

/*
 * Delete some of a shard's messages if nobody has pulled from it since the last
 * call. `consumer` is NULL if it has none.
 */
natsStatus nats_evict(struct nats_eviction *eviction,
		      const struct nats_link *link, unsigned shard,
		      const char *consumer);

#endif
