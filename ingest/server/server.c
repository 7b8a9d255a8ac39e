#include "ingest/server/server.h"

#include "ingest/nats/consumer.h"
#include "ingest/server/http.h"
#include "ingest/server/metrics.h"
#include "ingest/stop.h"

#include <stdlib.h>

/* A guard that was asked for must never be passed over in silence. */
static enum ctxprof_status check(const struct ctxprof_server_options *options,
				 bool listens, struct ctxprof_error *err)
{
	const struct ctxprof_remote *nats = &options->nats;

	if (!listens && (options->token_file || options->read_token_file ||
			 options->certificate_file || options->key_file))
		return ctxprof_fail(err, CTXPROF_USAGE,
				    "tokens and certificates are for HTTP; "
				    "give --listen too");
	if (!nats->url &&
	    (nats->token_file || nats->credentials_file || nats->ca_file ||
	     options->shards || options->take_shards))
		return ctxprof_fail(err, CTXPROF_USAGE,
				    "shards and NATS credentials need --nats");
	return CTXPROF_OK;
}

enum ctxprof_status
ctxprof_server_start(struct ctxprof_server **out, struct ctxprof_daemon *daemon,
		     const struct ctxprof_server_options *options,
		     struct ctxprof_error *err)
{
	const bool listens =
		options->listen || (!daemon->spool && !options->nats.url);
	struct ctxprof_server *server;
	enum ctxprof_status status;

	CTXPROF_TRY(check(options, listens, err));
	server = calloc(1, sizeof(*server));
	if (!server)
		return ctxprof_fail_nomem(err);
	server->daemon = daemon;
	status = ctxprof_intake_start(&server->intake, daemon, options, err);
	if (!status && options->nats.url)
		status = ctxprof_consumer_start(&server->consumer, daemon->db,
						server->intake, options, err);
	if (!status && listens)
		status =
			ctxprof_http_start(&server->http, server, options, err);
	if (status)
		ctxprof_server_stop(server);
	else
		*out = server;
	return status;
}

void ctxprof_server_stop(struct ctxprof_server *server)
{
	if (!server)
		return;
	ctxprof_http_stop(server->http);
	ctxprof_consumer_stop(server->consumer);
	ctxprof_intake_stop(server->intake);
	free(server);
}

bool ctxprof_server_ready(struct ctxprof_server *server,
			  struct ctxprof_error *why)
{
	if (ctxprof_stop_requested())
		ctxprof_error_set(why, CTXPROF_BUSY, "the server is stopping");
	else if (server->consumer && !ctxprof_consumer_ready(server->consumer))
		ctxprof_error_set(why, CTXPROF_BUSY,
				  "not consuming from NATS; see the log");
	else
		return ctxprof_intake_ready(server->intake, why);
	return false;
}

void ctxprof_server_metrics(struct ctxprof_server *server, FILE *out)
{
	ctxprof_daemon_metrics(server->daemon, out);
	ctxprof_intake_metrics(server->intake, out);
	if (server->consumer)
		ctxprof_metric(out, "nats_consuming",
			       "1 while connected and in charge of its shards.",
			       ctxprof_consumer_ready(server->consumer));
}
