/*
 * The HTTP server. A few threads move bytes for all connections. A request that
 * needs a commit or a query is parked meanwhile, and holds no thread of theirs.
 */
#ifndef INGEST_SERVER_HTTP_H
#define INGEST_SERVER_HTTP_H

#include "ingest/server/peers.h"
#include "ingest/server/routes.h"
#include "ingest/server/server.h"

struct ctxprof_http {
	struct ctxprof_server *server;
	struct ctxprof_access access;
	struct ctxprof_budget answers; /* that wait for their clients */

	struct MHD_Daemon *library;
	struct ctxprof_buffer certificate, key;
	struct ctxprof_queue *lanes[CTXPROF_LANE_INTAKE];
	struct ctxprof_peers peers;
	uint64_t max_connections, request_timeout;

	pthread_t keeper;
	bool keeping;
	_Atomic unsigned parked;	 /* now */
	_Atomic unsigned owed;		 /* once parked, and not yet answered */
	_Atomic uint64_t responses[600]; /* by status */
};

enum ctxprof_status
ctxprof_http_start(struct ctxprof_http **out, struct ctxprof_server *server,
		   const struct ctxprof_server_options *options,
		   struct ctxprof_error *err);

/* Asks for a stop, and answers the requests that are parked. Accepts NULL. */
void ctxprof_http_stop(struct ctxprof_http *http);

/* Hand a parked exchange back, its response decided, from any thread. */
void ctxprof_http_resume(struct ctxprof_exchange *exchange);

void ctxprof_http_metrics(struct ctxprof_http *http, FILE *out);

#endif
