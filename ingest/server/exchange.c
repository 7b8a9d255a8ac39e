#include "ingest/server/exchange.h"

#include "query/web/web.h"

#include <stdlib.h>

const char *ctxprof_exchange_header(const struct ctxprof_exchange *exchange,
				    const char *name)
{
	return MHD_lookup_connection_value(exchange->connection,
					   MHD_HEADER_KIND, name);
}

uint64_t ctxprof_exchange_length(const struct ctxprof_exchange *exchange)
{
	const char *text = ctxprof_exchange_header(exchange, "Content-Length");

	return text ? strtoull(text, NULL, 10) : 0;
}

struct collection {
	struct ctxprof_parameters *parameters;
	const char *fault;
};

static enum MHD_Result collect(void *context, enum MHD_ValueKind kind,
			       const char *name, size_t name_size,
			       const char *value, size_t value_size)
{
	struct collection *collection = context;
	struct ctxprof_parameters *all = collection->parameters;

	(void)kind;
	if (strlen(name) != name_size || (value && strlen(value) != value_size))
		collection->fault = "a parameter holds a zero byte";
	else if (all->count == CTXPROF_LENGTH(all->items))
		collection->fault = "too many parameters";
	else if (name_size)
		all->items[all->count++] =
			(struct ctxprof_parameter){ name, value };
	return collection->fault ? MHD_NO : MHD_YES;
}

enum ctxprof_status
ctxprof_exchange_parameters(const struct ctxprof_exchange *exchange,
			    struct ctxprof_parameters *parameters,
			    struct ctxprof_error *err)
{
	struct collection collection = { parameters, NULL };

	MHD_get_connection_values_n(exchange->connection, MHD_GET_ARGUMENT_KIND,
				    collect, &collection);
	if (collection.fault)
		return ctxprof_fail(err, CTXPROF_USAGE, "%s", collection.fault);
	return CTXPROF_OK;
}

unsigned ctxprof_http_status(enum ctxprof_status status)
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

void ctxprof_respond_header(struct ctxprof_exchange *exchange, const char *name,
			    const char *value)
{
	if (!exchange->response ||
	    MHD_add_response_header(exchange->response, name, value))
		return;
	MHD_destroy_response(exchange->response);
	exchange->response = NULL;
}

void ctxprof_respond(struct ctxprof_exchange *exchange, unsigned status,
		     const char *type, struct MHD_Response *response)
{
	static const char *const headers[][2] = {
		{ "Cache-Control", "private, no-cache" },
		{ "Content-Security-Policy", CTXPROF_WEB_POLICY },
		{ "Cross-Origin-Resource-Policy", "same-origin" },
		{ "X-Content-Type-Options", "nosniff" },
	};

	exchange->status = status;
	exchange->response = response;
	ctxprof_respond_header(exchange, "Content-Type", type);

	/* These are for browsers, which have no use for a receipt. */
	if (!exchange->submission.done)
		for (size_t i = 0; i < CTXPROF_LENGTH(headers); i++)
			ctxprof_respond_header(exchange, headers[i][0],
					       headers[i][1]);
	if (status == MHD_HTTP_UNAUTHORIZED)
		ctxprof_respond_header(exchange, "WWW-Authenticate", "Bearer");
	if (status == MHD_HTTP_SERVICE_UNAVAILABLE)
		ctxprof_respond_header(exchange, "Retry-After", "1");
}

void ctxprof_respond_json(struct ctxprof_exchange *exchange, unsigned status,
			  char *owned)
{
	struct MHD_Response *response = NULL;

	if (owned)
		response = MHD_create_response_from_buffer_with_free_callback(
			strlen(owned), owned, free);
	if (!response)
		free(owned);
	ctxprof_respond(exchange, status, "application/json", response);
}

void ctxprof_respond_constant(struct ctxprof_exchange *exchange,
			      const char *type, const char *text)
{
	ctxprof_respond(
		exchange, MHD_HTTP_OK, type,
		MHD_create_response_from_buffer(strlen(text), (void *)text,
						MHD_RESPMEM_PERSISTENT));
}

void ctxprof_respond_problem(struct ctxprof_exchange *exchange, unsigned status,
			     const char *code, const char *message)
{
	ctxprof_respond_json(exchange, status,
			     ctxprof_problem_encode(code, message));
}

void ctxprof_respond_error(struct ctxprof_exchange *exchange,
			   const struct ctxprof_error *err)
{
	ctxprof_respond_problem(exchange, ctxprof_http_status(err->status),
				ctxprof_status_name(err->status), err->message);
}

void ctxprof_respond_spill(struct ctxprof_exchange *exchange, const char *type,
			   struct ctxprof_spill *spill)
{
	const char *known = ctxprof_exchange_header(exchange, "If-None-Match");
	struct MHD_Response *response;
	char etag[CTXPROF_ETAG_SIZE];
	struct ctxprof_error err;
	bool unchanged;

	if (ctxprof_spill_finish(spill, &response, etag, &err)) {
		ctxprof_spill_free(spill);
		ctxprof_respond_error(exchange, &err);
		return;
	}
	unchanged = known && (strstr(known, etag) || !strcmp(known, "*"));
	ctxprof_respond(exchange,
			unchanged ? MHD_HTTP_NOT_MODIFIED : MHD_HTTP_OK, type,
			response);
	ctxprof_respond_header(exchange, "ETag", etag);
}
