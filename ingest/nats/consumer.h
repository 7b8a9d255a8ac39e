/* A merge server's end of NATS: from its shards into the intake. */
#ifndef INGEST_NATS_CONSUMER_H
#define INGEST_NATS_CONSUMER_H

#include "ingest/intake.h"

struct nats_consumer;

/*
 * Fails if the options are wrong or a shard is another store's. That NATS is
 * out of reach is no failure, now or later: it is logged, and tried again.
 */
enum ctxprof_status nats_consumer_start(
	struct nats_consumer **out, struct db *db, struct intake *intake,
	const struct ingest_server_options *options, struct ctxprof_error *err);

/* Asks for a stop, and waits for what it submitted. Accepts NULL. */
void nats_consumer_stop(struct nats_consumer *consumer);

bool nats_consumer_ready(const struct nats_consumer *consumer);

#endif
