/*
 * The stream, and which store each of its shards belongs to. A shard's durable
 * consumer is named after its store, and a work queue allows it no second one.
 */
#ifndef INGEST_NATS_SHARDS_H
#define INGEST_NATS_SHARDS_H

#include "ingest/nats/link.h"

struct ctxprof_shards {
	char store[CTXPROF_ID_TEXT];
	char subject[CTXPROF_NATS_SUBJECT_SIZE]; /* of their deliveries */
	uint32_t wanted;			 /* a bit for each */
	bool take; /* from other stores; cleared once that is done */
};

/* The same in every release, so that a repeat meets the store that knows it. */
unsigned ctxprof_shard_of(const struct ctxprof_series *series);

/*
 * Create what is missing of the stream and the wanted shards' consumers. Fails
 * with CTXPROF_USAGE if that would give a shard to two stores.
 */
enum ctxprof_status ctxprof_shards_secure(struct ctxprof_shards *shards,
					  jsCtx *stream,
					  struct ctxprof_error *err);

#endif
