/*
 * The stream, and which store each of its shards belongs to. A shard's durable
 * consumer is named after its store, and a work queue allows it no second one.
 */
#ifndef INGEST_NATS_SHARDS_H
#define INGEST_NATS_SHARDS_H

#include "base/id.h"
#include "ingest/nats/evict.h"
#include "store/model/series.h"

#define NATS_CONSUMER "shard-%u-%s" /* shard, store */

/* Set the first four members, and zero the rest. */
struct nats_shards {
	char store[ID_TEXT];
	uint32_t wanted;    /* a bit for each */
	bool take;	    /* from other stores; cleared once that is done */
	bool large_cluster; /* it is known to have three servers or more */

	/* The shards' earlier owners may have what was made by then. */
	uint64_t shared_before;

	bool secured; /* ever */
	struct nats_eviction eviction;
};

/*
 * By the series that a profile itself names, whatever its agent is told, so
 * that a repeat meets the store that knows it.
 */
unsigned nats_shard_of(const struct series *series);

/*
 * Create what is missing of the stream and the wanted shards' consumers. Fails
 * with CTXPROF_USAGE if that would give a shard to two stores.
 * Also evict from the other shards.
 */
enum ctxprof_status nats_shards_secure(struct nats_shards *shards,
				       const struct nats_link *link,
				       struct ctxprof_error *err);

#endif
