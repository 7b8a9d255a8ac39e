/*
 * Sending what changes in a daemon's store to another server, as roll-ups. A
 * round sends all that has changed since the last one began, and one that fails
 * goes on from where it was. What the receiver refuses is owed, and offered
 * again apart from the rest. The receiver takes only what is new to it, so
 * sending too much is harmless.
 */
#ifndef INGEST_PUSH_FORWARD_H
#define INGEST_PUSH_FORWARD_H

#include "ingest/daemon.h"
#include "ingest/network_options.h"

struct forwarder;

/*
 * Checks the options, and does not connect. `*out` is set even on failure, but
 * stays NULL if they give no URL.
 */
enum ctxprof_status forwarder_new(struct forwarder **out,
				  struct ingest_daemon *daemon,
				  const struct ingest_forward_options *options,
				  struct ctxprof_error *err);

/*
 * Either make one round now, which fails if anything is still owed, or make
 * them on a thread until a stop.
 */
enum ctxprof_status forwarder_round(struct forwarder *forwarder,
				    struct ctxprof_error *err);
enum ctxprof_status forwarder_start(struct forwarder *forwarder,
				    struct ctxprof_error *err);

/* Asks for a stop if its thread runs. Accepts NULL. */
void forwarder_free(struct forwarder *forwarder);

#endif
