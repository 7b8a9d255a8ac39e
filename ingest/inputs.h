/* The files that a command line names: directly, by directory or in a list. */
#ifndef INGEST_INPUTS_H
#define INGEST_INPUTS_H

#include "base/array.h"
#include "base/text.h"

struct ingest_source {
	char *path;
	uint64_t weight;
	struct buffer *piped; /* what a pipe held; NULL for a file */
	bool pool; /* for the caller to set: more runs may be added to it */
};

/* A zeroed one is empty. */
struct ingest_sources {
	ARRAY(struct ingest_source) list;
	size_t passed_over; /* files in directories that are no profiles */
	bool took_stdin;
	bool every_file; /* of a directory is an input, as for llvm-profdata */
};

/*
 * Add a file, "-", or the profiles in and below a directory, but for hidden
 * ones and those in rejected/. CTXPROF_NOT_FOUND if there is no such path.
 */
enum ctxprof_status ingest_sources_add(struct ingest_sources *sources,
				       const char *path, uint64_t weight,
				       struct ctxprof_error *err);

/* The same for each "PATH" or "WEIGHT,PATH" line of the file `list`. */
enum ctxprof_status ingest_sources_add_list(struct ingest_sources *sources,
					    const char *list, uint64_t weight,
					    struct ctxprof_error *err);

void ingest_sources_release(struct ingest_sources *sources);

/* How messages call it. */
const char *ingest_source_name(const struct ingest_source *source);

/*
 * Give a source's bytes, which may live in `buffer`, and when they were last
 * written. CTXPROF_BUSY for the live file of a process that still runs.
 */
enum ctxprof_status ingest_source_read(const struct ingest_source *source,
				       struct buffer *buffer,
				       struct bytes *bytes, uint64_t *modified,
				       struct ctxprof_error *err);

#endif
