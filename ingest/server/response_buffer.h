/*
 * An answer, rendered whole before any of it is sent, so that a slow client
 * never holds a snapshot. It lies in memory or, past a budget, in a file.
 */
#ifndef INGEST_SERVER_RESPONSE_BUFFER_H
#define INGEST_SERVER_RESPONSE_BUFFER_H

#include "base/budget.h"
#include "base/error.h"

#include <microhttpd.h>
#include <stdio.h>

/* A hash of the content, in quotes. */
#define SERVER_ETAG_SIZE 35

/* What all answers may take while they wait for their clients. */
struct server_answer_room {
	struct budget memory, disk;
};

struct server_response_buffer;

/* NULL without memory. The stream belongs to the buffer. */
struct server_response_buffer *
server_response_buffer_new(struct server_answer_room *room, FILE **stream);
void server_response_buffer_free(struct server_response_buffer *buffer);

/* End the stream. On success the response takes the buffer's place. */
enum ctxprof_status server_response_buffer_finish(
	struct server_response_buffer *buffer, struct MHD_Response **response,
	char etag[SERVER_ETAG_SIZE], struct ctxprof_error *err);

#endif
