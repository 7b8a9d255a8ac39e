/* A daemon's ways in from the network: HTTP and NATS, feeding one intake. */
#ifndef INGEST_SERVER_SERVER_H
#define INGEST_SERVER_SERVER_H

#include "ingest/intake.h"

struct server {
	struct ingest_daemon *daemon;
	struct intake *intake;
	struct nats_consumer *consumer; /* NULL without NATS */
	struct server_http *http;	/* NULL without HTTP */
};

/*
 * Works on threads of its own until a stop (see base/cli/stop.h). A daemon with
 * neither a spool nor NATS listens even if the options name no address.
 */
enum ctxprof_status server_start(struct server **out,
				 struct ingest_daemon *daemon,
				 const struct ingest_server_options *options,
				 struct ctxprof_error *err);

/* Commits and acknowledges what has arrived whole. Accepts NULL. */
void server_stop(struct server *server);

/* Whether it is worth sending profiles here, and if not, why. */
bool server_ready(struct server *server, struct ctxprof_error *why);

/* All but those of HTTP itself. */
void server_metrics(struct server *server, FILE *out);

#endif
