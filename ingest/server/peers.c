#include "ingest/server/peers.h"

#include "base/cli/stop.h"
#include "base/clock.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>

#define PATIENCE_NEAR_LIMIT SECOND

struct server_peer {
	LIST_ENTRY(server_peer) link;
	int fd;
	atomic_bool abandoned;
	atomic_uint holders; /* the connection is one */
	bool cut;

	/* `allowed` is 0 while no request has been accepted. */
	_Atomic uint64_t since, allowed;
};

/* It is read several times for each request, and a tick does not matter. */
static uint64_t now(void)
{
	return clock_read(CLOCK_MONOTONIC_COARSE);
}

static struct server_peer *add(struct server_peers *peers, int fd)
{
	struct server_peer *peer = calloc(1, sizeof(*peer));

	if (!peer) {
		(void)shutdown(fd, SHUT_RDWR);
		return NULL;
	}
	peer->fd = fd;
	peer->holders = 1;
	peer->since = now();
	pthread_mutex_lock(&peers->lock);
	LIST_INSERT_HEAD(&peers->all, peer, link);
	pthread_mutex_unlock(&peers->lock);
	peers->count++;
	return peer;
}

/* The library closes the socket after this, so a listed one is still ours. */
static void drop(struct server_peers *peers, struct server_peer *peer)
{
	pthread_mutex_lock(&peers->lock);
	LIST_REMOVE(peer, link);
	pthread_mutex_unlock(&peers->lock);
	peers->count--;
	peer->abandoned = true;
	server_peer_let_go(peer);
}

void server_peers_notify(void *peers, struct MHD_Connection *connection,
			 void **peer, enum MHD_ConnectionNotificationCode code)
{
	const union MHD_ConnectionInfo *info = MHD_get_connection_info(
		connection, MHD_CONNECTION_INFO_CONNECTION_FD);

	if (code == MHD_CONNECTION_NOTIFY_STARTED)
		*peer = add(peers, info->connect_fd);
	else if (*peer)
		drop(peers, *peer);
}

/* NULL if there was no memory for one. */
static struct server_peer *peer_of(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection,
				       MHD_CONNECTION_INFO_SOCKET_CONTEXT)
		->socket_context;
}

void server_peer_allow(struct MHD_Connection *connection, uint64_t duration)
{
	struct server_peer *peer = peer_of(connection);

	/* The sweep reads them in the other order, so it never cuts too soon.
	 */
	if (peer) {
		peer->since = now();
		peer->allowed = duration;
	}
}

void server_peer_await(struct MHD_Connection *connection)
{
	server_peer_allow(connection, 0);
}

struct server_peer *server_peer_hold(struct MHD_Connection *connection)
{
	struct server_peer *peer = peer_of(connection);

	if (peer)
		peer->holders++;
	return peer;
}

void server_peer_let_go(struct server_peer *peer)
{
	if (peer && !--peer->holders)
		free(peer);
}

const atomic_bool *server_peer_abandoned(const struct server_peer *peer)
{
	return peer ? &peer->abandoned : NULL;
}

static bool has_hung_up(const struct server_peer *peer)
{
	struct pollfd socket = { .fd = peer->fd, .events = POLLRDHUP };

	return poll(&socket, 1, 0) > 0;
}

static bool is_overdue(const struct server_peer *peer, uint64_t patience)
{
	const uint64_t allowed = peer->allowed ?: patience;
	const uint64_t since = peer->since;

	return now() - since > allowed;
}

void server_peers_sweep(struct server_peers *peers)
{
	const uint64_t patience =
		server_peers_near_limit(peers)
			? MIN(peers->patience, PATIENCE_NEAR_LIMIT)
			: peers->patience;

	pthread_mutex_lock(&peers->lock);
	for (struct server_peer *peer = LIST_FIRST(&peers->all); peer;
	     peer = LIST_NEXT(peer, link)) {
		if (!peer->cut && is_overdue(peer, patience)) {
			peer->abandoned = peer->cut = true;
			peers->timeouts++;
			(void)shutdown(peer->fd, SHUT_RDWR);
		} else if (has_hung_up(peer)) {
			/*
			 * The library misses a hang-up that arrives together
			 * with data. This makes epoll report it again.
			 */
			peer->abandoned = true;
			(void)shutdown(peer->fd, SHUT_RD);
		} else if (stop_requested()) {
			peer->abandoned = true;
		}
	}
	pthread_mutex_unlock(&peers->lock);
}
