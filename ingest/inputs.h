/* The files that a command line names: directly, by directory or in a list. */
#ifndef INGEST_INPUTS_H
#define INGEST_INPUTS_H

#include "base/array.h"
#include "base/file.h"
#include "base/text.h"

struct ingest_source {
	char *path;
	uint64_t weight;

	/* For a file, none of these is set. */
	struct ingest_loaded *piped;   /* what a pipe held */
	struct ingest_member *member;  /* of an archive */
	struct ctxprof_error *failure; /* why it could not be unpacked */
};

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

/* How messages call it. */
const char *ingest_source_name(const struct ingest_source *source);

/*
 * Give a source's bytes, unpacked unless by zstd, which may live in `buffer`.
 * Of a large roll-up they are only the start, and the caller closes `rollup`.
 * CTXPROF_BUSY for the live file of a process that still runs. Unless `file` is
 * NULL it tells which file that was, and then one that anybody is still writing
 * is CTXPROF_BUSY too.
 */
enum ctxprof_status
ingest_source_read(const struct ingest_source *source, struct buffer *buffer,
		   struct bytes *bytes, struct open_file *rollup,
		   struct file_identity *file, struct ctxprof_error *err);

#endif
