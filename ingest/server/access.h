/* Who may ask what of the HTTP server. */
#ifndef INGEST_SERVER_ACCESS_H
#define INGEST_SERVER_ACCESS_H

#include "ingest/network/options.h"
#include "ingest/server/token.h"

#include <pthread.h>

enum ctxprof_right {
	CTXPROF_MAY_WRITE,
	CTXPROF_MAY_READ,
	CTXPROF_MAY_VISIT, /* what tells nothing about the store */
};

struct ctxprof_access {
	pthread_mutex_t lock;
	struct ctxprof_tokens tokens[CTXPROF_MAY_VISIT]; /* by right */
};

/* The headers of a request; NULL for those that it lacks. */
struct ctxprof_caller {
	const char *host, *origin, *authorization;
	const char *fetch_site, *fetch_mode;
};

struct ctxprof_denial {
	unsigned status;
	const char *code, *message;
};

/* Reads the token files. There is nothing to release. */
enum ctxprof_status
ctxprof_access_init(struct ctxprof_access *access,
		    const struct ctxprof_server_options *options,
		    struct ctxprof_error *err);

/* Follow changes to the token files. One that is unusable lets nobody in. */
void ctxprof_access_refresh(struct ctxprof_access *access);

bool ctxprof_access_has_tokens(const struct ctxprof_access *access);

/* NULL if the caller has the right. Any thread may call it. */
const struct ctxprof_denial *
ctxprof_access_check(struct ctxprof_access *access,
		     const struct ctxprof_caller *caller,
		     enum ctxprof_right right);

#endif
