#include "ingest/server/http.h"

#include "base/cli/log.h"
#include "base/cli/stop.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/parallel.h"
#include "ingest/metrics.h"
#include "ingest/server/address.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_MAX_CONNECTIONS 1024
#define DEFAULT_REQUEST_TIMEOUT (5 * MINUTE)
#define IDLE_TIMEOUT (30 * SECOND)
#define FAREWELL_TIME (2 * SECOND)
#define ANSWER_MEMORY (UINT64_C(128) << 20)
#define CONNECTION_MEMORY ((size_t)32 << 10)
#define MAX_DRAINED_BODY (UINT64_C(16) << 20)
#define SPARE_DESCRIPTORS 128

static enum MHD_Result send_response(struct server_exchange *exchange)
{
	struct server_http *http = exchange->http;

	/* When connections run short, idle ones must not keep others out. */
	if (http->peers.count > http->max_connections / 4 * 3)
		server_respond_header(exchange, "Connection", "close");
	if (!exchange->response)
		return MHD_NO;
	http->responses[exchange->status]++;
	server_peer_allow(exchange->connection, http->request_timeout);
	return MHD_queue_response(exchange->connection, exchange->status,
				  exchange->response);
}

void server_http_resume(struct server_exchange *exchange)
{
	struct server_http *http = exchange->http;

	MHD_resume_connection(exchange->connection);
	http->parked--;
}

static enum MHD_Result park(struct server_exchange *exchange)
{
	struct server_http *http = exchange->http;
	const enum server_lane lane = exchange->route->lane;

	/* Count first: a stop then either sees this one or is seen by it. */
	http->parked++;
	if (stop_requested()) {
		http->parked--;
		server_respond_problem(exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
				       "busy", "the server is stopping");
		return send_response(exchange);
	}
	http->owed++;
	exchange->parked = true;
	server_peer_allow(exchange->connection, 0);
	MHD_suspend_connection(exchange->connection);
	if (lane == SERVER_LANE_INTAKE)
		intake_submit(http->server->intake, &exchange->submission);
	else
		queue_put(http->lanes[lane], &exchange->queued);
	return MHD_YES;
}

static void work_lane(struct queue *queue, unsigned thread, void *context)
{
	struct queue_item *item;

	(void)thread;
	(void)context;
	while (queue_take(queue, &item, 1, NULL)) {
		struct server_exchange *exchange =
			container_of(item, struct server_exchange, queued);

		exchange->route->run(exchange);
		server_http_resume(exchange);
	}
}

/*
 * Answering before the body closes the connection, and a client that is still
 * sending may then miss the answer. So a modest body is read and dropped first.
 */
static bool answer_early(const struct server_exchange *exchange)
{
	return (exchange->status || exchange->submission.refusal.status) &&
	       (server_exchange_header(exchange, "Expect") ||
		server_exchange_header(exchange, "Transfer-Encoding") ||
		server_exchange_length(exchange) > MAX_DRAINED_BODY);
}

/* Called for the headers, for each piece of the body, then until answered. */
static enum MHD_Result on_request(void *context,
				  struct MHD_Connection *connection,
				  const char *path, const char *method,
				  const char *version, const char *piece,
				  size_t *size, void **state)
{
	struct server_exchange *exchange = *state;
	struct server_http *http = context;

	(void)version;
	if (!exchange) {
		*state = exchange = calloc(1, sizeof(*exchange));
		if (!exchange)
			return MHD_NO;
		exchange->http = http;
		exchange->connection = connection;
		server_peer_allow(connection, http->request_timeout);
		server_route_find(exchange, method, path);
		if (exchange->route &&
		    exchange->route->lane >= SERVER_LANE_INTAKE)
			exchange->route->run(exchange);
		if (!answer_early(exchange))
			return MHD_YES;
	} else if (*size) {
		if (exchange->submission.done)
			intake_append(http->server->intake,
				      &exchange->submission, piece, *size);
		*size = 0;
		return MHD_YES;
	}
	if (exchange->route && !exchange->status)
		return park(exchange);
	return send_response(exchange);
}

static void on_completion(void *context, struct MHD_Connection *connection,
			  void **state, enum MHD_RequestTerminationCode code)
{
	struct server_exchange *exchange = *state;
	struct server_http *http = context;

	(void)code;
	server_peer_allow(connection, http->peers.patience);
	if (!exchange)
		return;
	intake_release(http->server->intake, &exchange->submission);
	if (exchange->response)
		MHD_destroy_response(exchange->response);
	http->owed -= exchange->parked;
	free(exchange);
	*state = NULL;
}

static void *keep(void *argument)
{
	struct server_http *http = argument;

	while (!stop_wait(SECOND / 2)) {
		server_peers_sweep(&http->peers);
		server_access_refresh(&http->access);
	}
	return NULL;
}

void server_http_metrics(struct server_http *http, FILE *out)
{
	metric(out, "http_connections", "Open connections.", http->peers.count);
	metric(out, "http_timeouts_total",
	       "Connections cut for being idle or slow.", http->peers.timeouts);
	metric_head(out, "http_responses_total", "Responses, by status.");
	for (unsigned i = 0; i < ARRAY_LENGTH(http->responses); i++) {
		char code[8];

		if (!http->responses[i] && i != MHD_HTTP_OK)
			continue;
		(void)snprintf(code, sizeof(code), "%u", i);
		metric_sample(out, "http_responses_total", "code", code,
			      http->responses[i]);
	}
}

