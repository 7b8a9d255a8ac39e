#include "ingest/server/state.h"

#include "base/cli/stop.h"
#include "ingest/metrics.h"

bool server_ready(struct server_state *state, struct ctxprof_error *why)
{
	if (stop_requested())
		error_set(why, CTXPROF_BUSY, "the server is stopping");
	else if (state->consumer && !nats_consumer_ready(state->consumer))
		error_set(why, CTXPROF_BUSY,
			  "not consuming from NATS; see the log");
	else
		return intake_ready(state->intake, why);
	return false;
}

void server_metrics(struct server_state *state, FILE *out)
{
	metrics_of_daemon(state->daemon, out);
	intake_metrics(state->intake, out);
	if (state->consumer)
		metric(out, "nats_consuming",
		       "1 while connected and in charge of its shards.",
		       nats_consumer_ready(state->consumer));
	metric(out, "http_connections", "Open connections.",
	       state->peers.count);
	metric(out, "http_timeouts_total",
	       "Connections cut for being idle or slow.",
	       state->peers.timeouts);
	metric_head(out, "http_responses_total", "Responses, by status.");
	for (unsigned i = 0; i < ARRAY_LENGTH(state->responses); i++) {
		char code[8];

		if (!state->responses[i] && i != MHD_HTTP_OK)
			continue;
		(void)snprintf(code, sizeof(code), "%u", i);
		metric_sample(out, "http_responses_total", "code", code,
			      state->responses[i]);
	}
}
