/* The files that a command line names: directly, by directory or in a list. */
#ifndef INGEST_INPUTS_H
#define INGEST_INPUTS_H

#include "store/base/array.h"
#include "store/base/text.h"

struct ctxprof_source {
	char *path;
	uint64_t weight;
	struct ctxprof_buffer *piped; /* what a pipe held; NULL for a file */
	bool pool; /* for the caller to set: more runs may be added to it */
};

/* A zeroed one is empty. */
struct ctxprof_sources {
	CTXPROF_ARRAY(struct ctxprof_source) list;
	size_t passed_over; /* files in directories that are no profiles */
	bool took_stdin;
};

/*
 * Add a file, "-", or the profiles in and below a directory, but for hidden
 * ones and those in rejected/. CTXPROF_NOT_FOUND if there is no such path.
 */
enum ctxprof_status ctxprof_sources_add(struct ctxprof_sources *sources,
					const char *path, uint64_t weight,
					struct ctxprof_error *err);

/* The same for each "PATH" or "WEIGHT,PATH" line of the file `list`. */
enum ctxprof_status ctxprof_sources_add_list(struct ctxprof_sources *sources,
					     const char *list, uint64_t weight,
					     struct ctxprof_error *err);

void ctxprof_sources_release(struct ctxprof_sources *sources);

/* How messages call it. */
const char *ctxprof_source_name(const struct ctxprof_source *source);

/*
 * Give a source's bytes, which may live in `buffer`, and when they were last
 * written. CTXPROF_BUSY for the live file of a process that still runs.
 */
enum ctxprof_status ctxprof_source_read(const struct ctxprof_source *source,
					struct ctxprof_buffer *buffer,
					struct ctxprof_bytes *bytes,
					uint64_t *modified,
					struct ctxprof_error *err);

#endif
