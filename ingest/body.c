#include "ingest/body.h"

#include "base/limits.h"
#include "ingest/content/content.h"
#include "store/format/stream.h"

#include <stdlib.h>
#include <sys/param.h>

/* Roughly what a request takes beside its body. */
#define OVERHEAD 4096

/* Up to this a body's memory grows in long strides, which spares copies. */
#define USUAL_BODY (UINT64_C(256) << 10)

static enum ctxprof_status check_size(const struct upload_room *room,
				      uint64_t size, struct ctxprof_error *err)
{
	if (size <= room->max_body)
		return CTXPROF_OK;
	return fail(err, CTXPROF_LIMIT,
		    "the upload is larger than the server's --max-body of "
		    "%" PRIu64 " bytes",
		    room->max_body);
}

/* One that is too large for the budget may have all of it. */
static enum ctxprof_status reserve(struct upload_body *body,
				   struct upload_room *room, uint64_t size,
				   struct ctxprof_error *err)
{
	if (budget_raise(&room->memory, &body->share,
			 MIN(size + OVERHEAD, room->memory.limit)))
		return CTXPROF_OK;
	room->pushed_back++;
	return fail(err, CTXPROF_BUSY, "too many uploads await a commit");
}

static void release_memory(struct upload_body *body, struct upload_room *room)
{
	buffer_release(&body->bytes);
	if (body->share)
		budget_return(&room->memory, &body->share);
}

void upload_body_release(struct upload_body *body, struct upload_room *room)
{
	release_memory(body, room);
	scratch_release(&body->scratch);
}

/* Past --max-body it has to be a roll-up, which only its first bytes tell. */
enum ctxprof_status upload_body_expect(struct upload_body *body,
				       struct upload_room *room, uint64_t size,
				       struct ctxprof_error *err)
{
	body->expected = size;
	if (!room->any_rollup)
		TRY(check_size(room, size, err));
	if (size > room->max_body) {
		const enum ctxprof_status status =
			scratch_check_room(&room->disk, size, err);

		/* Without any disk, the first bytes decide the answer. */
		if (!status || status == CTXPROF_IO)
			return CTXPROF_OK;
		return fail_in(err, "the upload is larger than the server's "
				    "--max-body");
	}
	TRY(reserve(body, room, size, err));
	budget_return(&room->memory, &body->share);
	return CTXPROF_OK;
}

static enum ctxprof_status keep_in_memory(struct upload_body *body,
					  struct upload_room *room,
					  struct bytes part,
					  struct ctxprof_error *err)
{
	struct buffer *bytes = &body->bytes;

	if (body->size > bytes->capacity) {
		const uint64_t most = body->expected ?: room->max_body;
		const uint64_t ample =
			MAX(2 * body->size, MIN(16 * body->size, USUAL_BODY));
		const uint64_t capacity = MAX(body->size, MIN(ample, most));
		uint8_t *data;

		TRY(reserve(body, room, capacity, err));
		data = realloc(bytes->data, capacity);
		if (!data)
			return fail_nomem(err);
		bytes->data = data;
		bytes->capacity = capacity;
	}
	buffer_put(bytes, part.data, part.size);
	return CTXPROF_OK;
}

/* With no usable disk, a roll-up has the room of any other body. */
static enum ctxprof_status move_to_file(struct upload_body *body,
					struct upload_room *room,
					struct ctxprof_error *err)
{
	body->scratch.disk = &room->disk;
	if (!scratch_append(&body->scratch, buffer_bytes(&body->bytes), err)) {
		release_memory(body, room);
		return CTXPROF_OK;
	}
	scratch_release(&body->scratch);
	if (MAX(body->size, body->expected) > room->max_body)
		return error_status(err);
	body->is_rollup = false;
	return CTXPROF_OK;
}

enum ctxprof_status upload_body_append(struct upload_body *body,
				       struct upload_room *room,
				       struct bytes part,
				       struct ctxprof_error *err)
{
	const uint64_t whole = MAX(body->size + part.size, body->expected);

	body->size += part.size;
	if (!room->any_rollup)
		TRY(check_size(room, whole, err));
	if (body->scratch.file.size)
		return scratch_append(&body->scratch, part, err);
	TRY(keep_in_memory(body, room, part, err));
	if (body->size < FORMAT_ROLLUP_HEAD || whole <= INGEST_ROLLUP_IN_MEMORY)
		return CTXPROF_OK;
	if (!body->examined)
		body->is_rollup = format_is_rollup(buffer_bytes(&body->bytes));
	body->examined = true;
	return body->is_rollup ? move_to_file(body, room, err)
			       : check_size(room, whole, err);
}
