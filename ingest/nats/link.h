/*
 * How profiles travel over NATS JetStream, and the connection of either end.
 *
 * The stream is only a buffer. JetStream acknowledges a message before it has
 * synced it, so an agent keeps its file until the merge server's receipt
 * arrives, and publishes it again if none does. The store knows a repeat by its
 * id, and a repeat meets the same store because each shard belongs to one.
 */
#ifndef INGEST_NATS_LINK_H
#define INGEST_NATS_LINK_H

#include "ingest/network_options.h"
#include "ingest/token.h"

#include <nats/nats.h>

#define NATS_STREAM "CTXPROF"
#define NATS_SUBJECTS "ctxprof.in.>"
#define NATS_SHARD "ctxprof.in.shard.%u"
#define NATS_PART "ctxprof.in.part" /* and a dot, and the shard */
#define NATS_SHARD_AND_PARTS "ctxprof.in.*.%u"
#define NATS_RECEIPT "ctxprof.receipt.%s.%s" /* agent, profile */
#define NATS_SUBJECT_SIZE 96
#define NATS_REQUEST_WAIT 3000 /* milliseconds */

/* The headers of a message to a shard. */
#define NATS_ID "Nats-Msg-Id"
#define NATS_AGENT "Ctxprof-Agent"
#define NATS_PARAMETERS "Ctxprof-Parameters"

/*
 * A larger profile is published in parts first. The message to its shard then
 * has this header, and holds 64-bit numbers: the profile's size, its XXH3 hash,
 * and the sequence number of each part.
 */
#define NATS_IN_PARTS "Ctxprof-In-Parts"
#define NATS_PART_SIZE ((size_t)256 << 10)

struct nats_link {
	const struct ingest_remote *remote;
	struct ingest_tokens tokens;

	/* NULL while it is closed. */
	natsConnection *connection;
	jsCtx *stream;
	natsSubscription *inbox;
};

/* Checks what can be checked without connecting. */
enum ctxprof_status nats_link_init(struct nats_link *link,
				   const struct ingest_remote *remote,
				   struct ctxprof_error *err);

/*
 * Connect, and have `inbox` receive `subject`. An open link reconnects by
 * itself for a while; after that it must be closed and opened again.
 */
enum ctxprof_status nats_link_open(struct nats_link *link, const char *subject,
				   struct ctxprof_error *err);
bool nats_link_is_open(const struct nats_link *link);
void nats_link_close(struct nats_link *link);

/* Close it for good, and end the library's threads. */
void nats_link_release(struct nats_link *link);

/* Turns the failure of the thread's last call into CTXPROF_BUSY. */
enum ctxprof_status nats_check(natsStatus status, const char *doing,
			       struct ctxprof_error *err);

static inline struct bytes nats_body(const natsMsg *message)
{
	return (struct bytes){
		(const uint8_t *)natsMsg_GetData(message),
		(size_t)natsMsg_GetDataLength(message),
	};
}

#endif
