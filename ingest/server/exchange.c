#include "ingest/server/exchange.h"

#include "ingest/server/assets.h"

#include <stdlib.h>

/* After so many, to be asked again and again would cost more than it saves. */
#define MAX_PASSES 8

static void free_exchange(struct server_exchange *exchange)
{
	intake_release(exchange->state->intake, &exchange->submission);
	server_exchange_retract(exchange);
	server_peer_let_go(exchange->peer);
	free(exchange);
}

/* False if it has been handed back, or was not lingering. */
static bool stop_lingering(struct server_exchange *exchange,
			   enum server_stage next)
{
	enum server_stage stage = SERVER_STAGE_LINGERING;

	return atomic_compare_exchange_strong(&exchange->stage, &stage, next);
}

void server_exchange_suspend(struct server_exchange *exchange)
{
	MHD_suspend_connection(exchange->connection);
	exchange->stage = SERVER_STAGE_SUSPENDED;
}

void server_exchange_linger(struct server_exchange *exchange)
{
	exchange->loop->lingering = true;
	exchange->stage = SERVER_STAGE_LINGERING;
}

bool server_exchange_waits(struct server_exchange *exchange)
{
	if (exchange->stage != SERVER_STAGE_LINGERING)
		return false;
	if (++exchange->passes < MAX_PASSES) {
		exchange->loop->lingering = true;
		return true;
	}
	MHD_suspend_connection(exchange->connection);
	if (!stop_lingering(exchange, SERVER_STAGE_SUSPENDED)) {
		MHD_resume_connection(exchange->connection);
		exchange->loop->unfinished = true;
	}
	return true;
}

void server_exchange_resume(struct server_exchange *exchange)
{
	/* Once it is back, the exchange may be freed at any time. */
	struct MHD_Connection *connection = exchange->connection;
	struct server_state *state = exchange->state;
	struct server_loop *loop = exchange->loop;
	const enum server_stage stage =
		atomic_exchange(&exchange->stage, SERVER_STAGE_IN_LOOP);

	if (stage == SERVER_STAGE_SUSPENDED)
		MHD_resume_connection(connection);
	else if (stage == SERVER_STAGE_ORPHANED)
		free_exchange(exchange);
	server_loop_wake(loop);
	state->handed_over--;
}

void server_exchange_end(struct server_exchange *exchange)
{
	exchange->loop->responding -= exchange->responding;
	if (!stop_lingering(exchange, SERVER_STAGE_ORPHANED))
		free_exchange(exchange);
}

const char *server_exchange_header(const struct server_exchange *exchange,
				   const char *name)
{
	return MHD_lookup_connection_value(exchange->connection,
					   MHD_HEADER_KIND, name);
}

uint64_t server_exchange_length(const struct server_exchange *exchange)
{
	const char *text = server_exchange_header(exchange, "Content-Length");

	return text ? strtoull(text, NULL, 10) : 0;
}

struct collection {
	struct server_parameters *parameters;
	const char *fault;
};

static enum MHD_Result collect(void *context, enum MHD_ValueKind kind,
			       const char *name, size_t name_size,
			       const char *value, size_t value_size)
{
	struct collection *collection = context;
	struct server_parameters *all = collection->parameters;

	(void)kind;
	if (strlen(name) != name_size || (value && strlen(value) != value_size))
		collection->fault = "a parameter holds a zero byte";
	else if (all->count == ARRAY_LENGTH(all->items))
		collection->fault = "too many parameters";
	else if (name_size)
		all->items[all->count++] =
			(struct query_parameter){ name, value };
	return collection->fault ? MHD_NO : MHD_YES;
}

enum ctxprof_status
server_exchange_parameters(const struct server_exchange *exchange,
			   struct server_parameters *parameters,
			   struct ctxprof_error *err)
{
	struct collection collection = { parameters, NULL };

	MHD_get_connection_values_n(exchange->connection, MHD_GET_ARGUMENT_KIND,
				    collect, &collection);
	if (collection.fault)
		return fail(err, CTXPROF_USAGE, "%s", collection.fault);
	return CTXPROF_OK;
}

