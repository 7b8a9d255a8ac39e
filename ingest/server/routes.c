#include "ingest/server/routes.h"

#include "base/hex.h"
#include "ingest/metrics.h"
#include "ingest/server/assets.h"
#include "query/answer.h"
#include "store/db/sources.h"

#include <inttypes.h>
#include <strings.h>

static void on_receipt(struct intake_submission *submission,
		       const struct merge_receipt *receipt)
{
	struct server_exchange *exchange =
		container_of(submission, struct server_exchange, submission);

	if (receipt->outcome < OUTCOME_REJECTED)
		ingest_receipt_format(exchange->receipt, receipt);
	else
		server_respond_json(
			exchange,
			receipt->outcome == OUTCOME_REJECTED
				? server_http_status(receipt->error->status)
				: MHD_HTTP_SERVICE_UNAVAILABLE,
			ingest_receipt_encode(receipt));
	server_exchange_resume(exchange);
}

static enum ctxprof_status read_upload(struct server_exchange *exchange,
				       struct ctxprof_error *err)
{
	const char *key = server_exchange_header(exchange, "Idempotency-Key");
	struct ingest_upload *upload = &exchange->submission.upload;
	struct server_parameters parameters;

	parameters.count = 0;
	TRY(server_exchange_parameters(exchange, &parameters, err));
	array_each(parameter, &parameters)
		TRY(ingest_upload_set(upload, parameter->name, parameter->value,
				      err));
	if (key)
		ingest_upload_set_key(upload, key);
	return CTXPROF_OK;
}

static void post_profile(struct server_exchange *exchange)
{
	const char *coding =
		server_exchange_header(exchange, "Content-Encoding");
	struct ctxprof_error err;

	if (coding && strcasecmp(coding, "zstd") &&
	    strcasecmp(coding, "identity")) {
		server_respond_problem(exchange,
				       MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
				       "unsupported_encoding",
				       "a body is plain or compressed by zstd");
	} else if (read_upload(exchange, &err)) {
		server_respond_error(exchange, &err);
	} else {
		exchange->submission.done = on_receipt;
		intake_expect(exchange->state->intake, &exchange->submission,
			      server_exchange_length(exchange));
	}
}

/* For agents, which may only write. */
static void post_sources(struct server_exchange *exchange)
{
	const char *digits = exchange->rest;
	struct db_snapshot *snapshot = NULL;
	struct ctxprof_error err;
	uint64_t module = 0;
	bool stored;

	for (; hex_digit(*digits) < 16; digits++)
		module = module << 4 | hex_digit(*digits);
	if (*digits || digits - exchange->rest != MODULE_TEXT - 1)
		server_respond_problem(
			exchange, MHD_HTTP_BAD_REQUEST, "usage",
			"expected the first 16 digits of a build id");
	else if (db_snapshot_open(&snapshot, exchange->state->daemon->db,
				  &err) ||
		 db_snapshot_has_source(snapshot, __builtin_bswap64(module),
					&stored, &err))
		server_respond_error(exchange, &err);
	else
		server_respond_constant(exchange, "application/json",
					stored ? INGEST_MAP_STORED
					       : INGEST_MAP_MISSING);
	db_snapshot_close(snapshot);
}

static void describe_export(struct server_exchange *exchange,
			    const struct query_reply *reply)
{
	char text[128];

	(void)snprintf(text, sizeof(text), "attachment; filename=\"%s\"",
		       reply->file_name);
	server_respond_header(exchange, "Content-Disposition", text);
	(void)snprintf(text, sizeof(text), "%" PRIu64, reply->stats.profiles);
	server_respond_header(exchange, "Ctxprof-Profiles", text);
	(void)snprintf(text, sizeof(text), "%" PRIu64, reply->rejected);
	server_respond_header(exchange, "Ctxprof-Rejected", text);
	server_respond_header(exchange, "Ctxprof-First",
			      format_time(text, reply->stats.first));
	server_respond_header(exchange, "Ctxprof-Last",
			      format_time(text, reply->stats.last));
}

static void ask(struct server_exchange *exchange, const char *verb,
		const char *guid)
{
	struct server_parameters parameters = { { { "guid", guid } }, !!guid };
	struct query_reply reply = { 0 };
	struct ctxprof_error err;
	FILE *out;
	struct server_response_buffer *buffer =
		server_response_buffer_new(&exchange->state->answers, &out);

	if (!buffer) {
		server_respond_json(exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
				    NULL);
		return;
	}
	if (server_exchange_parameters(exchange, &parameters, &err) ||
	    query_request_run(exchange->state->daemon->db,
			      &exchange->state->source_dirs, verb,
			      parameters.items, parameters.count, out, &reply,
			      &err)) {
		server_response_buffer_free(buffer);
		server_respond_error(exchange, &err);
		return;
	}
	server_respond_buffer(exchange, reply.content_type, buffer);
	if (reply.file_name && exchange->status < MHD_HTTP_BAD_REQUEST)
		describe_export(exchange, &reply);
}