static enum ctxprof_status load_pem(struct buffer *text, const char *path,
				    struct ctxprof_error *err)
{
	if (file_load(path, text, NULL, err))
		return fail_in(err, "%s", path);
	buffer_put(text, "", 1);
	return text->failed ? fail_nomem(err) : CTXPROF_OK;
}

static enum ctxprof_status
load_certificate(struct server_http *http,
		 const struct ingest_server_options *options,
		 struct ctxprof_error *err)
{
	if (!options->certificate_file && !options->key_file)
		return CTXPROF_OK;
	if (!options->certificate_file || !options->key_file)
		return fail(err, CTXPROF_USAGE,
			    "--tls-cert and --tls-key go together");
	TRY(load_pem(&http->certificate, options->certificate_file, err));
	return load_pem(&http->key, options->key_file, err);
}

/* A connection takes a descriptor, and its answer may take another. */
static uint64_t fit_descriptors(uint64_t connections)
{
	const uint64_t limit = (uint64_t)sysconf(_SC_OPEN_MAX);
	const uint64_t most = limit > 2 * SPARE_DESCRIPTORS
				      ? (limit - SPARE_DESCRIPTORS) / 2
				      : limit / 4;

	if (connections <= most)
		return connections;
	cli_log("the limit on open files allows only %" PRIu64 " connections",
		most);
	return most;
}

static enum ctxprof_status start_library(struct server_http *http, int fd,
					 struct ctxprof_error *err)
{
	const bool tls = http->key.data;
	const unsigned threads = parallel_processors() / 2;
	struct MHD_OptionItem items[] = {
		{ MHD_OPTION_LISTEN_SOCKET, fd, NULL },
		{ MHD_OPTION_THREAD_POOL_SIZE,
		  threads > 1 && threads <= http->max_connections ? threads : 0,
		  NULL },
		{ MHD_OPTION_CONNECTION_LIMIT, (intptr_t)http->max_connections,
		  NULL },
		{ MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL },
		{ MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT / SECOND, NULL },
		{ MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1, NULL },
		{ MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completion, http },
		{ MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)server_peers_notify,
		  &http->peers },
		{ tls ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0,
		  http->key.data },
		{ MHD_OPTION_HTTPS_MEM_CERT, 0, http->certificate.data },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0,
		  (void *)"NORMAL:-VERS-TLS1.0:-VERS-TLS1.1" },
		{ MHD_OPTION_END, 0, NULL },
	};

	http->library = MHD_start_daemon(
		MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME |
			(tls ? MHD_USE_TLS : 0),
		0, NULL, NULL, on_request, http, MHD_OPTION_ARRAY, items,
		MHD_OPTION_END);
	if (http->library)
		return CTXPROF_OK;
	return fail(err, CTXPROF_IO, "cannot start the HTTP server%s",
		    tls ? "; are --tls-cert and --tls-key a matching "
			  "pair in PEM, with no passphrase?"
			: "");
}

static enum ctxprof_status start(struct server_http *http,
				 const struct ingest_server_options *options,
				 struct ctxprof_error *err)
{
	const unsigned processors = parallel_processors();
	struct server_listener listener;

	TRY(server_access_init(&http->access, options, err));
	TRY(load_certificate(http, options, err));
	TRY(queue_start(&http->lanes[SERVER_LANE_QUERY], processors + 2,
			work_lane, NULL, err));
	TRY(queue_start(&http->lanes[SERVER_LANE_EXPORT], 2, work_lane, NULL,
			err));
	errno = pthread_create(&http->keeper, NULL, keep, http);
	if (errno)
		return fail_errno(err, "cannot start a thread");
	http->keeping = true;
	TRY(server_listen(&listener, options->listen ?: INGEST_DEFAULT_ADDRESS,
			  server_access_has_tokens(&http->access), err));
	TRY(start_library(http, listener.fd, err));
	cli_log("listening on %s://%s", http->key.data ? "https" : "http",
		listener.address);
	if (!listener.loopback && !http->key.data)
		cli_log("without --tls-cert, tokens and profiles cross the "
			"network in the clear");
	return CTXPROF_OK;
}

enum ctxprof_status
server_http_start(struct server_http **out, struct server *server,
		  const struct ingest_server_options *options,
		  struct ctxprof_error *err)
{
	const uint64_t timeout =
		options->request_timeout ?: DEFAULT_REQUEST_TIMEOUT;
	struct server_http *http = malloc(sizeof(*http));
	enum ctxprof_status status;

	if (!http)
		return fail_nomem(err);
	*http = (struct server_http){
		.server = server,
		.answers.limit = ANSWER_MEMORY,
		.peers.lock = PTHREAD_MUTEX_INITIALIZER,
		.peers.patience =
			timeout < IDLE_TIMEOUT ? timeout : IDLE_TIMEOUT,
		.max_connections = fit_descriptors(
			options->max_connections ?: DEFAULT_MAX_CONNECTIONS),
		.request_timeout = timeout,
	};
	status = start(http, options, err);
	if (status)
		server_http_stop(http);
	else
		*out = http;
	return status;
}

void server_http_stop(struct server_http *http)
{
	uint64_t deadline;

	if (!http)
		return;
	stop_request();
	while (http->parked)
		usleep(1000);
	deadline = clock_uptime() + FAREWELL_TIME;
	while (http->owed && clock_uptime() < deadline)
		usleep(1000);
	if (http->keeping)
		pthread_join(http->keeper, NULL);
	if (http->library)
		MHD_stop_daemon(http->library);
	for (size_t i = 0; i < ARRAY_LENGTH(http->lanes); i++)
		queue_stop(http->lanes[i]);
	buffer_release(&http->certificate);
	buffer_release(&http->key);
	free(http);
}
