/* One HTTP request and its response, as the routes see them. */
#ifndef INGEST_SERVER_EXCHANGE_H
#define INGEST_SERVER_EXCHANGE_H

#include "ingest/server/loop.h"
#include "ingest/server/response_buffer.h"
#include "ingest/server/state.h"
#include "query/request.h"

#define SERVER_MAX_PARAMETERS 128

struct server_route;

/* In all but the first, another thread works on the exchange. */
enum server_stage {
	SERVER_STAGE_IN_LOOP,
	SERVER_STAGE_LINGERING, /* see loop.h */
	SERVER_STAGE_SUSPENDED,
	SERVER_STAGE_ORPHANED, /* its connection ended while it lingered */
};

struct server_exchange {
	struct server_state *state;
	struct server_loop *loop;
	struct MHD_Connection *connection;
	const struct server_route *route;
	const char *rest; /* of the path, after the route's */

	/* 0 until it is decided. A NULL response then cuts the connection. */
	unsigned status;
	struct MHD_Response *response;

	_Atomic enum server_stage stage;
	unsigned passes; /* that it has lingered */
	bool was_handed_over, responding;
	struct server_peer *peer; /* held once it is handed over */
	struct queue_item queued;
	struct intake_submission submission;

	/*
	 * If an upload has gone well, this stands for the response. That is
	 * made on the thread that frees it, which spares both a lock.
	 */
	char receipt[INGEST_PLAIN_RECEIPT];
};

/*
 * Call one of these before another thread gets the exchange. One that lingers
 * may lose its connection, which that thread therefore must not use.
 */
void server_exchange_suspend(struct server_exchange *exchange);
void server_exchange_linger(struct server_exchange *exchange);

/* For each call of the library's: whether the other thread still has it. */
bool server_exchange_waits(struct server_exchange *exchange);

/* Hand the exchange back, its response decided, from that thread. */
void server_exchange_resume(struct server_exchange *exchange);

/* The library is done with it. It is freed now, or when it is handed back. */
void server_exchange_end(struct server_exchange *exchange);

/* NULL if the request has none of that name. */
const char *server_exchange_header(const struct server_exchange *exchange,
				   const char *name);

/* 0 if the request does not declare one. */
uint64_t server_exchange_length(const struct server_exchange *exchange);

struct server_parameters {
	struct query_parameter items[SERVER_MAX_PARAMETERS];
	size_t count;
};

/* Append those of the query string. They last with the exchange. */
enum ctxprof_status
server_exchange_parameters(const struct server_exchange *exchange,
			   struct server_parameters *parameters,
			   struct ctxprof_error *err);

/* These decide the response. Each takes a NULL for memory having run out. */
void server_respond(struct server_exchange *exchange, unsigned status,
		    const char *type, struct MHD_Response *response);
void server_respond_json(struct server_exchange *exchange, unsigned status,
			 char *owned);
void server_respond_constant(struct server_exchange *exchange, const char *type,
			     const char *text);
void server_respond_problem(struct server_exchange *exchange, unsigned status,
			    const char *code, const char *message);
void server_respond_error(struct server_exchange *exchange,
			  const struct ctxprof_error *err);

/* Takes the buffer. Answers 304 if the client has that content already. */
void server_respond_buffer(struct server_exchange *exchange, const char *type,
			   struct server_response_buffer *buffer);

/* Drop the response that was decided, if there is one. */
void server_exchange_retract(struct server_exchange *exchange);

/* Add a header to the response that was decided. */
void server_respond_header(struct server_exchange *exchange, const char *name,
			   const char *value);

/* The HTTP status that stands for one of ours. */
unsigned server_http_status(enum ctxprof_status status);

#endif
