#include "ingest/push/forward.h"

#include "base/cli/log.h"
#include "base/cli/stop.h"
#include "base/clock.h"
#include "ingest/push/transport.h"
#include "store/db/notices.h"
#include "store/format/contextual.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#define DEFAULT_INTERVAL MINUTE

/* A message is sent before it would take more memory than this to decode. */
#define MESSAGE_MEMORY ((size_t)8 << 20)

/* Encoded units. */
struct forward_units {
	struct buffer bytes;
	size_t memory; /* that they take once decoded */
};

struct forwarder {
	struct ingest_daemon *daemon;
	const struct ingest_forward_options *options;
	struct push_transport *transport;
	struct db_progress progress;
	pthread_t thread;
	bool running;
};

struct forward_round {
	struct forwarder *forwarder;
	struct db_snapshot *snapshot;
	struct id link; /* of the last message that was taken */

	/* A group is units that go in one message. */
	struct forward_units message, group;

	/* Why the receiver refused some message; the others still go. */
	struct ctxprof_error refusal;
	bool gap; /* the receiver lacks the link that a message follows */
};

static ssize_t append(void *buffer, const char *data, size_t size)
{
	buffer_put(buffer, data, size);
	return (ssize_t)size;
}

static enum ctxprof_status encode(struct forward_units *units,
				  const struct profile *unit, bool more,
				  struct ctxprof_error *err)
{
	FILE *out = fopencookie(&units->bytes, "w",
				(cookie_io_functions_t){ .write = append });
	enum ctxprof_status status;

	if (!out)
		return fail_nomem(err);
	status = ctxraw_write(unit, more, out, err);
	if (fclose(out) || units->bytes.failed)
		return fail_nomem(err);
	units->memory += profile_memory(unit);
	return status;
}

static enum ctxprof_status end_message(struct forward_round *round,
				       struct id *link,
				       struct ctxprof_error *err)
{
	struct profile unit = { 0 };
	enum ctxprof_status status;
	struct id unique;

	/* Without a time, it has no bearing on which profiles are stale. */
	id_new(&unique);
	id_derive(link, &unique, sizeof(unique));
	status = db_link_make(&unit, db_snapshot_info(round->snapshot), link,
			      &round->link)
			 ? encode(&round->message, &unit, false, err)
			 : fail_nomem(err);
	profile_release(&unit);
	return status;
}

/* One id for a day of messages, so that retries leave one reject. */
static void name_upload(struct ingest_upload *header, const struct id *store)
{
	const uint64_t key[] = { load64(store->bytes), load64(store->bytes + 8),
				 clock_now() / DAY };
	char id[ID_TEXT];

	id_derive(&header->id, key, sizeof(key));
	(void)snprintf(header->name, sizeof(header->name),
		       "roll-up of store %s", id_format(id, store));
}

static enum ctxprof_status send_message(struct forward_round *round,
					struct ctxprof_error *err)
{
	struct forwarder *forwarder = round->forwarder;
	struct push_upload upload = { .outcome = OUTCOME_DEFERRED };
	struct id link;

	TRY(end_message(round, &link, err));
	name_upload(&upload.header, &db_snapshot_info(round->snapshot)->id);
	upload.body = round->message.bytes;
	(void)forwarder->transport->send(forwarder->transport, &upload, 1, err);
	round->message.bytes.size = round->message.memory = 0;
	if (upload.outcome == OUTCOME_DEFERRED && !upload.isolated) {
		if (upload.why.status)
			*err = upload.why;
		round->gap = err->status == CTXPROF_NOT_FOUND;
		return error_status(err);
	}
	/* A conflict is final, and the other windows have been taken. */
	if (upload.why.status == CTXPROF_CONFLICT) {
		cli_log("forwarding: %s", upload.why.message);
	} else if (upload.outcome >= OUTCOME_REJECTED) {
		round->refusal = upload.why;
		return CTXPROF_OK;
	}
	forwarder->daemon->forwarding.bytes += upload.body.size;
	round->link = link;
	return CTXPROF_OK;
}

/* Adds a unit to the group, without the source maps that the receiver has. */
static enum ctxprof_status encode_lean(struct forward_round *round,
				       const struct profile *unit,
				       struct ctxprof_error *err)
{
	struct push_transport *transport = round->forwarder->transport;
	struct profile lean = *unit; /* borrows all but the list of tables */
	enum ctxprof_status status;
	bool fine = true;

	memset(&lean.tables, 0, sizeof(lean.tables));
	array_each(table, &unit->tables)
		if (!(*table)->is_source_map ||
		    !transport->has_map(transport, (*table)->module))
			fine = fine && array_push(&lean.tables, *table);
	status = fine ? encode(&round->group, &lean, true, err)
		      : fail_nomem(err);
	free((void *)lean.tables.items);
	return status;
}

static enum ctxprof_status add_unit(void *context, const struct profile *unit,
				    enum db_rollup_next next,
				    struct ctxprof_error *err)
{
	struct forward_round *round = context;
	struct forward_units *message = &round->message, *group = &round->group;

	TRY(encode_lean(round, unit, err));
	if (next == DB_NEXT_SAME_WINDOW ||
	    (next == DB_NEXT_SAME_DAY && group->memory < MESSAGE_MEMORY))
		return CTXPROF_OK;
	if (message->memory && message->memory + group->memory > MESSAGE_MEMORY)
		TRY(send_message(round, err));
	buffer_put(&message->bytes, group->bytes.data, group->bytes.size);
	message->memory += group->memory;
	group->bytes.size = group->memory = 0;
	return CTXPROF_OK;
}

