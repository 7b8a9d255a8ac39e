#include "ingest/server/http.h"

#include "base/cli/log.h"
#include "base/cli/stop.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/parallel.h"
#include "ingest/server/address.h"
#include "ingest/server/queries.h"
#include "ingest/server/routes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define DEFAULT_MAX_CONNECTIONS 1024
#define IDLE_TIMEOUT (30 * SECOND)
#define LAST_ANSWERS_TIME (SECOND / 2)
#define SWEEP_INTERVAL (SECOND / 4)
#define ANSWER_MEMORY (UINT64_C(128) << 20)
#define ANSWER_DISK (UINT64_C(4) << 30)
#define CONNECTION_MEMORY ((size_t)32 << 10)
#define MAX_DRAINED_BODY (UINT64_C(16) << 20)
#define SPARE_DESCRIPTORS 128

struct server_http {
	struct server_state *state;
	struct buffer certificate, key;
	struct server_queries queries;
	uint64_t request_timeout;

	pthread_t sweeper;
	bool sweeping;
	_Atomic unsigned unanswered; /* of the requests that were handed over */

	unsigned loop_count;
	struct server_loop loops[];
};

/* Anybody may send the other requests, so they get no more time than silence.
 */
static void allow_time(const struct server_http *http,
		       const struct server_exchange *exchange)
{
	if (exchange->route && exchange->route->right != SERVER_MAY_VISIT)
		server_peer_allow(exchange->connection, http->request_timeout);
}

static enum MHD_Result send_response(struct server_http *http,
				     struct server_exchange *exchange)
{
	/* When connections run short, idle ones must not keep others out. */
	if (server_peers_near_limit(&http->state->peers))
		server_respond_header(exchange, "Connection", "close");
	if (!exchange->response)
		return MHD_NO;
	http->state->responses[exchange->status]++;
	allow_time(http, exchange);
	exchange->loop->responding += !exchange->responding;
	exchange->responding = true;
	return MHD_queue_response(exchange->connection, exchange->status,
				  exchange->response);
}

static enum MHD_Result hand_over(struct server_http *http,
				 struct server_exchange *exchange)
{
	/* Count first: a stop then either sees this one or is seen by it. */
	http->state->handed_over++;
	if (stop_requested()) {
		http->state->handed_over--;
		server_respond_problem(exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
				       "busy", "the server is stopping");
		return send_response(http, exchange);
	}
	http->unanswered++;
	exchange->was_handed_over = true;
	exchange->peer = server_peer_hold(exchange->connection);
	if (exchange->route->lane == SERVER_LANE_INTAKE) {
		server_peer_allow(exchange->connection, UINT64_MAX);
		exchange->submission.cancelled =
			server_peer_abandoned(exchange->peer);

		/* After a refusal, the library would go on to read the body. */
		if (exchange->submission.refusal.status)
			server_exchange_suspend(exchange);
		else
			server_exchange_linger(exchange);
		intake_submit(http->state->intake, &exchange->submission);
	} else {
		server_exchange_suspend(exchange);
		server_queries_submit(&http->queries, exchange);
	}
	return MHD_YES;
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
				  size_t *size, void **request)
{
	struct server_exchange *exchange = *request;
	struct server_loop *loop = context;
	struct server_http *http = loop->context;

	(void)version;
	if (exchange && server_exchange_waits(exchange))
		return MHD_YES;
	loop->advanced = true;
	if (!exchange) {
		*request = exchange = calloc(1, sizeof(*exchange));
		if (!exchange)
			return MHD_NO;
		exchange->state = http->state;
		exchange->loop = loop;
		exchange->connection = connection;
		server_route_find(exchange, method, path);
		allow_time(http, exchange);
		if (exchange->route &&
		    exchange->route->lane >= SERVER_LANE_INTAKE)
			exchange->route->run(exchange);
		if (!answer_early(exchange))
			return MHD_YES;
	} else if (*size) {
		if (exchange->submission.done &&
		    intake_append(http->state->intake, &exchange->submission,
				  piece, *size))
			allow_time(http, exchange);
		*size = 0;
		return MHD_YES;
	}
	if (*exchange->receipt)
		server_respond_constant(exchange, "application/json",
					exchange->receipt);
	if (exchange->route && !exchange->status)
		return hand_over(http, exchange);
	return send_response(http, exchange);
}

static void on_completion(void *context, struct MHD_Connection *connection,
			  void **request, enum MHD_RequestTerminationCode code)
{
	struct server_exchange *exchange = *request;
	struct server_http *http = context;

	(void)code;
	server_peer_await(connection);
	if (!exchange)
		return;
	http->unanswered -= exchange->was_handed_over;
	server_exchange_end(exchange);
	*request = NULL;
}

/* At its limit on connections, the library listens again only in its next pass.
 */
