#include "ingest/push/forward.h"

#include "base/cli/log.h"
#include "base/cli/stop.h"
#include "base/clock.h"
#include "base/key_map.h"
#include "base/xxh.h"
#include "ingest/push/outbox.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#define DEFAULT_INTERVAL MINUTE

/* While a round goes on, so that a process that is killed repeats little. */
#define SAVE_INTERVAL SECOND

/* A debt that is refused again is followed by a pause so many times as long. */
#define RETRY_PAUSE 20

struct forwarder {
	struct ingest_daemon *daemon;
	const struct ingest_forward_options *options;
	struct push_transport *transport;
	struct db_progress progress;
	db_debts debts; /* the next to be offered first */
	uint64_t save_at, retry_at;
	pthread_t thread;
	bool running;
};

/* A round, or as much of it as one snapshot and connection get through. */
struct forward_round {
	struct forwarder *forwarder;
	struct db_snapshot *snapshot;
	struct db_series_list series;
	struct forward_outbox outbox;
	struct key_map owed; /* has the key of each debt */

	struct db_position position; /* of the notice being visited */
	struct db_position resumed;  /* up to here it has been before */
	const struct db_debt *retry; /* if set, it sends nothing else */
	bool advanced; /* some of the changes were taken, but not all */
};

/* A store that is full goes on forwarding, and after a restart sends more. */
static void save_progress(struct forwarder *forwarder)
{
	struct ctxprof_error err;

	if (db_progress_put(forwarder->daemon->db, forwarder->options->to.url,
			    &forwarder->progress, &forwarder->debts, &err))
		cli_log("cannot record what has been forwarded: %s",
			err.message);
	forwarder->save_at = clock_uptime() + SAVE_INTERVAL;
}

/* The time by which all changes had been made that the receiver has. */
static uint64_t time_reached(const struct forwarder *forwarder)
{
	uint64_t time = forwarder->progress.time;

	array_each(debt, &forwarder->debts)
		time = MIN(time, debt->time);
	return time;
}

static void update_metrics(const struct forwarder *forwarder)
{
	forwarder->daemon->forwarding.owed = forwarder->debts.count;
	forwarder->daemon->forwarding.reached = time_reached(forwarder);
}

static bool is_notice(const struct db_position *position)
{
	return position->notice.bytes[0];
}

/* It is stored, so it takes none of the bytes behind the texts. */
static struct db_position position_of(const struct forward_round *round,
				      const struct series *series,
				      struct window window)
{
	struct db_position position = { .window = window };
	struct series *ours = &position.series;

	memcpy(ours->service, series->service, strlen(series->service));
	memcpy(ours->build, series->build, strlen(series->build));
	memcpy(ours->labels, series->labels, strlen(series->labels));
	ours->kind = series->kind;
	if (!db_is_origin(round->outbox.sender, &series->origin))
		ours->origin = series->origin;
	memset(&ours->origin, 0, DB_ORIGIN_STORE);
	return position;
}

/* In the order of a round. Hours that are rolled into a day count as changed.
 */
static int compare_positions(const struct db_position *a,
			     const struct db_position *b)
{
	return memcmp(&a->notice, &b->notice, sizeof(a->notice))
		       ?: series_compare(&a->series, &b->series)
				  ?: COMPARE(a->window.start, b->window.start);
}

static uint64_t source_of(const struct db_position *position)
{
	return is_notice(position) ? XXH3_64bits(&position->notice,
						 sizeof(position->notice))
				   : series_hash(&position->series);
}

static uint64_t debt_key(uint64_t source, struct window window)
{
	return hash_mix(source, window.start);
}

/* What is owed goes only when it is its turn to be offered again. */
static bool is_due(const struct forward_round *round,
		   const struct db_position *position)
{
	const uint64_t source = source_of(position);
	const uint64_t key = debt_key(source, position->window);
	const struct db_debt *retry = round->retry;

	if (retry ? source != retry->source
		  : compare_positions(position, &round->resumed) <= 0)
		return false;
	return key_map_get(&round->owed, key) == NO_INDEX ||
	       (retry && key == debt_key(retry->source, retry->window));
}

static bool wants_notice(void *context, const struct db_notice_key *key)
{
	struct forward_round *round = context;

	round->position.notice = *key;
	return is_due(round, &round->position);
}

/* A source map goes only in a notice, and only if the receiver lacks it. */
static enum ctxprof_status add_unit(void *context, const struct profile *unit,
				    enum db_rollup_next next,
				    struct ctxprof_error *err)
{
	struct forward_round *round = context;
	struct push_transport *transport = round->outbox.transport;
	const bool notice = unit->notice.size;
	const struct db_position position =
		notice ? round->position
		       : position_of(round, &unit->series, unit->window);
	struct profile lean = *unit; /* borrows all but the list of tables */
	enum ctxprof_status status;
	bool fine = true;

