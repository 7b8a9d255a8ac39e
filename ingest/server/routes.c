#include "ingest/server/routes.h"

#include "ingest/server/http.h"
#include "ingest/server/metrics.h"
#include "query/answer.h"
#include "query/web/web.h"

#include <inttypes.h>
#include <strings.h>

static void on_receipt(struct ctxprof_submission *submission,
		       const struct ctxprof_receipt *receipt)
{
	struct ctxprof_exchange *exchange = ctxprof_container(
		submission, struct ctxprof_exchange, submission);
	unsigned status = MHD_HTTP_OK;

	if (receipt->outcome == CTXPROF_REJECTED)
		status = ctxprof_http_status(receipt->error->status);
	else if (receipt->outcome == CTXPROF_DEFERRED)
		status = MHD_HTTP_SERVICE_UNAVAILABLE;
	ctxprof_respond_json(exchange, status, ctxprof_receipt_encode(receipt));
	ctxprof_http_resume(exchange);
}

static enum ctxprof_status read_upload(struct ctxprof_exchange *exchange,
				       struct ctxprof_error *err)
{
	const char *key = ctxprof_exchange_header(exchange, "Idempotency-Key");
	struct ctxprof_upload *upload = &exchange->submission.upload;
	struct ctxprof_parameters parameters;

	parameters.count = 0;
	CTXPROF_TRY(ctxprof_exchange_parameters(exchange, &parameters, err));
	ctxprof_array_each(parameter, &parameters)
		CTXPROF_TRY(ctxprof_upload_set(upload, parameter->name,
					       parameter->value, err));
	if (key)
		ctxprof_upload_set_key(upload, key);
	return CTXPROF_OK;
}

static void post_profile(struct ctxprof_exchange *exchange)
{
	const char *coding =
		ctxprof_exchange_header(exchange, "Content-Encoding");
	struct ctxprof_error err;

	if (coding && strcasecmp(coding, "zstd") &&
	    strcasecmp(coding, "identity")) {
		ctxprof_respond_problem(
			exchange, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
			"unsupported_encoding",
			"a body is plain or compressed by zstd");
	} else if (read_upload(exchange, &err)) {
		ctxprof_respond_error(exchange, &err);
	} else {
		exchange->submission.done = on_receipt;
		ctxprof_intake_expect(exchange->http->server->intake,
				      &exchange->submission,
				      ctxprof_exchange_length(exchange));
	}
}

static void describe_export(struct ctxprof_exchange *exchange,
			    const struct ctxprof_reply *reply)
{
	char text[128];

	(void)snprintf(text, sizeof(text), "attachment; filename=\"%s\"",
		       reply->file_name);
	ctxprof_respond_header(exchange, "Content-Disposition", text);
	(void)snprintf(text, sizeof(text), "%" PRIu64, reply->stats.profiles);
	ctxprof_respond_header(exchange, "Ctxprof-Profiles", text);
	(void)snprintf(text, sizeof(text), "%" PRIu64, reply->rejected);
	ctxprof_respond_header(exchange, "Ctxprof-Rejected", text);
	ctxprof_respond_header(exchange, "Ctxprof-First",
			       ctxprof_format_time(text, reply->stats.first));
	ctxprof_respond_header(exchange, "Ctxprof-Last",
			       ctxprof_format_time(text, reply->stats.last));
}

static void ask(struct ctxprof_exchange *exchange, const char *verb,
		const char *guid)
{
	struct ctxprof_parameters parameters = { { { "guid", guid } }, !!guid };
	struct ctxprof_http *http = exchange->http;
	struct ctxprof_reply reply = { 0 };
	struct ctxprof_error err;
	FILE *out;
	struct ctxprof_spill *spill = ctxprof_spill_new(&http->answers, &out);

	if (!spill) {
		ctxprof_respond_json(exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
				     NULL);
		return;
	}
	if (ctxprof_exchange_parameters(exchange, &parameters, &err) ||
	    ctxprof_request_run(http->server->daemon->db, verb,
				parameters.items, parameters.count, out, &reply,
				&err)) {
		ctxprof_spill_free(spill);
		ctxprof_respond_error(exchange, &err);
		return;
	}
	ctxprof_respond_spill(exchange, reply.content_type, spill);
	if (reply.file_name && exchange->status < MHD_HTTP_BAD_REQUEST)
		describe_export(exchange, &reply);
}

static void get_function(struct ctxprof_exchange *exchange)
{
	ask(exchange, "function", *exchange->rest ? exchange->rest : NULL);
}

