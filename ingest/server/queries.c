#include "ingest/server/queries.h"

#include "base/parallel.h"
#include "ingest/server/routes.h"

#include <malloc.h>

#define SMALL_QUOTA (UINT64_C(32) << 20)

/* False, with no response decided, if it needs more than `bytes`. */
static bool run_within(struct server_exchange *exchange, uint64_t bytes)
{
	struct quota quota = { .left = bytes,
			       .cancelled =
				       server_peer_abandoned(exchange->peer) };
	bool whole;

	quota_apply(&quota);
	if (quota_charge(0))
		exchange->route->run(exchange);
	whole = quota_charge(0);
	quota_apply(NULL);
	if (whole)
		return true;
	server_exchange_retract(exchange);
	if (quota.exceeded)
		return false;
	server_respond_problem(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "busy",
			       "the query was cancelled");
	return true;
}

static struct server_exchange *next(struct queue *queue)
{
	struct queue_item *item;

	if (!queue_take(queue, &item, 1))
		return NULL;
	return container_of(item, struct server_exchange, queued);
}

static void run_small(struct queue *queue, void *large)
{
	struct server_exchange *exchange;

	while ((exchange = next(queue))) {
		if (run_within(exchange, SMALL_QUOTA))
			server_exchange_resume(exchange);
		else
			queue_put(large, &exchange->queued);
	}
}

static void run_large(struct queue *queue, void *context)
{
	struct server_exchange *exchange;

	(void)context;
	while ((exchange = next(queue))) {
		run_within(exchange, UINT64_MAX);
		server_exchange_resume(exchange);
		malloc_trim(0);
	}
}

enum ctxprof_status server_queries_start(struct server_queries *queries,
					 struct ctxprof_error *err)
{
	TRY(queue_start(&queries->large, 1, run_large, NULL, err));
	return queue_start(&queries->small, parallel_processors() + 2,
			   run_small, queries->large, err);
}

void server_queries_stop(struct server_queries *queries)
{
	queue_stop(queries->small);
	queue_stop(queries->large);
}

void server_queries_submit(struct server_queries *queries,
			   struct server_exchange *exchange)
{
	queue_put(queries->small, &exchange->queued);
}
