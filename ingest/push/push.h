/* The agent on each host: from a spool to a merge server, exactly once. */
#ifndef INGEST_PUSH_PUSH_H
#define INGEST_PUSH_PUSH_H

#include "ingest/network_options.h"
#include "ingest/spool/spool.h"
#include "store/model/series.h"

/*
 * Run until a stop or the spool's end. A file leaves the spool only on the
 * server's receipt; all other trouble is logged, and the file is sent again.
 */
enum ctxprof_status push_run(const struct spool_options *spool,
			     const struct series *series,
			     const struct ingest_push_options *options,
			     struct ctxprof_error *err);

#endif
