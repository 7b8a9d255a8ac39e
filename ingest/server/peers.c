#include "ingest/server/peers.h"

#include "base/clock.h"

#include <poll.h>
#include <stdlib.h>

struct server_peer {
	LIST_ENTRY(server_peer) link;
	int fd;
	_Atomic uint64_t deadline;
};

static struct server_peer *add(struct server_peers *peers, int fd)
{
	struct server_peer *peer = malloc(sizeof(*peer));

	if (!peer) {
		(void)shutdown(fd, SHUT_RDWR);
		return NULL;
	}
	peer->fd = fd;
	peer->deadline = clock_uptime() + peers->patience;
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
	free(peer);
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

void server_peer_allow(struct MHD_Connection *connection, uint64_t duration)
{
	const union MHD_ConnectionInfo *info = MHD_get_connection_info(
		connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT);
	struct server_peer *peer = info->socket_context;
	uint64_t deadline;

	if (!duration ||
	    __builtin_add_overflow(clock_uptime(), duration, &deadline))
		deadline = UINT64_MAX;
	if (peer)
		peer->deadline = deadline;
}

/*
 * The library misses a hang-up that arrives together with data, and a cut
 * upload would keep its memory until it times out. This makes epoll report it
 * again.
 */
static void repeat_hang_up(int fd)
{
	struct pollfd hung_up = { .fd = fd, .events = POLLRDHUP };

	if (poll(&hung_up, 1, 0) > 0)
		(void)shutdown(fd, SHUT_RD);
}

void server_peers_sweep(struct server_peers *peers)
{
	const uint64_t now = clock_uptime();

	pthread_mutex_lock(&peers->lock);
	for (struct server_peer *peer = LIST_FIRST(&peers->all); peer;
	     peer = LIST_NEXT(peer, link)) {
		repeat_hang_up(peer->fd);
		if (peer->deadline > now)
			continue;
		peer->deadline = UINT64_MAX;
		peers->timeouts++;
		(void)shutdown(peer->fd, SHUT_RDWR);
	}
	pthread_mutex_unlock(&peers->lock);
}
