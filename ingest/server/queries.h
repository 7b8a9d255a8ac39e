/*
 * The threads that answer queries. Each query is first tried within a small
 * quota, on one of several threads. Those that exceed it start again on a
 * single thread, so that they neither add up in memory nor hold up the small
 * ones.
 */
#ifndef INGEST_SERVER_QUERIES_H
#define INGEST_SERVER_QUERIES_H

#include "ingest/server/exchange.h"

struct server_queries {
	struct queue *small, *large;
};

enum ctxprof_status server_queries_start(struct server_queries *queries,
					 struct ctxprof_error *err);

/* Accepts a zeroed or half started one. */
void server_queries_stop(struct server_queries *queries);

/* Run a suspended exchange's route, unless it is abandoned, and resume it. */
void server_queries_submit(struct server_queries *queries,
			   struct server_exchange *exchange);

#endif
