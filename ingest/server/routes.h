/* What the HTTP server answers at each path. */
#ifndef INGEST_SERVER_ROUTES_H
#define INGEST_SERVER_ROUTES_H

#include "ingest/server/access.h"
#include "ingest/server/exchange.h"

/* Where a route's work is done. */
enum server_lane {
	SERVER_LANE_QUERY, /* `run` works within a quota, and may be repeated */
	SERVER_LANE_INTAKE, /* `run` only looks at the headers */
	SERVER_LANE_INLINE, /* on a thread that serves many connections */
};

struct server_route {
	const char *path; /* with a "*" at its end, all that start so */
	enum server_right right;
	enum server_lane lane;
	void (*run)(struct server_exchange *exchange);
};

/* Set the exchange's route, or else its response. */
void server_route_find(struct server_exchange *exchange, const char *method,
		       const char *path);

#endif