unsigned server_http_status(enum ctxprof_status status)
{
	switch (status) {
	case CTXPROF_OK:
		return MHD_HTTP_OK;
	case CTXPROF_USAGE:
		return MHD_HTTP_BAD_REQUEST;
	case CTXPROF_NOT_FOUND:
		return MHD_HTTP_NOT_FOUND;
	case CTXPROF_MISMATCH:
	case CTXPROF_AMBIGUOUS:
		return MHD_HTTP_CONFLICT;
	case CTXPROF_LIMIT:
		return MHD_HTTP_CONTENT_TOO_LARGE;
	case CTXPROF_CORRUPT:
	case CTXPROF_UNSUPPORTED:
	case CTXPROF_STALE:
	case CTXPROF_CONFLICT:
		return MHD_HTTP_UNPROCESSABLE_CONTENT;
	case CTXPROF_DAMAGED:
		return MHD_HTTP_INTERNAL_SERVER_ERROR;
	case CTXPROF_NOMEM:
	case CTXPROF_IO:
	case CTXPROF_FULL:
	case CTXPROF_BUSY:
		break;
	}
	return MHD_HTTP_SERVICE_UNAVAILABLE;
}

void server_exchange_retract(struct server_exchange *exchange)
{
	if (exchange->response)
		MHD_destroy_response(exchange->response);
	exchange->response = NULL;
}

void server_respond_header(struct server_exchange *exchange, const char *name,
			   const char *value)
{
	if (exchange->response &&
	    !MHD_add_response_header(exchange->response, name, value))
		server_exchange_retract(exchange);
}

void server_respond(struct server_exchange *exchange, unsigned status,
		    const char *type, struct MHD_Response *response)
{
	static const char *const headers[][2] = {
		{ "Cache-Control", "private, no-cache" },
		{ "Content-Security-Policy", SERVER_ASSET_POLICY },
		{ "Cross-Origin-Resource-Policy", "same-origin" },
		{ "X-Content-Type-Options", "nosniff" },
	};

	exchange->status = status;
	exchange->response = response;
	server_respond_header(exchange, "Content-Type", type);

	/* These are for browsers, which have no use for a receipt. */
	if (!exchange->submission.done)
		for (size_t i = 0; i < ARRAY_LENGTH(headers); i++)
			server_respond_header(exchange, headers[i][0],
					      headers[i][1]);
	if (status == MHD_HTTP_UNAUTHORIZED)
		server_respond_header(exchange, "WWW-Authenticate", "Bearer");
	if (status == MHD_HTTP_SERVICE_UNAVAILABLE)
		server_respond_header(exchange, "Retry-After", "1");
}

void server_respond_json(struct server_exchange *exchange, unsigned status,
			 char *owned)
{
	struct MHD_Response *response = NULL;

	if (owned)
		response = MHD_create_response_from_buffer_with_free_callback(
			strlen(owned), owned, free);
	if (!response)
		free(owned);
	server_respond(exchange, status, "application/json", response);
}

void server_respond_constant(struct server_exchange *exchange, const char *type,
			     const char *text)
{
	server_respond(exchange, MHD_HTTP_OK, type,
		       MHD_create_response_from_buffer(strlen(text),
						       (void *)text,
						       MHD_RESPMEM_PERSISTENT));
}

void server_respond_problem(struct server_exchange *exchange, unsigned status,
			    const char *code, const char *message)
{
	server_respond_json(exchange, status,
			    ingest_problem_encode(code, message));
}

void server_respond_error(struct server_exchange *exchange,
			  const struct ctxprof_error *err)
{
	server_respond_problem(exchange, server_http_status(err->status),
			       status_name(err->status), err->message);
}

void server_respond_buffer(struct server_exchange *exchange, const char *type,
			   struct server_response_buffer *buffer)
{
	const char *known = server_exchange_header(exchange, "If-None-Match");
	struct MHD_Response *response;
	char etag[SERVER_ETAG_SIZE];
	struct ctxprof_error err;
	bool unchanged;

	if (server_response_buffer_finish(buffer, &response, etag, &err)) {
		server_response_buffer_free(buffer);
		server_respond_error(exchange, &err);
		return;
	}
	unchanged = known && (strstr(known, etag) || !strcmp(known, "*"));
	server_respond(exchange,
		       unchanged ? MHD_HTTP_NOT_MODIFIED : MHD_HTTP_OK, type,
		       response);
	server_respond_header(exchange, "ETag", etag);
}
