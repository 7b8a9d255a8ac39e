/*
 * Loading the HTTP, TLS and NATS libraries takes longer than many a whole
 * `add`. So ctxprof-ingest is linked twice: bin/ctxprof-ingest without them,
 * and libexec/ctxprof-ingest with them. The first hands over if it must.
 */
#ifndef INGEST_NETWORK_NETWORK_H
#define INGEST_NETWORK_NETWORK_H

#include "ingest/daemon.h"
#include "ingest/network/options.h"

struct ctxprof_server;

/* See ingest/server/server.h and ingest/push/push.h. */
struct ctxprof_network {
	enum ctxprof_status (*server_start)(
		struct ctxprof_server **out, struct ctxprof_daemon *daemon,
		const struct ctxprof_server_options *options,
		struct ctxprof_error *err);
	void (*server_stop)(struct ctxprof_server *server);
	enum ctxprof_status (*push)(const struct ctxprof_spool_options *spool,
				    const struct ctxprof_series *series,
				    const struct ctxprof_push_options *options,
				    struct ctxprof_error *err);
};

/* May start the program over: call it before opening or changing anything. */
enum ctxprof_status ctxprof_network_load(const struct ctxprof_network **out,
					 struct ctxprof_error *err);

#endif
