/* The command line of `llvm-profdata merge`. */
#ifndef INGEST_PROFDATA_COMMAND_H
#define INGEST_PROFDATA_COMMAND_H

#include "base/array.h"
#include "base/error.h"

#include <stdint.h>
#include <stdio.h>

/* When invalid inputs fail the merge. */
enum profdata_failure_mode {
	PROFDATA_FAIL_IF_ANY,
	PROFDATA_FAIL_IF_ALL,
	PROFDATA_FAIL_NEVER,
};

enum profdata_encoding {
	PROFDATA_INDEXED,
	PROFDATA_TEXT,
};

typedef ARRAY(const char *) profdata_words;

/* Its texts are those of the arguments. */
struct profdata_command {
	profdata_words inputs, weighted_inputs;
	const char *list;
	const char *output;
	unsigned encoding, failure_mode;
	uint64_t threads;
	bool help, version, list_inputs;

	bool sparse, vtable_names, previous_version;
	const char *function, *no_function, *remapping;
	uint64_t traces, trace_length;
	unsigned memprof_version;
	bool memprof_full;

	/* For profiles that need their binary. */
	profdata_words binaries, debug_directories;
	unsigned correlate;
};

/*
 * Read the words after "merge", up to a NULL. Fails with CTXPROF_UNSUPPORTED
 * for an option that we leave to LLVM, or do not know. Release the command
 * after a failure too.
 */
enum ctxprof_status profdata_command_parse(struct profdata_command *command,
					   char *const *words,
					   struct ctxprof_error *err);
void profdata_command_release(struct profdata_command *command);

void profdata_command_help(FILE *out);

#endif
