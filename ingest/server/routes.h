/* What the HTTP server answers at each path. */
#ifndef INGEST_SERVER_ROUTES_H
#define INGEST_SERVER_ROUTES_H

#include "ingest/server/access.h"
#include "ingest/server/exchange.h"

/* Where a route's work is done. */
enum ctxprof_lane {
	CTXPROF_LANE_QUERY,
	CTXPROF_LANE_EXPORT, /* apart, so that queries never wait for one */
	CTXPROF_LANE_INTAKE, /* `run` only looks at the headers */
	CTXPROF_LANE_INLINE, /* on a thread that serves many connections */
};

struct ctxprof_route {
	const char *path; /* with a "*" at its end, all that start so */
	enum ctxprof_right right;
	enum ctxprof_lane lane;
	void (*run)(struct ctxprof_exchange *exchange);
};

/* Set the exchange's route, or else its response. */
void ctxprof_route_find(struct ctxprof_exchange *exchange, const char *method,
			const char *path);

#endif
