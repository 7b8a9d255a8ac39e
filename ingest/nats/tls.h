/*
 * What libnats 3.4 leaves out of TLS: a time limit on the handshake, the
 * server's name in it (SNI), and a way not to trust the system's authorities.
 * It does not show its SSL_CTX, so OpenSSL is asked to report the ones that it
 * creates.
 */
#ifndef INGEST_NATS_TLS_H
#define INGEST_NATS_TLS_H

#include <nats/nats.h>

/* natsConnection_Connect. It too may start TLS, if a server demands that. */
natsStatus nats_tls_connect(natsConnection **connection, natsOptions *options);

/* Demand TLS, once; with a `ca_file`, trust only the authorities in it. */
natsStatus nats_tls_demand(natsOptions *options, const char *ca_file);

#endif