	if (!is_due(round, &position))
		return CTXPROF_OK;
	memset(&lean.tables, 0, sizeof(lean.tables));
	array_each(table, &unit->tables)
		if (!(*table)->is_source_map ||
		    (notice &&
		     !transport->has_map(transport, (*table)->module)))
			fine = fine && array_push(&lean.tables, *table);
	status = fine ? forward_outbox_add(&round->outbox, &lean, next,
					   &position, err)
		      : fail_nomem(err);
	free((void *)lean.tables.items);
	return status;
}

static enum ctxprof_status owe(struct forward_round *round,
			       const struct db_position *position,
			       const struct ctxprof_error *refusal,
			       struct ctxprof_error *err)
{
	struct forwarder *forwarder = round->forwarder;
	struct ctxprof_error why = *refusal;
	const struct db_debt debt = {
		source_of(position),
		position->window,
		round->retry ? round->retry->time : forwarder->progress.time,
	};
	char time[TIME_TEXT];

	if (!key_map_put(&round->owed, debt_key(debt.source, debt.window), 0) ||
	    !array_push(&forwarder->debts, debt))
		return fail_nomem(err);
	if (is_notice(position))
		error_prefix(&why, "a reject, table or list of names");
	else
		error_prefix(&why, "the window of service '%s' at %s",
			     position->series.service,
			     format_time(time, debt.window.start));
	cli_log("%s has not taken %s; it will be offered again",
		forwarder->options->to.url, why.message);
	return CTXPROF_OK;
}

static enum ctxprof_status settle(void *context,
				  const struct db_position *position,
				  const struct ctxprof_error *refusal,
				  struct ctxprof_error *err)
{
	struct forward_round *round = context;
	struct forwarder *forwarder = round->forwarder;

	if (refusal)
		TRY(owe(round, position, refusal, err));
	if (!round->retry) {
		forwarder->progress.settled = *position;
		round->advanced |= !refusal;
	}
	if (clock_uptime() >= forwarder->save_at)
		save_progress(forwarder);
	return CTXPROF_OK;
}

/* Of the series that may have windows that are due. */
static enum ctxprof_status send_windows(struct forward_round *round,
					struct db_period period,
					uint32_t serial,
					struct ctxprof_error *err)
{
	const struct window after_all = { .start = UINT64_MAX };
	struct db_series_list due = {
		(const struct db_stored_series **)calloc(
			round->series.count + 1, sizeof(*due.items)),
		0,
	};
	enum ctxprof_status status;

	if (!due.items)
		return fail_nomem(err);
	for (size_t i = 0; i < round->series.count; i++) {
		const struct db_stored_series *stored = round->series.items[i];
		const struct db_position end =
			position_of(round, &stored->series, after_all);

		if (is_due(round, &end))
			due.items[due.count++] = stored;
	}
	status = db_snapshot_roll_up(round->snapshot, &due, period, serial,
				     add_unit, round, err);
	free((void *)due.items);
	return status;
}

/*
 * What has changed before the place that a round had reached, and since it
 * began, is left to the next. So a round ends, however often it is resumed.
 */
static enum ctxprof_status send_changes(struct forward_round *round,
					uint64_t began,
					struct ctxprof_error *err)
{
	struct db_progress *progress = &round->forwarder->progress;

	round->resumed = progress->settled;
	if (!is_notice(&round->resumed) && !round->resumed.window.length) {
		progress->round_serial = round->outbox.sender->serial;
		progress->round_time = began;
	}
	TRY(send_windows(round, (struct db_period){ 0 }, progress->serial,
			 err));
	TRY(db_snapshot_notices(round->snapshot, progress->serial, wants_notice,
				add_unit, round, err));
	TRY(forward_outbox_flush(&round->outbox, err));
	*progress = (struct db_progress){ .link = progress->link,
					  .time = progress->round_time,
					  .serial = progress->round_serial };
	round->advanced = false;
	return CTXPROF_OK;
}

/* Offers the first debt. If that is refused again, it comes back as the last.
 */
static enum ctxprof_status retry_debt(struct forward_round *round,
				      struct ctxprof_error *err)
{
	db_debts *debts = &round->forwarder->debts;
	const struct db_debt debt = *debts->items;
	const struct db_period period = {
		.since = debt.window.start,
		.until = debt.window.start + debt.window.length,
	};
	enum ctxprof_status status;