static enum ctxprof_status check_refusal(const struct forward_round *round,
					 struct ctxprof_error *err)
{
	if (round->refusal.status)
		*err = round->refusal;
	return round->refusal.status;
}

/* The first message is empty: it spares all work while the receiver is down. */
static enum ctxprof_status send_changes(struct forward_round *round,
					uint32_t serial,
					struct ctxprof_error *err)
{
	struct db_series_list series = { 0 };
	enum ctxprof_status status;

	TRY(send_message(round, err));
	TRY(check_refusal(round, err));
	status = db_snapshot_series(round->snapshot, NULL, &series, err)
			 ?: db_snapshot_roll_up(round->snapshot, &series,
						(struct db_period){ 0 }, serial,
						add_unit, round, err);
	free((void *)series.items);
	TRY(status);
	TRY(db_snapshot_notices(round->snapshot, serial, add_unit, round, err));
	if (round->message.memory)
		TRY(send_message(round, err));
	return check_refusal(round, err);
}

/* A store that is full goes on forwarding, and after a restart sends more. */
static void save_progress(const struct forwarder *forwarder)
{
	struct ctxprof_error err;

	if (db_progress_put(forwarder->daemon->db, forwarder->options->to.url,
			    &forwarder->progress, &err))
		cli_log("cannot record what has been forwarded: %s",
			err.message);
}

static enum ctxprof_status try_round(struct forwarder *forwarder, bool *gap,
				     struct ctxprof_error *err)
{
	struct db_progress *progress = &forwarder->progress;
	struct forward_round round = { .forwarder = forwarder,
				       .link = progress->link };
	const uint64_t began = clock_now();
	enum ctxprof_status status;

	save_progress(forwarder);
	TRY(db_snapshot_open(&round.snapshot, forwarder->daemon->db, err));
	status = send_changes(&round, progress->serial, err);
	if (!status)
		*progress = (struct db_progress){
			.link = round.link,
			.time = began,
			.serial = db_snapshot_info(round.snapshot)->serial,
		};
	*gap = round.gap;
	db_snapshot_close(round.snapshot);
	buffer_release(&round.message.bytes);
	buffer_release(&round.group.bytes);
	return status;
}

enum ctxprof_status forwarder_round(struct forwarder *forwarder,
				    struct ctxprof_error *err)
{
	const char *url = forwarder->options->to.url;
	bool gap = false;
	enum ctxprof_status status = try_round(forwarder, &gap, err);

	if (gap) {
		cli_log("%s lacks what it was sent; forwarding everything",
			url);
		forwarder->progress = (struct db_progress){
			.time = forwarder->progress.time
		};
		status = try_round(forwarder, &gap, err);
	}
	if (status) {
		forwarder->daemon->forwarding.failures++;
		return fail_in(err, "cannot forward to %s", url);
	}
	save_progress(forwarder);
	forwarder->daemon->forwarding.reached = forwarder->progress.time;
	return CTXPROF_OK;
}

static void *run(void *context)
{
	struct forwarder *forwarder = context;
	const uint64_t interval = forwarder->options->every ?: DEFAULT_INTERVAL;
	struct ctxprof_error err;

	do {
		if (forwarder_round(forwarder, &err) && !stop_requested())
			cli_log("%s", err.message);
	} while (!stop_wait(interval));
	return NULL;
}

enum ctxprof_status forwarder_start(struct forwarder *forwarder,
				    struct ctxprof_error *err)
{
	errno = pthread_create(&forwarder->thread, NULL, run, forwarder);
	if (errno)
		return fail_errno(err, "cannot start a thread");
	forwarder->running = true;
	return CTXPROF_OK;
}

enum ctxprof_status forwarder_new(struct forwarder **out,
				  struct ingest_daemon *daemon,
				  const struct ingest_forward_options *options,
				  struct ctxprof_error *err)
{
	const struct ingest_remote *to = &options->to;
	struct forwarder *forwarder;

	if (!to->url && (to->token_file || to->ca_file || options->every))
		return fail(err, CTXPROF_USAGE,
			    "the options for forwarding need --forward-to");
	if (!to->url)
		return CTXPROF_OK;
	if (!push_is_http(to->url))
		return fail(err, CTXPROF_USAGE,
			    "--forward-to: expected a URL that starts with "
			    "http:// or https://");
	*out = forwarder = calloc(1, sizeof(*forwarder));
	if (!forwarder)
		return fail_nomem(err);
	forwarder->daemon = daemon;
	forwarder->options = options;
	if (push_http_transport(&forwarder->transport, to, err))
		return fail_in(err, "--forward-to");
	TRY(db_progress_get(daemon->db, to->url, &forwarder->progress, err));
	forwarder->progress.time = forwarder->progress.time ?: clock_now();
	daemon->forwarding.reached = forwarder->progress.time;
	return CTXPROF_OK;
}

void forwarder_free(struct forwarder *forwarder)
{
	if (!forwarder)
		return;
	if (forwarder->running) {
		stop_request();
		pthread_join(forwarder->thread, NULL);
	}
	if (forwarder->transport)
		forwarder->transport->free(forwarder->transport);
	free(forwarder);
}
