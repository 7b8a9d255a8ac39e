/*
 * The HTTP server. A few threads move bytes for all connections. A request that
 * needs a commit or a query is handed to another, and holds none of them.
 */
#ifndef INGEST_SERVER_HTTP_H
#define INGEST_SERVER_HTTP_H

#include "ingest/server/state.h"

struct server_http;

/* The caller has set the first three members of `state`. */
enum ctxprof_status
server_http_start(struct server_http **out, struct server_state *state,
		  const struct ingest_server_options *options,
		  struct ctxprof_error *err);

/* Asks for a stop, cancels queries and answers whole uploads. Accepts NULL.
 */
void server_http_stop(struct server_http *http);

#endif
