/* Who may ask what of the HTTP server. */
#ifndef INGEST_SERVER_ACCESS_H
#define INGEST_SERVER_ACCESS_H

#include "ingest/network_options.h"
#include "ingest/token.h"

#include <pthread.h>

enum server_right {
	SERVER_MAY_WRITE,
	SERVER_MAY_READ,
	SERVER_MAY_VISIT, /* what tells nothing about the store */
};

struct server_access {
	pthread_mutex_t lock;
	struct ingest_tokens tokens[SERVER_MAY_VISIT]; /* by right */
};

/* The headers of a request; NULL for those that it lacks. */
struct server_caller {
	const char *host, *origin, *authorization;
	const char *fetch_site, *fetch_mode;
};

struct server_denial {
	unsigned status;
	const char *code, *message;
};

/* Reads the token files. There is nothing to release. */
enum ctxprof_status
server_access_init(struct server_access *access,
		   const struct ingest_server_options *options,
		   struct ctxprof_error *err);

/* Follow changes to the token files. One that is unusable lets nobody in. */
void server_access_refresh(struct server_access *access);

bool server_access_has_tokens(const struct server_access *access);

/* NULL if the caller has the right. Any thread may call it. */
const struct server_denial *
server_access_check(struct server_access *access,
		    const struct server_caller *caller,
		    enum server_right right);

#endif
