/* The files that a command line names: directly, by directory or in a list. */
#ifndef INGEST_INPUTS_H
#define INGEST_INPUTS_H

#include "base/array.h"
#include "base/text.h"
#include "ingest/source.h"

/* A zeroed one is empty. */
struct ingest_sources {
	ARRAY(struct ingest_source) list;
	size_t passed_over; /* files in directories that are no profiles */
	size_t exports;	    /* those that a store has exported */
	size_t copies;	    /* packed ones of files that the same scan finds */
	bool scanning;
	bool took_stdin;
	bool every_file; /* of a directory is an input, as for llvm-profdata */
};

/*
 * Add a file, "-", or the profiles in an archive or below a directory, but for
 * hidden ones, our exports and those in rejected/. CTXPROF_NOT_FOUND if there
 * is no such path.
 */
enum ctxprof_status ingest_sources_add(struct ingest_sources *sources,
				       const char *path, uint64_t weight,
				       struct ctxprof_error *err);

/* The same for each "PATH" or "WEIGHT,PATH" line of the file `list`. */
enum ctxprof_status ingest_sources_add_list(struct ingest_sources *sources,
					    const char *list, uint64_t weight,
					    struct ctxprof_error *err);

void ingest_sources_release(struct ingest_sources *sources);

#endif
