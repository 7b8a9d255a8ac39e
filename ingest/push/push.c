#include "ingest/push/push.h"

#include "base/cli/log.h"
#include "base/cli/notify.h"
#include "base/cli/program.h"
#include "base/cli/stop.h"
#include "base/clock.h"
#include "ingest/push/maps.h"
#include "runtime/raw/spool.h"
#include "store/format/format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>
#include <zstd.h>

#define FIRST_BACKOFF (200 * MILLISECOND)
#define MAX_BACKOFF (30 * SECOND)
#define ONCE_RETRY_FOR (30 * SECOND)
#define MAX_LOADED ((size_t)32 << 20) /* before the last file of a round */

struct agent {
	const struct ingest_push_options *options;
	const struct series *series;
	struct spool *spool;
	struct push_transport *transport;
	struct push_maps maps;
	ZSTD_CCtx *zstd;

	uint64_t retry_for;
	uint64_t backoff;	 /* 0 unless there is an outage */
	uint64_t failing_since;	 /* 0 unless the last round got nowhere */
	uint64_t next_complaint; /* about files that are kept */
	uint64_t rejected;

	/* One round. */
	size_t count;
	struct spool_claim *claims[PUSH_MAX_UPLOADS];
	struct push_upload uploads[PUSH_MAX_UPLOADS];
};

static bool is_compressed(const struct buffer *file)
{
	const enum raw_form form = raw_peek(file->data, file->size, NULL);

	return form == RAW_FORM_PROFILE || form == RAW_FORM_POOL ||
	       format_is_zstd(buffer_bytes(file));
}

/* Where that fails the file travels as it is. */
static void compress(ZSTD_CCtx *zstd, struct buffer *file)
{
	struct buffer packed = { 0 };

	if (is_compressed(file) || !buffer_extend(&packed, file->size))
		return;
	packed.size = ZSTD_compress2(zstd, packed.data, packed.size, file->data,
				     file->size);
	if (ZSTD_isError(packed.size)) {
		buffer_release(&packed);
		return;
	}
	buffer_release(file);
	*file = packed;
}

static void reject(struct agent *agent, struct spool_claim *claim,
		   const struct ctxprof_error *why)
{
	cli_log("rejected %s: %s", claim->path, why->message);
	spool_finish(agent->spool, claim, why);
	agent->rejected++;
}

/* Add a file to the round, and return the size that it takes. */
static size_t pack(struct agent *agent, struct spool_claim *claim)
{
	struct push_upload *upload = &agent->uploads[agent->count];
	struct ctxprof_error err;

	*upload = (struct push_upload){
		.header = { .id = claim->id,
			    .series = *agent->series,
			    .time = claim->time,
			    .force = agent->options->force },
		.outcome = OUTCOME_DEFERRED,
	};
	ingest_upload_set_name(&upload->header, claim->path);
	if (spool_load(agent->spool, claim, &upload->body, &upload->rollup,
		       &err)) {
		if (status_rejects(err.status))
			reject(agent, claim, &err);
		buffer_release(&upload->body);
		return 0;
	}
	if (upload->rollup.size) {
		buffer_release(&upload->body);
	} else {
		push_maps_trim(&agent->maps, upload, agent->count);
		compress(agent->zstd, &upload->body);
	}
	agent->claims[agent->count++] = claim;
	return push_upload_size(upload);
}

/* The uploads of a round that were deferred. */
struct leftovers {
	size_t count, isolated;
	uint64_t retry_after;
};

/* Send the round. If files are left over, `err` says why. */
static struct leftovers deliver(struct agent *agent, struct ctxprof_error *err)
{
	struct leftovers left = { 0 };
	size_t committed = 0;

	(void)agent->transport->send(agent->transport, agent->uploads,
				     agent->count, err);
	push_maps_note(&agent->maps, agent->uploads);
	for (size_t i = 0; i < agent->count; i++) {
		struct push_upload *upload = &agent->uploads[i];

		buffer_release(&upload->body);
		open_file_close(&upload->rollup);
		if (upload->outcome == OUTCOME_REJECTED) {
			reject(agent, agent->claims[i], &upload->why);
		} else if (upload->outcome == OUTCOME_DEFERRED) {
			if (upload->why.status)
				*err = upload->why;
			left.count++;
			left.isolated += upload->isolated;
			left.retry_after =
				MAX(left.retry_after, upload->retry_after);
		} else {
			spool_finish(agent->spool, agent->claims[i], NULL);
			committed++;
		}
	}
	if (committed)
		cli_log("pushed %zu profile%s", committed,
			cli_plural(committed));
	return left;
}

/* The wait is random, so that a fleet does not come back all at once. */
static uint64_t back_off(struct agent *agent)
{
	agent->backoff = MIN(2 * agent->backoff ?: FIRST_BACKOFF, MAX_BACKOFF);
	return agent->backoff - agent->backoff / 1024 * (id_random() % 768);
}