static void get_export(struct ctxprof_exchange *exchange)
{
	ask(exchange, "export", NULL);
}

static void get_query(struct ctxprof_exchange *exchange)
{
	ask(exchange, exchange->rest, NULL);
}

static void get_metrics(struct ctxprof_exchange *exchange)
{
	FILE *out;
	struct ctxprof_spill *spill =
		ctxprof_spill_new(&exchange->http->answers, &out);

	if (!spill) {
		ctxprof_respond_json(exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
				     NULL);
		return;
	}
	ctxprof_server_metrics(exchange->http->server, out);
	ctxprof_http_metrics(exchange->http, out);
	ctxprof_respond_spill(exchange, CTXPROF_METRICS_TYPE, spill);
}

static void get_health(struct ctxprof_exchange *exchange)
{
	ctxprof_respond_constant(exchange, "text/plain", "ok\n");
}

static void get_readiness(struct ctxprof_exchange *exchange)
{
	struct ctxprof_error why;

	if (ctxprof_server_ready(exchange->http->server, &why))
		get_health(exchange);
	else
		ctxprof_respond_problem(exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
					"not_ready", why.message);
}

static void get_page(struct ctxprof_exchange *exchange)
{
	const struct ctxprof_web_file *file = ctxprof_web_find(exchange->rest);

	ctxprof_respond_constant(exchange, file->type, file->text);
}

/* The first that matches is taken. Only those that write are for POST. */
static const struct ctxprof_route routes[] = {
	{ "/v1/profiles", CTXPROF_MAY_WRITE, CTXPROF_LANE_INTAKE,
	  post_profile },
	{ "/v1/functions", CTXPROF_MAY_READ, CTXPROF_LANE_QUERY, get_function },
	{ "/v1/functions/*", CTXPROF_MAY_READ, CTXPROF_LANE_QUERY,
	  get_function },
	{ "/v1/export", CTXPROF_MAY_READ, CTXPROF_LANE_EXPORT, get_export },
	{ "/v1/*", CTXPROF_MAY_READ, CTXPROF_LANE_QUERY, get_query },
	{ "/metrics", CTXPROF_MAY_READ, CTXPROF_LANE_INLINE, get_metrics },
	{ "/healthz", CTXPROF_MAY_VISIT, CTXPROF_LANE_INLINE, get_health },
	{ "/readyz", CTXPROF_MAY_VISIT, CTXPROF_LANE_INLINE, get_readiness },
	{ "*", CTXPROF_MAY_VISIT, CTXPROF_LANE_INLINE, get_page },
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

static bool exists(const struct ctxprof_route *route, const char *rest)
{
	const struct ctxprof_verb *verb;
	struct ctxprof_error err;

	if (route->run == get_query)
		return !ctxprof_program_verb(&ctxprof_query_program, rest,
					     &verb, &err);
	return route->run != get_page || ctxprof_web_find(rest);
}

static bool allows(const struct ctxprof_route *route, const char *method)
{
	if (route->right == CTXPROF_MAY_WRITE)
		return !strcmp(method, "POST");
	return !strcmp(method, "GET") || !strcmp(method, "HEAD");
}

void ctxprof_route_find(struct ctxprof_exchange *exchange, const char *method,
			const char *path)
{
	const struct ctxprof_caller caller = {
		ctxprof_exchange_header(exchange, "Host"),
		ctxprof_exchange_header(exchange, "Origin"),
		ctxprof_exchange_header(exchange, "Authorization"),
		ctxprof_exchange_header(exchange, "Sec-Fetch-Site"),
		ctxprof_exchange_header(exchange, "Sec-Fetch-Mode"),
	};
	const struct ctxprof_route *route = routes;
	const struct ctxprof_denial *denial;

	while (!(exchange->rest = match(route->path, path)))
		route++;
	denial = ctxprof_access_check(&exchange->http->access, &caller,
				      route->right);
	if (denial) {
		ctxprof_respond_problem(exchange, denial->status, denial->code,
					denial->message);
	} else if (!exists(route, exchange->rest)) {
		ctxprof_respond_problem(exchange, MHD_HTTP_NOT_FOUND,
					"no_such_path",
					"no such path; see ctxprof-http(7)");
	} else if (!allows(route, method)) {
		ctxprof_respond_problem(exchange, MHD_HTTP_METHOD_NOT_ALLOWED,
					"wrong_method",
					"this path does not take that method");
		ctxprof_respond_header(exchange, "Allow",
				       allows(route, "GET") ? "GET, HEAD"
							    : "POST");
	} else {
		exchange->route = route;
	}
}
