/* One HTTP request and its response, as the routes see them. */
#ifndef INGEST_SERVER_EXCHANGE_H
#define INGEST_SERVER_EXCHANGE_H

#include "ingest/server/intake.h"
#include "ingest/server/spill.h"
#include "query/request.h"

#define CTXPROF_MAX_PARAMETERS 128

struct ctxprof_route;

struct ctxprof_exchange {
	struct ctxprof_http *http;
	struct MHD_Connection *connection;
	const struct ctxprof_route *route;
	const char *rest; /* of the path, after the route's */

	/* 0 until it is decided. A NULL response then cuts the connection. */
	unsigned status;
	struct MHD_Response *response;

	bool parked;
	struct ctxprof_queued queued;
	struct ctxprof_submission submission;
};

/* NULL if the request has none of that name. */
const char *ctxprof_exchange_header(const struct ctxprof_exchange *exchange,
				    const char *name);

/* 0 if the request does not declare one. */
uint64_t ctxprof_exchange_length(const struct ctxprof_exchange *exchange);

struct ctxprof_parameters {
	struct ctxprof_parameter items[CTXPROF_MAX_PARAMETERS];
	size_t count;
};

/* Append those of the query string. They last with the exchange. */
enum ctxprof_status
ctxprof_exchange_parameters(const struct ctxprof_exchange *exchange,
			    struct ctxprof_parameters *parameters,
			    struct ctxprof_error *err);

/* These decide the response. Each takes a NULL for memory having run out. */
void ctxprof_respond(struct ctxprof_exchange *exchange, unsigned status,
		     const char *type, struct MHD_Response *response);
void ctxprof_respond_json(struct ctxprof_exchange *exchange, unsigned status,
			  char *owned);
void ctxprof_respond_constant(struct ctxprof_exchange *exchange,
			      const char *type, const char *text);
void ctxprof_respond_problem(struct ctxprof_exchange *exchange, unsigned status,
			     const char *code, const char *message);
void ctxprof_respond_error(struct ctxprof_exchange *exchange,
			   const struct ctxprof_error *err);

/* Takes the spill. Answers 304 if the client has that content already. */
void ctxprof_respond_spill(struct ctxprof_exchange *exchange, const char *type,
			   struct ctxprof_spill *spill);

/* Add a header to the response that was decided. */
void ctxprof_respond_header(struct ctxprof_exchange *exchange, const char *name,
			    const char *value);

/* The HTTP status that stands for one of ours. */
unsigned ctxprof_http_status(enum ctxprof_status status);

#endif
