#include "ingest/server/server.h"

#include "base/cli/stop.h"
#include "ingest/metrics.h"
#include "ingest/nats/consumer.h"
#include "ingest/server/http.h"

#include <stdlib.h>

/* A guard that was asked for must never be passed over in silence. */
static enum ctxprof_status check(const struct ingest_server_options *options,
				 bool listens, struct ctxprof_error *err)
{
	const struct ingest_remote *nats = &options->nats;

	if (!listens && (options->token_file || options->read_token_file ||
			 options->certificate_file || options->key_file))
		return fail(err, CTXPROF_USAGE,
			    "tokens and certificates are for HTTP; "
			    "give --listen too");
	if (!nats->url &&
	    (nats->token_file || nats->credentials_file || nats->ca_file ||
	     options->shards || options->take_shards))
		return fail(err, CTXPROF_USAGE,
			    "shards and NATS credentials need --nats");
	return CTXPROF_OK;
}

enum ctxprof_status server_start(struct server **out,
				 struct ingest_daemon *daemon,
				 const struct ingest_server_options *options,
				 struct ctxprof_error *err)
{
	const bool listens =
		options->listen || (!daemon->spool && !options->nats.url);
	struct server *server;
	enum ctxprof_status status;

	TRY(check(options, listens, err));
	server = calloc(1, sizeof(*server));
	if (!server)
		return fail_nomem(err);
	server->daemon = daemon;
	status = intake_start(&server->intake, daemon, options, err);
	if (!status && options->nats.url)
		status = nats_consumer_start(&server->consumer, daemon->db,
					     server->intake, options, err);
	if (!status && listens)
		status = server_http_start(&server->http, server, options, err);
	if (status)
		server_stop(server);
	else
		*out = server;
	return status;
}

void server_stop(struct server *server)
{
	if (!server)
		return;
	server_http_stop(server->http);
	nats_consumer_stop(server->consumer);
	intake_stop(server->intake);
	free(server);
}

bool server_ready(struct server *server, struct ctxprof_error *why)
{
	if (stop_requested())
		error_set(why, CTXPROF_BUSY, "the server is stopping");
	else if (server->consumer && !nats_consumer_ready(server->consumer))
		error_set(why, CTXPROF_BUSY,
			  "not consuming from NATS; see the log");
	else
		return intake_ready(server->intake, why);
	return false;
}

void server_metrics(struct server *server, FILE *out)
{
	metrics_of_daemon(server->daemon, out);
	intake_metrics(server->intake, out);
	if (server->consumer)
		metric(out, "nats_consuming",
		       "1 while connected and in charge of its shards.",
		       nats_consumer_ready(server->consumer));
}
