/* The verb `merge`: from a command line to a file. */
#ifndef INGEST_PROFDATA_MERGE_H
#define INGEST_PROFDATA_MERGE_H

#include "ingest/profdata/command.h"

/*
 * `release` is that of the LLVM that will read the file, or 0. After a failure
 * with CTXPROF_UNSUPPORTED nothing has been said, written or used up, so LLVM's
 * program can take over.
 */
enum ctxprof_status profdata_merge(const struct profdata_command *command,
				   unsigned release, struct ctxprof_error *err);

#endif
