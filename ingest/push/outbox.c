#include "ingest/push/outbox.h"

#include "base/cli/log.h"
#include "base/cli/stop.h"
#include "store/format/contextual.h"

#include <stdlib.h>
#include <sys/param.h>

/* A message is sent before it would take more memory than this to decode. */
#define MESSAGE_MEMORY ((size_t)8 << 20)

/* For a message that is neither taken nor refused. */
#define TRIES 3
#define LEAST_PAUSE (100 * MILLISECOND)
#define MOST_PAUSE (5 * SECOND)

/* The units of one window, or one notice: what no message may split. */
struct outbox_piece {
	size_t end; /* in `units` */
	struct db_position position;
};

enum outbox_verdict {
	VERDICT_TAKEN,
	VERDICT_REFUSED,
	VERDICT_NONE,
};

static ssize_t append(void *buffer, const char *data, size_t size)
{
	buffer_put(buffer, data, size);
	return (ssize_t)size;
}

static enum ctxprof_status encode(struct buffer *to, const struct profile *unit,
				  bool more, struct ctxprof_error *err)
{
	FILE *out = fopencookie(to, "w",
				(cookie_io_functions_t){ .write = append });
	enum ctxprof_status status;

	if (!out)
		return fail_nomem(err);
	status = ctxraw_write(unit, more, out, err);
	return fclose(out) || to->failed ? fail_nomem(err) : status;
}

static enum ctxprof_status make_message(struct forward_outbox *outbox,
					struct bytes units, struct id *link,
					struct ctxprof_error *err)
{
	struct profile last = { 0 };
	enum ctxprof_status status;
	struct id unique;

	/* Without a time, it has no bearing on which profiles are stale. */
	id_new(&unique);
	id_derive(link, &unique, sizeof(unique));
	buffer_clear(&outbox->message);
	buffer_put(&outbox->message, units.data, units.size);
	status = db_link_make(&last, outbox->sender, link, outbox->link)
			 ? encode(&outbox->message, &last, false, err)
			 : fail_nomem(err);
	profile_release(&last);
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

static enum outbox_verdict post(struct forward_outbox *outbox, uint64_t *pause,
				struct ctxprof_error *why)
{
	struct push_upload upload = { .body = outbox->message,
				      .outcome = OUTCOME_DEFERRED };

	name_upload(&upload.header, &outbox->sender->id);
	(void)outbox->transport->send(outbox->transport, &upload, 1, why);
	if (upload.why.status)
		*why = upload.why;
	*pause = MIN(MAX(upload.retry_after, LEAST_PAUSE), MOST_PAUSE);
	if (upload.outcome == OUTCOME_DEFERRED)
		return upload.isolated ? VERDICT_REFUSED : VERDICT_NONE;
	if (upload.outcome != OUTCOME_REJECTED)
		return VERDICT_TAKEN;
	if (why->status != CTXPROF_CONFLICT)
		return VERDICT_REFUSED;

	/* A conflict is final, and the other windows have been taken. */
	cli_log("forwarding: %s", why->message);
	return VERDICT_TAKEN;
}

/* Unless it is taken, `err` says why. A failure ends the round. */
static enum ctxprof_status send_message(struct forward_outbox *outbox,
					struct bytes units,
					enum outbox_verdict *verdict,
					struct ctxprof_error *err)
{
	struct id link;
	uint64_t pause;

	TRY(make_message(outbox, units, &link, err));
	for (unsigned tries = 1;
	     (*verdict = post(outbox, &pause, err)) == VERDICT_NONE; tries++) {
		outbox->gap = err->status == CTXPROF_NOT_FOUND;
		if (outbox->gap || stop_wait(tries < TRIES ? pause : 0))
			return error_status(err);
		if (tries == TRIES)
			return CTXPROF_OK;
	}
	if (*verdict == VERDICT_TAKEN) {
		*outbox->link = link;
		outbox->taken += outbox->message.size;
	}
	return CTXPROF_OK;
}

enum ctxprof_status forward_outbox_probe(struct forward_outbox *outbox,
					 struct ctxprof_error *err)
{
	enum outbox_verdict verdict;

