/* The verbs that keep running: watch, serve and push. */
#include "base/cli/log.h"
#include "base/cli/notify.h"
#include "base/cli/stop.h"
#include "ingest/push/forward.h"
#include "ingest/push/push.h"
#include "ingest/server/server.h"
#include "ingest/verbs/verbs.h"
#include "query/series_options.h"

#include <inttypes.h>

struct watch_settings {
	struct spool_options spool;
	struct series series;
	struct db_retention retention;
	struct ingest_server_options server;
	struct ingest_push_options push;
	struct ingest_forward_options forward;
	unsigned threads;
};

#define GROUP(options, field) \
	{ options, offsetof(struct watch_settings, field) }

static const struct spool_options *spool_options(const struct cli_call *call)
{
	struct spool_options *options =
		&((struct watch_settings *)call->settings)->spool;

	options->directories = call->operands;
	options->directory_count = call->operand_count;
	options->exclude = call->db;
	return options;
}

/* A daemon outlives bad inputs, but a single pass reports them. */
static enum ctxprof_status conclude(const struct ingest_daemon *daemon,
				    bool once, struct ctxprof_error *err)
{
	const _Atomic uint64_t *inputs = daemon->counters.inputs;

	cli_log("done: %" PRIu64 " merged, %" PRIu64 " merged before, "
		"%" PRIu64 " rejected",
		inputs[OUTCOME_MERGED], inputs[OUTCOME_DUPLICATE],
		inputs[OUTCOME_REJECTED]);
	if (once && spool_counters(daemon->spool)->failures)
		return cli_fail_quietly(err, CTXPROF_IO);
	if (once && inputs[OUTCOME_REJECTED])
		return cli_fail_quietly(err, CTXPROF_CORRUPT);
	return CTXPROF_OK;
}

static enum ctxprof_status run_daemon(const struct cli_call *call,
				      struct ctxprof_error *err)
{
	const struct watch_settings *settings = call->settings;
	struct ingest_daemon daemon = { .series = &settings->series,
					.retention = settings->retention,
					.archives = settings->spool.archive,
					.threads = settings->threads };
	const bool listens = !call->operand_count ||
			     ingest_server_options_given(&settings->server);
	struct forwarder *forwarder = NULL;
	struct server *server = NULL;
	enum ctxprof_status status;

	ingest_retention_complete(&daemon.retention);
	status = stop_init(err);
	if (!status && call->operand_count)
		status = spool_open(&daemon.spool, spool_options(call), err);
	if (!status)
		status = db_open(&daemon.db, call->db, DB_CREATE, err);
	if (!status)
		status = forwarder_new(&forwarder, &daemon, &settings->forward,
				       err);
	if (!status && listens)
		status = server_start(&server, &daemon, &settings->server, err);
	if (!status && forwarder && !settings->spool.once)
		status = forwarder_start(forwarder, err);
	if (!status) {
		notify_ready();
		status = ingest_daemon_run(&daemon, settings->spool.once, err);
	}
	if (!status && forwarder && settings->spool.once)
		status = forwarder_round(forwarder, err);
	forwarder_free(forwarder);
	if (server)
		server_stop(server);
	if (!status)
		status = conclude(&daemon, settings->spool.once, err);
	spool_close(daemon.spool);
	db_close(daemon.db);
	return status;
}

static enum ctxprof_status run_agent(const struct cli_call *call,
				     struct ctxprof_error *err)
{
	const struct watch_settings *settings = call->settings;

	return push_run(spool_options(call), &settings->series, &settings->push,
			err);
}

const struct cli_verb ingest_verb_watch = {
	.name = "watch",
	.operands = "DIR...",
	.min_operands = 1,
	.max_operands = CLI_MANY,
	.summary =
		"merge *.ctxraw and *.profraw as they appear, and remove them",
	.details = "A bad file goes to DIR/rejected/, beside its reason.\n",
	.groups = { GROUP(ingest_spool_options, spool),
		    GROUP(query_series_options, series),
		    GROUP(ingest_retention_options, retention),
		    GROUP(ingest_thread_options, threads),
		    GROUP(ingest_http_options, server),
		    GROUP(ingest_forwarding_options, forward) },
	.settings_size = sizeof(struct watch_settings),
	.daemon = true,
	.run = run_daemon,
};

const struct cli_verb ingest_verb_serve = {
	.name = "serve",
	.summary = "take profiles over HTTP or NATS, and answer queries",
	.groups = { GROUP(ingest_http_options, server),
		    GROUP(ingest_nats_options, server),
		    GROUP(ingest_forwarding_options, forward),
		    GROUP(query_series_options, series),
		    GROUP(ingest_retention_options, retention),
		    GROUP(ingest_thread_options, threads) },
	.settings_size = sizeof(struct watch_settings),
	.daemon = true,
	.run = run_daemon,
};

const struct cli_verb ingest_verb_push = {
	.name = "push",
	.operands = "DIR...",
	.min_operands = 1,
	.max_operands = CLI_MANY,
	.summary = "send profiles to a server as they appear, and remove them",
	.groups = { GROUP(ingest_agent_options, push),
		    GROUP(ingest_spool_options, spool),
		    GROUP(query_series_options, series) },
	.settings_size = sizeof(struct watch_settings),
	.daemon = true,
	.run = run_agent,
};