static void on_connection(void *context, struct MHD_Connection *connection,
			  void **peer, enum MHD_ConnectionNotificationCode code)
{
	struct server_loop *loop = context;
	const struct server_http *http = loop->context;

	loop->unfinished |= code == MHD_CONNECTION_NOTIFY_CLOSED;
	server_peers_notify(&http->state->peers, connection, peer, code);
}

static void *sweep(void *argument)
{
	struct server_http *http = argument;

	while (!stop_wait(SWEEP_INTERVAL)) {
		server_peers_sweep(&http->state->peers);
		server_access_refresh(&http->state->access);
	}
	return NULL;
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

/* The loops share the connections, and each has a descriptor of the socket. */
static enum ctxprof_status start_loop(struct server_http *http, unsigned index,
				      int listener, struct ctxprof_error *err)
{
	struct server_loop *loop = &http->loops[index];
	const bool tls = http->key.data;
	const uint64_t connections =
		(http->state->peers.most + index) / http->loop_count;
	const int fd = fcntl(listener, F_DUPFD_CLOEXEC, 0);
	struct MHD_OptionItem items[] = {
		{ MHD_OPTION_LISTEN_SOCKET, fd, NULL },
		{ MHD_OPTION_CONNECTION_LIMIT, (intptr_t)connections, NULL },
		{ MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL },
		{ MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT / SECOND, NULL },
		{ MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1, NULL },
		{ MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completion, http },
		{ MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, loop },
		{ tls ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0,
		  http->key.data },
		{ MHD_OPTION_HTTPS_MEM_CERT, 0, http->certificate.data },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0,
		  (void *)"NORMAL:-VERS-TLS1.0:-VERS-TLS1.1" },
		{ MHD_OPTION_END, 0, NULL },
	};

	if (fd < 0)
		return fail_errno(err, "cannot start the HTTP server");
	loop->context = http;
	loop->library =
		MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME |
					 (tls ? MHD_USE_TLS : 0),
				 0, NULL, NULL, on_request, loop,
				 MHD_OPTION_ARRAY, items, MHD_OPTION_END);
	if (loop->library)
		return server_loop_start(loop, err);
	return fail(err, CTXPROF_IO, "cannot start the HTTP server%s",
		    tls ? "; are --tls-cert and --tls-key a matching "
			  "pair in PEM, with no passphrase?"
			: "");
}

static enum ctxprof_status start(struct server_http *http,
				 const struct ingest_server_options *options,
				 struct ctxprof_error *err)
{
	enum ctxprof_status status = CTXPROF_OK;
	struct server_listener listener;

	TRY(server_access_init(&http->state->access, options, err));
	TRY(load_certificate(http, options, err));
	TRY(server_queries_start(&http->queries, err));
	errno = pthread_create(&http->sweeper, NULL, sweep, http);
	if (errno)
		return fail_errno(err, "cannot start a thread");
	http->sweeping = true;
	TRY(server_listen(&listener, options->listen ?: INGEST_DEFAULT_ADDRESS,
			  server_access_has_tokens(&http->state->access), err));
	for (unsigned i = 0; !status && i < http->loop_count; i++)
		status = start_loop(http, i, listener.fd, err);
	close(listener.fd);
	TRY(status);
	cli_log("listening on %s://%s", http->key.data ? "https" : "http",
		listener.address);
	if (!listener.loopback && !http->key.data)
		cli_log("without --tls-cert, tokens and profiles cross the "
			"network in the clear");
	return CTXPROF_OK;
}

enum ctxprof_status
server_http_start(struct server_http **out, struct server_state *state,
		  const struct ingest_server_options *options,
		  struct ctxprof_error *err)
{
	const uint64_t timeout =
		options->request_timeout ?: INGEST_DEFAULT_REQUEST_TIMEOUT;
	const uint64_t connections = fit_descriptors(
		options->max_connections ?: DEFAULT_MAX_CONNECTIONS);
	const unsigned loops =
		(unsigned)MAX(MIN(parallel_processors() / 2, connections), 1);
	struct server_http *http =
		calloc(1, sizeof(*http) + loops * sizeof(*http->loops));
	enum ctxprof_status status;

	if (!http)
		return fail_nomem(err);
	http->state = state;
	http->request_timeout = timeout;
	http->loop_count = loops;
	state->answers.memory.limit = ANSWER_MEMORY;
	state->answers.disk.limit = ANSWER_DISK;
	state->peers = (struct server_peers){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.patience = timeout < IDLE_TIMEOUT ? timeout : IDLE_TIMEOUT,
		.most = connections,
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
	server_peers_sweep(&http->state->peers);
	while (http->state->handed_over)
		usleep(1000);
	deadline = clock_uptime() + LAST_ANSWERS_TIME;
	while (http->unanswered && clock_uptime() < deadline)
		usleep(1000);
	if (http->sweeping)
		pthread_join(http->sweeper, NULL);
	for (unsigned i = 0; i < http->loop_count; i++)
		server_loop_stop(&http->loops[i]);
	server_queries_stop(&http->queries);
	buffer_release(&http->certificate);
	buffer_release(&http->key);
	free(http);
}
