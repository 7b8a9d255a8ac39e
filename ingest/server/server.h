/* A daemon's ways in from the network: HTTP and NATS, feeding one intake. */
#ifndef INGEST_SERVER_SERVER_H
#define INGEST_SERVER_SERVER_H

#include "ingest/intake.h"

struct server;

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

#endif