	round->retry = &debt;
	status = debt.window.length
			 ? send_windows(round, period, 0, err)
			 : db_snapshot_notices(round->snapshot, 0, wants_notice,
					       add_unit, round, err);
	status = status ?: forward_outbox_flush(&round->outbox, err);
	round->retry = NULL;
	TRY(status);
	memmove(debts->items, debts->items + 1, --debts->count * sizeof(debt));
	return CTXPROF_OK;
}

/* Up to `most`, and only until one is refused again. */
static enum ctxprof_status retry_debts(struct forward_round *round, size_t most,
				       struct ctxprof_error *err)
{
	struct forwarder *forwarder = round->forwarder;

	while (most-- && clock_uptime() >= forwarder->retry_at) {
		const size_t before = forwarder->debts.count;
		const uint64_t start = clock_uptime();
		const enum ctxprof_status status = retry_debt(round, err);

		if (forwarder->debts.count >= before)
			forwarder->retry_at =
				start + (clock_uptime() - start) * RETRY_PAUSE;
		TRY(status);
	}
	return CTXPROF_OK;
}

/* The probe spares all work while the receiver is down. */
static enum ctxprof_status send_round(struct forward_round *round,
				      uint64_t began, struct ctxprof_error *err)
{
	const db_debts *debts = &round->forwarder->debts;
	const size_t old_debts = debts->count;

	TRY(forward_outbox_probe(&round->outbox, err));
	array_each(debt, debts)
		if (!key_map_put(&round->owed,
				 debt_key(debt->source, debt->window), 0))
			return fail_nomem(err);
	TRY(db_snapshot_series(round->snapshot, NULL, &round->series, err));
	TRY(send_changes(round, began, err));
	return retry_debts(round, old_debts, err);
}

static enum ctxprof_status try_round(struct forwarder *forwarder,
				     bool *advanced, bool *gap,
				     struct ctxprof_error *err)
{
	struct forward_round round = { .forwarder = forwarder };
	const uint64_t began = clock_now();
	enum ctxprof_status status;

	*advanced = *gap = false;
	save_progress(forwarder);
	TRY(db_snapshot_open(&round.snapshot, forwarder->daemon->db, err));
	round.outbox = (struct forward_outbox){
		.transport = forwarder->transport,
		.sender = db_snapshot_info(round.snapshot),
		.link = &forwarder->progress.link,
		.settle = settle,
		.context = &round,
	};
	status = send_round(&round, began, err);
	forwarder->daemon->forwarding.bytes += round.outbox.taken;
	*advanced = round.advanced;
	*gap = round.outbox.gap;
	db_snapshot_close(round.snapshot);
	if (round.outbox.taken)
		save_progress(forwarder);
	update_metrics(forwarder);
	forward_outbox_release(&round.outbox);
	key_map_release(&round.owed);
	free((void *)round.series.items);
	return status;
}

/* As long as each try gets further, the next follows at once. */
static enum ctxprof_status make_round(struct forwarder *forwarder,
				      struct ctxprof_error *err)
{
	const char *url = forwarder->options->to.url;
	bool advanced, gap, anew = false;

	while (try_round(forwarder, &advanced, &gap, err)) {
		if (gap && !anew) {
			cli_log("%s lacks what it was sent; forwarding "
				"everything",
				url);
			forwarder->progress = (struct db_progress){
				.time = time_reached(forwarder)
			};
			forwarder->debts.count = 0;
			anew = true;
		} else if (gap || !advanced || stop_requested()) {
			forwarder->daemon->forwarding.failures++;
			return fail_in(err, "cannot forward to %s", url);
		}
	}
	return CTXPROF_OK;
}

enum ctxprof_status forwarder_round(struct forwarder *forwarder,
				    struct ctxprof_error *err)
{
	TRY(make_round(forwarder, err));
	if (!forwarder->debts.count)
		return CTXPROF_OK;
	return fail(err, CTXPROF_BUSY,
		    "%s has taken all but %zu of the windows and notices",
		    forwarder->options->to.url, forwarder->debts.count);
}

static void *run(void *context)
{
	struct forwarder *forwarder = context;
	const uint64_t interval = forwarder->options->every ?: DEFAULT_INTERVAL;
	struct ctxprof_error err;

	do {
		if (make_round(forwarder, &err) && !stop_requested())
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
	TRY(db_progress_get(daemon->db, to->url, &forwarder->progress,
			    &forwarder->debts, err));
	forwarder->progress.time = forwarder->progress.time ?: clock_now();
	update_metrics(forwarder);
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
	free(forwarder->debts.items);
	free(forwarder);
}
