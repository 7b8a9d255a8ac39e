/*
 * The HTTP server. A few threads move bytes for all connections. A request that
 * needs a commit or a query is parked meanwhile, and holds no thread of theirs.
 */
#ifndef INGEST_SERVER_HTTP_H
#define INGEST_SERVER_HTTP_H

#include "ingest/server/peers.h"
#include "ingest/server/routes.h"
#include "ingest/server/server.h"

struct server_http {
	struct server *server;
	struct server_access access;
	struct budget answers; /* that wait for their clients */

	struct MHD_Daemon *library;
	struct buffer certificate, key;
	struct queue *lanes[SERVER_LANE_INTAKE];
	struct server_peers peers;
	uint64_t max_connections, request_timeout;

	pthread_t keeper;
	bool keeping;
	_Atomic unsigned parked;	 /* now */
	_Atomic unsigned owed;		 /* once parked, and not yet answered */
	_Atomic uint64_t responses[600]; /* by status */
};

enum ctxprof_status
server_http_start(struct server_http **out, struct server *server,
		  const struct ingest_server_options *options,
		  struct ctxprof_error *err);

/* Asks for a stop, and answers the requests that are parked. Accepts NULL. */
void server_http_stop(struct server_http *http);

/* Hand a parked exchange back, its response decided, from any thread. */
void server_http_resume(struct server_exchange *exchange);

void server_http_metrics(struct server_http *http, FILE *out);

#endif
