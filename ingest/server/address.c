#include "ingest/server/address.h"

#include "base/text.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

/* Copies the host, without any brackets, and returns what follows it. */
static const char *split(const char *address, char host[NI_MAXHOST])
{
	const bool bracket = *address == '[';
	const size_t length = strcspn(address + bracket, bracket ? "]" : ":");
	const char *end = address + bracket + length;

	if (length >= NI_MAXHOST || (bracket && !*end))
		return NULL;
	memcpy(host, address + bracket, length);
	host[length] = '\0';
	return end + bracket;
}

static bool is_loopback(const char *numeric)
{
	struct in6_addr six;
	struct in_addr four;

	if (inet_pton(AF_INET, numeric, &four) == 1)
		return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return inet_pton(AF_INET6, numeric, &six) == 1 &&
	       IN6_IS_ADDR_LOOPBACK(&six);
}

bool server_address_is_local(const char *address)
{
	char host[NI_MAXHOST];
	const char *port = split(address, host);

	if (!port || (*port && (*port != ':' ||
				port[1 + strspn(port + 1, "0123456789")])))
		return false;
	return !strcasecmp(host, "localhost") || is_loopback(host);
}

static enum ctxprof_status describe(struct server_listener *listener,
				    const struct sockaddr *address,
				    socklen_t size, struct ctxprof_error *err)
{
	char host[NI_MAXHOST], port[NI_MAXSERV];
	const int code =
		getnameinfo(address, size, host, sizeof(host), port,
			    sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV);

	if (code)
		return fail(err, CTXPROF_IO, "%s", gai_strerror(code));
	listener->loopback = is_loopback(host);
	(void)snprintf(listener->address, sizeof(listener->address),
		       strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
	return CTXPROF_OK;
}

static enum ctxprof_status open_socket(struct server_listener *listener,
				       const struct addrinfo *at, bool anywhere,
				       struct ctxprof_error *err)
{
	struct sockaddr_storage bound;
	socklen_t size = sizeof(bound);
	enum ctxprof_status status;
	const int on = 1;
	int fd;

	TRY(describe(listener, at->ai_addr, at->ai_addrlen, err));
	if (!listener->loopback && !anywhere)
		return fail(err, CTXPROF_USAGE,
			    "an address that is not loopback needs a "
			    "token; give --token-file");
	fd = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
		    0);
	if (fd < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(fd, at->ai_addr, at->ai_addrlen) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, (struct sockaddr *)&bound, &size))
		status = fail_errno(err, "cannot listen");
	else
		status = describe(listener, (struct sockaddr *)&bound, size,
				  err);
	if (!status)
		listener->fd = fd;
	else if (fd >= 0)
		close(fd);
	return status;
}

enum ctxprof_status server_listen(struct server_listener *listener,
				  const char *address, bool anywhere,
				  struct ctxprof_error *err)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM,
					.ai_flags = AI_NUMERICSERV };
	char host[NI_MAXHOST];
	const char *port = split(address, host);
	enum ctxprof_status status;
	struct addrinfo *found;
	uint64_t number;
	int code;

	if (!port || *port != ':' || !parse_u64(span_of(port + 1), &number) ||
	    number > UINT16_MAX)
		return fail(err, CTXPROF_USAGE,
			    "--listen: expected HOST:PORT or "
			    "[IPV6]:PORT, not '%s'",
			    address);
	code = getaddrinfo(*host ? host : "127.0.0.1", port + 1, &hints,
			   &found);
	if (code)
		return fail(err, CTXPROF_IO, "%s: %s", address,
			    gai_strerror(code));
	status = open_socket(listener, found, anywhere, err);
	freeaddrinfo(found);
	return status ? fail_in(err, "%s", address) : CTXPROF_OK;
}
