/*
 * The stream, and which store each of its shards belongs to. A shard's durable
 * consumer is named after its store, and a work queue allows it no second one.
 */
#ifndef INGEST_NATS_SHARDS_H
#define INGEST_NATS_SHARDS_H

#include "base/id.h"
#include "ingest/nats/link.h"
#include "store/model/series.h"

struct nats_shards {
	char store[ID_TEXT];
	char subject[NATS_SUBJECT_SIZE]; /* of their deliveries */
	uint32_t wanted;		 /* a bit for each */
	bool take; /* from other stores; cleared once that is done */
};

/* The same in every release, so that a repeat meets the store that knows it. */
unsigned nats_shard_of(const struct series *series);

/*
 * Create what is missing of the stream and the wanted shards' consumers. Fails
 * with CTXPROF_USAGE if that would give a shard to two stores.
 */
enum ctxprof_status nats_shards_secure(struct nats_shards *shards,
				       jsCtx *stream,
				       struct ctxprof_error *err);

#endif