/* Wait as long as a round's result calls for, or give up. */
static enum ctxprof_status pause_after(struct agent *agent,
				       struct leftovers left,
				       struct ctxprof_error *err)
{
	const bool stuck = left.count == agent->count;
	const uint64_t now = clock_uptime();
	uint64_t wait = 0, patience = agent->retry_for;

	agent->failing_since = stuck ? agent->failing_since ?: now : 0;
	if (stuck)
		patience -= MIN(patience, now - agent->failing_since);
	if (patience <= left.retry_after) {
		err->status = CTXPROF_BUSY;
		return fail_in(err, "gave up; the files are kept");
	}
	if (stuck && left.isolated < left.count)
		wait = back_off(agent);
	else
		agent->backoff = 0;
	wait = MIN(left.retry_after + wait, patience);
	if (wait) {
		cli_log("%s; trying again in %.1f s", err->message,
			(double)wait / SECOND);
		stop_wait(wait);
	} else if (left.count && now >= agent->next_complaint) {
		cli_log("%s; keeping %zu profile%s and trying again later",
			err->message, left.count, cli_plural(left.count));
		agent->next_complaint = now + MAX_BACKOFF;
	}
	return CTXPROF_OK;
}

/*
 * During an outage a round is one file, and a different one each time, so that
 * a file which the server cannot take does not hold up the others.
 */
static enum ctxprof_status push_batch(struct agent *agent,
				      const struct spool_batch *batch,
				      struct ctxprof_error *err)
{
	for (size_t next = 0; next < batch->count;) {
		const size_t most = agent->backoff ? 1 : PUSH_MAX_UPLOADS;
		struct leftovers left;
		size_t loaded = 0;

		agent->count = 0;
		while (next < batch->count && agent->count < most &&
		       loaded < MAX_LOADED)
			loaded += pack(agent, batch->claims[next++]);
		if (!agent->count)
			continue;
		left = deliver(agent, err);
		if (stop_requested())
			break;
		TRY(pause_after(agent, left, err));
	}
	return CTXPROF_OK;
}

static bool has_scheme(const char *url, const char *scheme)
{
	return !strncasecmp(url, scheme, strlen(scheme));
}

static enum ctxprof_status open_transport(struct agent *agent,
					  struct ctxprof_error *err)
{
	const struct ingest_remote *to = &agent->options->to;

	if (!to->url)
		return fail(err, CTXPROF_USAGE, "push needs --to URL");
	if (push_is_http(to->url))
		return push_http_transport(&agent->transport, to, err);
	if (has_scheme(to->url, "nats://") || has_scheme(to->url, "tls://"))
		return push_nats_transport(&agent->transport, to, err);
	return fail(err, CTXPROF_USAGE,
		    "--to: expected a URL that starts with http://, "
		    "https://, nats:// or tls://");
}

static enum ctxprof_status run(struct agent *agent, struct spool_options spool,
			       struct ctxprof_error *err)
{
	struct spool_batch batch = { 0 };
	uint64_t failures;

	agent->retry_for =
		agent->options->retry_for
			?: (spool.once ? ONCE_RETRY_FOR : UINT64_MAX);
	agent->zstd = ZSTD_createCCtx();
	if (!agent->zstd || ZSTD_isError(ZSTD_CCtx_setParameter(
				    agent->zstd, ZSTD_c_checksumFlag, 1)))
		return fail_nomem(err);
	spool.batch_size = PUSH_MAX_UPLOADS;
	spool.remote = true;
	TRY(stop_init(err));
	TRY(open_transport(agent, err));
	agent->maps.transport = agent->transport;
	TRY(spool_open(&agent->spool, &spool, err));
	notify_ready();
	while (!batch.last) {
		TRY(spool_next(agent->spool, &batch, 0, err));
		TRY(push_batch(agent, &batch, err));
	}
	failures = spool_counters(agent->spool)->failures;
	if (spool.once && (failures || agent->rejected))
		return cli_fail_quietly(err, failures ? CTXPROF_IO
						      : CTXPROF_CORRUPT);
	return CTXPROF_OK;
}

enum ctxprof_status push_run(const struct spool_options *spool,
			     const struct series *series,
			     const struct ingest_push_options *options,
			     struct ctxprof_error *err)
{
	struct agent *agent = calloc(1, sizeof(*agent));
	enum ctxprof_status status;

	if (!agent)
		return fail_nomem(err);
	agent->options = options;
	agent->series = series;
	status = run(agent, *spool, err);
	spool_close(agent->spool);
	if (agent->transport)
		agent->transport->free(agent->transport);
	push_maps_release(&agent->maps);
	ZSTD_freeCCtx(agent->zstd);
	free(agent);
	return status;
}
