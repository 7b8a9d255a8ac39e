/*
 * Packing the units of a round into messages, and getting those through. A
 * message that the receiver will not take is halved until the window or notice
 * at fault is alone, so that nothing else stays behind with it.
 */
#ifndef INGEST_PUSH_OUTBOX_H
#define INGEST_PUSH_OUTBOX_H

#include "ingest/push/transport.h"
#include "store/db/notices.h"

/* Fill in what comes before `taken`, and zero the rest. */
struct forward_outbox {
	struct push_transport *transport;
	const struct db_info *sender;
	struct id
		*link; /* of the last message that was taken; kept up to date */

	/*
	 * Says in order that all up to `position` has been taken or, with a
	 * `refusal`, that what is at `position` has not.
	 */
	enum ctxprof_status (*settle)(void *context,
				      const struct db_position *position,
				      const struct ctxprof_error *refusal,
				      struct ctxprof_error *err);
	void *context;

	uint64_t taken; /* bytes of the messages that were */
	bool gap;	/* the receiver lacks the link that a message follows */

	struct buffer units, message;
	ARRAY(struct outbox_piece) pieces;
	size_t group;  /* the first of the last pieces, which best stay together
			*/
	size_t memory; /* that the units take once decoded */
	size_t group_memory;
	bool unanswered; /* so was the last piece to be settled */
};

/* Send an empty message, which shows whether the receiver takes any. */
enum ctxprof_status forward_outbox_probe(struct forward_outbox *outbox,
					 struct ctxprof_error *err);

/* Add a unit, which may send earlier ones. After a failure, only release it. */
enum ctxprof_status forward_outbox_add(struct forward_outbox *outbox,
				       const struct profile *unit,
				       enum db_rollup_next next,
				       const struct db_position *position,
				       struct ctxprof_error *err);

/* Send all that waits. */
enum ctxprof_status forward_outbox_flush(struct forward_outbox *outbox,
					 struct ctxprof_error *err);

void forward_outbox_release(struct forward_outbox *outbox);

#endif
