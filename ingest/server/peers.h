/*
 * The open connections and their deadlines. libmicrohttpd times out only those
 * that are idle, so a client that sends a byte now and then would never go.
 */
#ifndef INGEST_SERVER_PEERS_H
#define INGEST_SERVER_PEERS_H

#include <microhttpd.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/queue.h>

/* Set the first three members, and zero the rest. */
struct server_peers {
	pthread_mutex_t lock;
	uint64_t patience; /* for a request that shows its right to be served */
	uint64_t most;	   /* connections */
	LIST_HEAD(, server_peer) all;
	_Atomic uint64_t count, timeouts;
};

static inline bool server_peers_near_limit(const struct server_peers *peers)
{
	return peers->count > peers->most / 4 * 3;
}

/* For MHD_OPTION_NOTIFY_CONNECTION. */
void server_peers_notify(void *peers, struct MHD_Connection *connection,
			 void **peer, enum MHD_ConnectionNotificationCode code);

/* Give an accepted request this long from now. */
void server_peer_allow(struct MHD_Connection *connection, uint64_t duration);

/*
 * Wait for the next one: for `patience`, or for a second while connections are
 * short. A new connection starts so.
 */
void server_peer_await(struct MHD_Connection *connection);

/*
 * A peer that is held outlasts its connection, until any thread lets it go. It
 * is NULL if there was no memory for one, which the other two accept.
 */
struct server_peer *server_peer_hold(struct MHD_Connection *connection);
void server_peer_let_go(struct server_peer *peer);

/* Set once nobody waits for an answer. */
const atomic_bool *server_peer_abandoned(const struct server_peer *peer);

/*
 * Cut the connections whose time is up, and mark as abandoned those and the
 * ones whose client has gone; after a stop, all.
 */
void server_peers_sweep(struct server_peers *peers);

#endif