static void get_function(struct server_exchange *exchange)
{
	ask(exchange, "function", *exchange->rest ? exchange->rest : NULL);
}

static void get_query(struct server_exchange *exchange)
{
	ask(exchange, exchange->rest, NULL);
}

static void get_metrics(struct server_exchange *exchange)
{
	FILE *out;
	struct server_response_buffer *buffer =
		server_response_buffer_new(&exchange->state->answers, &out);

	if (!buffer) {
		server_respond_json(exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
				    NULL);
		return;
	}
	server_metrics(exchange->state, out);
	server_respond_buffer(exchange, METRICS_TYPE, buffer);
}

static void get_health(struct server_exchange *exchange)
{
	server_respond_constant(exchange, "text/plain", "ok\n");
}

static void get_readiness(struct server_exchange *exchange)
{
	struct ctxprof_error why;

	if (server_ready(exchange->state, &why))
		get_health(exchange);
	else
		server_respond_problem(exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
				       "not_ready", why.message);
}

static void get_page(struct server_exchange *exchange)
{
	const struct server_asset *file = server_asset_find(exchange->rest);

	server_respond_constant(exchange, file->type, file->text);
}

/* The first that matches is taken. Only those that write are for POST. */
static const struct server_route routes[] = {
	{ "/v1/profiles", SERVER_MAY_WRITE, SERVER_LANE_INTAKE, post_profile },
	{ "/v1/sources/*", SERVER_MAY_WRITE, SERVER_LANE_QUERY, post_sources },
	{ "/v1/functions", SERVER_MAY_READ, SERVER_LANE_QUERY, get_function },
	{ "/v1/functions/*", SERVER_MAY_READ, SERVER_LANE_QUERY, get_function },
	{ "/v1/*", SERVER_MAY_READ, SERVER_LANE_QUERY, get_query },
	{ "/metrics", SERVER_MAY_READ, SERVER_LANE_INLINE, get_metrics },
	{ "/healthz", SERVER_MAY_VISIT, SERVER_LANE_INLINE, get_health },
	{ "/readyz", SERVER_MAY_VISIT, SERVER_LANE_INLINE, get_readiness },
	{ "*", SERVER_MAY_VISIT, SERVER_LANE_INLINE, get_page },
};

/* What `path` has beyond the pattern; NULL if it does not match. */
static const char *match(const char *pattern, const char *path)
{
	const size_t length = strcspn(pattern, "*");

	if (strncmp(pattern, path, length) ||
	    (!pattern[length] && path[length]))
		return NULL;
	return path + length;
}

static bool exists(const struct server_route *route, const char *rest)
{
	const struct cli_verb *verb;
	struct ctxprof_error err;

	if (route->run == get_query)
		return !cli_program_verb(&query_program, rest, &verb, &err);
	return route->run != get_page || server_asset_find(rest);
}

static bool allows(const struct server_route *route, const char *method)
{
	if (route->right == SERVER_MAY_WRITE)
		return !strcmp(method, "POST");
	return !strcmp(method, "GET") || !strcmp(method, "HEAD");
}

void server_route_find(struct server_exchange *exchange, const char *method,
		       const char *path)
{
	const struct server_caller caller = {
		server_exchange_header(exchange, "Host"),
		server_exchange_header(exchange, "Origin"),
		server_exchange_header(exchange, "Authorization"),
		server_exchange_header(exchange, "Sec-Fetch-Site"),
		server_exchange_header(exchange, "Sec-Fetch-Mode"),
	};
	const struct server_route *route = routes;
	const struct server_denial *denial;

	while (!(exchange->rest = match(route->path, path)))
		route++;
	denial = server_access_check(&exchange->state->access, &caller,
				     route->right);
	if (denial) {
		server_respond_problem(exchange, denial->status, denial->code,
				       denial->message);
	} else if (!exists(route, exchange->rest)) {
		server_respond_problem(exchange, MHD_HTTP_NOT_FOUND,
				       "no_such_path",
				       "no such path; see ctxprof-http(7)");
	} else if (!allows(route, method)) {
		server_respond_problem(exchange, MHD_HTTP_METHOD_NOT_ALLOWED,
				       "wrong_method",
				       "this path does not take that method");
		server_respond_header(exchange, "Allow",
				      allows(route, "GET") ? "GET, HEAD"
							   : "POST");
	} else {
		exchange->route = route;
	}
}
