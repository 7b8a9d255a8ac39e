/*
 * An answer, rendered whole before any of it is sent, so that a slow client
 * never holds a snapshot. It lies in memory or, past a budget, in a file.
 */
#ifndef INGEST_SERVER_SPILL_H
#define INGEST_SERVER_SPILL_H

#include "ingest/server/budget.h"
#include "store/base/error.h"

#include <microhttpd.h>
#include <stdio.h>

/* A hash of the content, in quotes. */
#define CTXPROF_ETAG_SIZE 35

struct ctxprof_spill;

/* NULL without memory. The stream belongs to the spill. */
struct ctxprof_spill *ctxprof_spill_new(struct ctxprof_budget *memory,
					FILE **stream);
void ctxprof_spill_free(struct ctxprof_spill *spill);

/* End the stream. On success the response takes the spill's place. */
enum ctxprof_status ctxprof_spill_finish(struct ctxprof_spill *spill,
					 struct MHD_Response **response,
					 char etag[CTXPROF_ETAG_SIZE],
					 struct ctxprof_error *err);

#endif