	TRY(send_message(outbox, (struct bytes){ 0 }, &verdict, err));
	return verdict == VERDICT_TAKEN ? CTXPROF_OK : error_status(err);
}

/*
 * A message may also be too large without anybody saying so: it runs out of
 * time, or a proxy hangs up. That is assumed if an empty one gets through, but
 * not twice in a row, which rather looks like a receiver that is overloaded.
 */
static enum ctxprof_status deliver(struct forward_outbox *outbox, size_t first,
				   size_t end, struct ctxprof_error *err)
{
	const struct outbox_piece *pieces = outbox->pieces.items;
	const size_t start = first ? pieces[first - 1].end : 0;
	const struct bytes units = { outbox->units.data + start,
				     pieces[end - 1].end - start };
	const size_t middle = first + (end - first) / 2;
	enum outbox_verdict verdict;
	struct ctxprof_error refusal;

	TRY(send_message(outbox, units, &verdict, err));
	if (verdict == VERDICT_TAKEN) {
		outbox->unanswered = false;
		return outbox->settle(outbox->context,
				      &pieces[end - 1].position, NULL, err);
	}
	refusal = *err;
	if (verdict == VERDICT_NONE)
		TRY(outbox->unanswered ? error_status(err)
				       : forward_outbox_probe(outbox, err));
	if (middle > first)
		return deliver(outbox, first, middle, err)
			       ?: deliver(outbox, middle, end, err);
	outbox->unanswered = verdict == VERDICT_NONE;
	return outbox->settle(outbox->context, &pieces[first].position,
			      &refusal, err);
}

/* Sends the pieces before the group, which then moves to the front. */
static enum ctxprof_status send_earlier(struct forward_outbox *outbox,
					struct ctxprof_error *err)
{
	struct outbox_piece *pieces = outbox->pieces.items;
	const size_t count = outbox->group;
	size_t size;

	if (!count)
		return CTXPROF_OK;
	TRY(deliver(outbox, 0, count, err));
	size = pieces[count - 1].end;
	outbox->units.size -= size;
	memmove(outbox->units.data, outbox->units.data + size,
		outbox->units.size);
	outbox->pieces.count -= count;
	for (size_t i = 0; i < outbox->pieces.count; i++) {
		pieces[i] = pieces[count + i];
		pieces[i].end -= size;
	}
	outbox->group = 0;
	outbox->memory = outbox->group_memory;
	return CTXPROF_OK;
}

static void end_group(struct forward_outbox *outbox)
{
	outbox->group = outbox->pieces.count;
	outbox->group_memory = 0;
}

enum ctxprof_status forward_outbox_add(struct forward_outbox *outbox,
				       const struct profile *unit,
				       enum db_rollup_next next,
				       const struct db_position *position,
				       struct ctxprof_error *err)
{
	const size_t memory = profile_memory(unit);

	TRY(encode(&outbox->units, unit, true, err));
	outbox->memory += memory;
	outbox->group_memory += memory;
	if (next == DB_NEXT_SAME_WINDOW)
		return CTXPROF_OK;
	if (!array_push(&outbox->pieces,
			(struct outbox_piece){ outbox->units.size, *position }))
		return fail_nomem(err);
	if (outbox->memory > MESSAGE_MEMORY)
		TRY(send_earlier(outbox, err));
	if (next != DB_NEXT_SAME_DAY || outbox->group_memory >= MESSAGE_MEMORY)
		end_group(outbox);
	return CTXPROF_OK;
}

enum ctxprof_status forward_outbox_flush(struct forward_outbox *outbox,
					 struct ctxprof_error *err)
{
	end_group(outbox);
	return send_earlier(outbox, err);
}

void forward_outbox_release(struct forward_outbox *outbox)
{
	buffer_release(&outbox->units);
	buffer_release(&outbox->message);
	free(outbox->pieces.items);
}
