/*
 * The body of an upload while it arrives and awaits its commit. A profile lies
 * in memory, within --max-body. A roll-up goes to a file once it is large, and
 * may then have any size unless that option was given.
 */
#ifndef INGEST_BODY_H
#define INGEST_BODY_H

#include "ingest/content/scratch.h"

/* What all bodies may take. */
struct upload_room {
	uint64_t max_body;
	bool any_rollup; /* may pass that */
	struct budget memory, disk;
	_Atomic uint64_t pushed_back; /* uploads that found no memory */
};

/* A zeroed body is empty. */
struct upload_body {
	struct buffer bytes;
	struct scratch_file scratch; /* if it has a file, that has everything */
	uint64_t size;
	uint64_t expected; /* its size, if that was announced */
	uint64_t share;	   /* of the memory */
	bool examined, is_rollup;
};

/*
 * Announce the size, and fail if it would not fit. Room is only taken as the
 * bytes come, so a client that stalls holds little.
 */
enum ctxprof_status upload_body_expect(struct upload_body *body,
				       struct upload_room *room, uint64_t size,
				       struct ctxprof_error *err);

/* Add to it, expected or not. After a failure it is fit only to be released. */
enum ctxprof_status upload_body_append(struct upload_body *body,
				       struct upload_room *room,
				       struct bytes part,
				       struct ctxprof_error *err);

/* Doing so twice is harmless. */
void upload_body_release(struct upload_body *body, struct upload_room *room);

#endif
