/*
 * The open connections and their deadlines. libmicrohttpd times out only those
 * that are idle, so a client that sends a byte now and then would never go.
 */
#ifndef INGEST_SERVER_PEERS_H
#define INGEST_SERVER_PEERS_H

#include <microhttpd.h>
#include <pthread.h>
#include <sys/queue.h>

/* Set `lock` and `patience`, and zero the rest. */
struct server_peers {
	pthread_mutex_t lock;
	uint64_t patience; /* for a request's headers */
	LIST_HEAD(, server_peer) all;
	_Atomic uint64_t count, timeouts;
};

/* For MHD_OPTION_NOTIFY_CONNECTION. */
void server_peers_notify(void *peers, struct MHD_Connection *connection,
			 void **peer, enum MHD_ConnectionNotificationCode code);

/* Give the connection this long from now; with 0, as long as it takes. */
void server_peer_allow(struct MHD_Connection *connection, uint64_t duration);

/* Cut the connections whose time is up, or whose client has gone. */
void server_peers_sweep(struct server_peers *peers);

#endif
