/* Running a query or an export for somebody who is not on the command line. */
#ifndef QUERY_REQUEST_H
#define QUERY_REQUEST_H

#include "query/answer.h"

#include <stdio.h>

/* An option's long name, without "--". A flag's value may be NULL. */
struct query_parameter {
	const char *name;
	const char *value;
};

/*
 * Run one of ctxprof-query's verbs with the options in `parameters`, and write
 * its JSON, or the export, to `out`. Options that name local files do not exist
 * here, and source text comes only from within `source_dirs`. Any number of
 * threads may call this at once.
 *
 * A snapshot may be open while `out` is written, so pass memory or a temporary
 * file, never a socket; and discard what was written on failure:
 *
 *	CTXPROF_USAGE		an unknown verb or parameter, or a bad value
 *	CTXPROF_NOT_FOUND	no such function, path or series
 *	CTXPROF_MISMATCH	no such hash, or a condition such as
 *				min-profiles does not hold
 *	CTXPROF_AMBIGUOUS	the selection must be narrowed
 */
enum ctxprof_status
query_request_run(struct db *db, const struct cli_words *source_dirs,
		  const char *verb, const struct query_parameter *parameters,
		  size_t count, FILE *out, struct query_reply *reply,
		  struct ctxprof_error *err);

#endif
