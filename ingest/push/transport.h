/* A way from an agent to a merge server. */
#ifndef INGEST_PUSH_TRANSPORT_H
#define INGEST_PUSH_TRANSPORT_H

#include "ingest/network_options.h"
#include "ingest/protocol.h"

/* The most that are sent at once. */
#define PUSH_MAX_UPLOADS 64

struct push_upload {
	struct ingest_upload header;
	struct buffer body;
	struct open_file rollup; /* if it has a file, in the place of `body` */

	/* Deferred, unless the merge server's answer says otherwise. */
	enum merge_outcome outcome;
	struct ctxprof_error why;

	/* If it is deferred. */
	bool isolated;	      /* the trouble does not concern other uploads */
	uint64_t retry_after; /* how long the server asks to be left alone */
};

static inline uint64_t push_upload_size(const struct push_upload *upload)
{
	return upload->rollup.size ?: upload->body.size;
}

struct push_transport {
	/*
	 * Try each upload once, and wait for the receipts or a stop. A failure
	 * is the reason for those that were left without a reason of their own.
	 */
	enum ctxprof_status (*send)(struct push_transport *transport,
				    struct push_upload *uploads, size_t count,
				    struct ctxprof_error *err);
	void (*free)(struct push_transport *transport);

	/* Whether the server says that it has a module's source map; or NULL.
	 */
	bool (*has_map)(struct push_transport *transport, uint64_t module);
};

bool push_is_http(const char *url);

/* These check the options but do not connect. `*out` is set even on failure. */
enum ctxprof_status push_http_transport(struct push_transport **out,
					const struct ingest_remote *remote,
					struct ctxprof_error *err);
enum ctxprof_status push_nats_transport(struct push_transport **out,
					const struct ingest_remote *remote,
					struct ctxprof_error *err);

#endif
