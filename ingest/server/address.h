/* HOST:PORT, as --listen and the Host header have it. */
#ifndef INGEST_SERVER_ADDRESS_H
#define INGEST_SERVER_ADDRESS_H

#include "base/error.h"

#include <netdb.h>

struct server_listener {
	int fd;
	bool loopback;
	char address[NI_MAXHOST + NI_MAXSERV + 3]; /* with the port it got */
};

/* An empty HOST is 127.0.0.1. Unless `anywhere`, it must be a loopback one. */
enum ctxprof_status server_listen(struct server_listener *listener,
				  const char *address, bool anywhere,
				  struct ctxprof_error *err);

/* Whether HOST[:PORT] names this machine whatever DNS may say. */
bool server_address_is_local(const char *address);

#endif
