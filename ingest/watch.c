/* The verbs that keep running: watch, serve and push. */
#include "ingest/log.h"
#include "ingest/network/network.h"
#include "ingest/network/notify.h"
#include "ingest/stop.h"
#include "ingest/verbs.h"

#include <inttypes.h>

struct settings {
	struct ctxprof_spool_options spool;
	struct ctxprof_series series;
	struct ctxprof_retention retention;
	struct ctxprof_server_options server;
	struct ctxprof_push_options push;
	unsigned threads;
};

#define GROUP(options, field) { options, offsetof(struct settings, field) }

static const struct ctxprof_spool_options *
spool_options(const struct ctxprof_call *call)
{
	struct ctxprof_spool_options *options =
		&((struct settings *)call->settings)->spool;

	options->directories = call->operands;
	options->directory_count = call->operand_count;
	options->exclude = call->db;
	return options;
}

/* A daemon outlives bad inputs, but a single pass reports them. */
static enum ctxprof_status conclude(const struct ctxprof_daemon *daemon,
				    bool once, struct ctxprof_error *err)
{
	const _Atomic uint64_t *inputs = daemon->counters.inputs;

	ctxprof_log("done: %" PRIu64 " merged, %" PRIu64 " merged before, "
		    "%" PRIu64 " rejected",
		    inputs[CTXPROF_MERGED], inputs[CTXPROF_DUPLICATE],
		    inputs[CTXPROF_REJECTED]);
	if (once && ctxprof_spool_counters(daemon->spool)->failures)
		return ctxprof_fail_quietly(err, CTXPROF_IO);
	if (once && inputs[CTXPROF_REJECTED])
		return ctxprof_fail_quietly(err, CTXPROF_CORRUPT);
	return CTXPROF_OK;
}

static enum ctxprof_status run_daemon(const struct ctxprof_call *call,
				      struct ctxprof_error *err)
{
	const struct settings *settings = call->settings;
	struct ctxprof_daemon daemon = { .series = &settings->series,
					 .retention = settings->retention,
					 .threads = settings->threads };
	const struct ctxprof_network *network = NULL;
	struct ctxprof_server *server = NULL;
	enum ctxprof_status status;

	if (!call->operand_count ||
	    ctxprof_server_options_given(&settings->server))
		CTXPROF_TRY(ctxprof_network_load(&network, err));
	ctxprof_retention_complete(&daemon.retention);
	status = ctxprof_stop_init(err);
	if (!status && call->operand_count)
		status = ctxprof_spool_open(&daemon.spool, spool_options(call),
					    err);
	if (!status)
		status = ctxprof_db_open(&daemon.db, call->db,
					 CTXPROF_DB_CREATE, err);
	if (!status && network)
		status = network->server_start(&server, &daemon,
					       &settings->server, err);
	if (!status) {
		ctxprof_notify_ready();
		status = ctxprof_daemon_run(&daemon, settings->spool.once, err);
	}
	if (server)
		network->server_stop(server);
	if (!status)
		status = conclude(&daemon, settings->spool.once, err);
	ctxprof_spool_close(daemon.spool);
	ctxprof_db_close(daemon.db);
	return status;
}

static enum ctxprof_status run_agent(const struct ctxprof_call *call,
				     struct ctxprof_error *err)
{
	const struct settings *settings = call->settings;
	const struct ctxprof_network *network;

	CTXPROF_TRY(ctxprof_network_load(&network, err));
	return network->push(spool_options(call), &settings->series,
			     &settings->push, err);
}

const struct ctxprof_verb ctxprof_verb_watch = {
	.name = "watch",
	.operands = "DIR...",
	.min_operands = 1,
	.max_operands = CTXPROF_MANY,
	.summary =
		"merge *.ctxraw and *.profraw as they appear, and remove them",
	.details = "A bad file goes to DIR/rejected/, beside its reason.\n",
	.groups = { GROUP(ctxprof_spool_options, spool),
		    GROUP(ctxprof_series_options, series),
		    GROUP(ctxprof_retention_options, retention),
		    GROUP(ctxprof_thread_options, threads),
		    GROUP(ctxprof_http_options, server) },
	.settings_size = sizeof(struct settings),
	.run = run_daemon,
};

const struct ctxprof_verb ctxprof_verb_serve = {
	.name = "serve",
	.summary = "take profiles over HTTP or NATS, and answer queries",
	.groups = { GROUP(ctxprof_http_options, server),
		    GROUP(ctxprof_nats_options, server),
		    GROUP(ctxprof_series_options, series),
		    GROUP(ctxprof_retention_options, retention),
		    GROUP(ctxprof_thread_options, threads) },
	.settings_size = sizeof(struct settings),
	.run = run_daemon,
};

const struct ctxprof_verb ctxprof_verb_push = {
	.name = "push",
	.operands = "DIR...",
	.min_operands = 1,
	.max_operands = CTXPROF_MANY,
	.summary = "send profiles to a server as they appear, and remove them",
	.groups = { GROUP(ctxprof_agent_options, push),
		    GROUP(ctxprof_spool_options, spool),
		    GROUP(ctxprof_series_options, series) },
	.settings_size = sizeof(struct settings),
	.run = run_agent,
};
