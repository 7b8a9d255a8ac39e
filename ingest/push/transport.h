/* A way from an agent to a merge server. */
#ifndef INGEST_PUSH_TRANSPORT_H
#define INGEST_PUSH_TRANSPORT_H

#include "ingest/network/options.h"
#include "ingest/server/protocol.h"

/* The most that are sent at once. */
#define CTXPROF_MAX_PARCELS 64

struct ctxprof_parcel {
	struct ctxprof_upload upload;
	struct ctxprof_buffer body;

	/* Deferred, unless the merge server's answer says otherwise. */
	enum ctxprof_outcome outcome;
	struct ctxprof_error why;
};

struct ctxprof_transport {
	/*
	 * Try each parcel once, and wait for the receipts or a stop. A failure
	 * is the reason for those that were left without a reason of their own.
	 */
	enum ctxprof_status (*send)(struct ctxprof_transport *transport,
				    struct ctxprof_parcel *parcels,
				    size_t count, struct ctxprof_error *err);
	void (*free)(struct ctxprof_transport *transport);
};

/* These check the options but do not connect. `*out` is set even on failure. */
enum ctxprof_status ctxprof_http_transport(struct ctxprof_transport **out,
					   const struct ctxprof_remote *remote,
					   struct ctxprof_error *err);
enum ctxprof_status ctxprof_nats_transport(struct ctxprof_transport **out,
					   const struct ctxprof_remote *remote,
					   struct ctxprof_error *err);

#endif
