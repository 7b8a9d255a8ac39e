#include "ingest/server/server.h"

#include "ingest/server/http.h"

#include <stdlib.h>

struct server {
	struct server_state state;
	struct server_http *http; /* NULL without HTTP */
};

/* Refuses options that would have no effect, such as a token without HTTP. */
static enum ctxprof_status check(const struct ingest_server_options *options,
				 bool listens, struct ctxprof_error *err)
{
	const struct ingest_remote *nats = &options->nats;

	if (!listens && (options->token_file || options->read_token_file ||
			 options->certificate_file || options->key_file))
		return fail(err, CTXPROF_USAGE,
			    "tokens and certificates are for HTTP; "
			    "give --listen too");
	if (!listens && options->source_dirs.count)
		return fail(err, CTXPROF_USAGE,
			    "--source-dir is for HTTP; give --listen too");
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
	server->state.daemon = daemon;
	server->state.source_dirs = options->source_dirs;
	status = intake_start(&server->state.intake, daemon, options, err);
	if (!status && options->nats.url)
		status =
			nats_consumer_start(&server->state.consumer, daemon->db,
					    server->state.intake, options, err);
	if (!status && listens)
		status = server_http_start(&server->http, &server->state,
					   options, err);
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
	nats_consumer_stop(server->state.consumer);
	intake_stop(server->state.intake);
	free(server);
}
