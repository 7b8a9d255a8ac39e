/* What the HTTP server's requests share, and its reports on itself. */
#ifndef INGEST_SERVER_STATE_H
#define INGEST_SERVER_STATE_H

#include "ingest/nats/consumer.h"
#include "ingest/server/access.h"
#include "ingest/server/peers.h"
#include "ingest/server/response_buffer.h"

struct server_state {
	struct ingest_daemon *daemon;
	struct intake *intake;
	struct nats_consumer *consumer; /* NULL without NATS */

	struct cli_words source_dirs;
	struct server_access access;
	struct server_peers peers;
	struct server_answer_room answers;
	_Atomic unsigned handed_over; /* requests that other threads work on */
	_Atomic uint64_t responses[600]; /* by status */
};

/* Whether it is worth sending profiles here, and if not, why. */
bool server_ready(struct server_state *state, struct ctxprof_error *why);

void server_metrics(struct server_state *state, FILE *out);

#endif
