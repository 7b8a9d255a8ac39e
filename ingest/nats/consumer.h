/* A merge server's end of NATS: from its shards into the intake. */
#ifndef INGEST_NATS_CONSUMER_H
#define INGEST_NATS_CONSUMER_H

#include "ingest/server/intake.h"

struct ctxprof_consumer;

/*
 * Fails if the options are wrong or a shard is another store's. That NATS is
 * out of reach is no failure, now or later: it is logged, and tried again.
 */
enum ctxprof_status
ctxprof_consumer_start(struct ctxprof_consumer **out, struct ctxprof_db *db,
		       struct ctxprof_intake *intake,
		       const struct ctxprof_server_options *options,
		       struct ctxprof_error *err);

/* Asks for a stop, and waits for what it submitted. Accepts NULL. */
void ctxprof_consumer_stop(struct ctxprof_consumer *consumer);

bool ctxprof_consumer_ready(const struct ctxprof_consumer *consumer);

#endif
