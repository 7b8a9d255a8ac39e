/* A daemon's ways in from the network: HTTP and NATS, feeding one intake. */
#ifndef INGEST_SERVER_SERVER_H
#define INGEST_SERVER_SERVER_H

#include "ingest/server/intake.h"

struct ctxprof_server {
	struct ctxprof_daemon *daemon;
	struct ctxprof_intake *intake;
	struct ctxprof_consumer *consumer; /* NULL without NATS */
	struct ctxprof_http *http;	   /* NULL without HTTP */
};

/*
 * Works on threads of its own until a stop (see ingest/stop.h). A daemon with
 * neither a spool nor NATS listens even if the options name no address.
 */
enum ctxprof_status
ctxprof_server_start(struct ctxprof_server **out, struct ctxprof_daemon *daemon,
		     const struct ctxprof_server_options *options,
		     struct ctxprof_error *err);

/* Commits and acknowledges what has arrived whole. Accepts NULL. */
void ctxprof_server_stop(struct ctxprof_server *server);

/* Whether it is worth sending profiles here, and if not, why. */
bool ctxprof_server_ready(struct ctxprof_server *server,
			  struct ctxprof_error *why);

/* All but those of HTTP itself. */
void ctxprof_server_metrics(struct ctxprof_server *server, FILE *out);

#endif
