#include "ingest/nats/tls.h"

#include <openssl/ssl.h>
#include <pthread.h>
#include <sys/socket.h>

#define HANDSHAKE_SECONDS 3

/* Set while this thread is in a call of libnats that may create a context. */
static _Thread_local SSL_CTX **created;

/* libnats makes the socket blocking for the handshake only. */
static void on_progress(const SSL *ssl, int where, int result)
{
	const struct timeval limit = { .tv_sec = HANDSHAKE_SECONDS };
	const char *host;

	(void)result;
	if (!(where & SSL_CB_HANDSHAKE_START))
		return;
	(void)setsockopt(SSL_get_fd(ssl), SOL_SOCKET, SO_RCVTIMEO, &limit,
			 sizeof(limit));
	(void)setsockopt(SSL_get_fd(ssl), SOL_SOCKET, SO_SNDTIMEO, &limit,
			 sizeof(limit));

	/* NULL if the server was given by its address. */
	host = X509_VERIFY_PARAM_get0_host(SSL_get0_param((SSL *)ssl), 0);
	if (host)
		(void)SSL_set_tlsext_host_name((SSL *)ssl, host);
}

static void on_new_context(void *context, void *item, CRYPTO_EX_DATA *items,
			   int index, long number, void *pointer)
{
	(void)item, (void)items, (void)index, (void)number, (void)pointer;
	if (!created)
		return;
	*created = context;
	SSL_CTX_set_info_callback(context, on_progress);
}

static void register_callback(void)
{
	(void)SSL_CTX_get_ex_new_index(0, NULL, on_new_context, NULL, NULL);
}

static void report_contexts(SSL_CTX **to)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, register_callback);
	created = to;
}

natsStatus nats_tls_connect(natsConnection **connection, natsOptions *options)
{
	SSL_CTX *context;
	natsStatus status;

	report_contexts(&context);
	status = natsConnection_Connect(connection, options);
	report_contexts(NULL);
	return status;
}

natsStatus nats_tls_demand(natsOptions *options, const char *ca_file)
{
	SSL_CTX *context = NULL;
	X509_STORE *empty;
	natsStatus status;

	report_contexts(&context);
	status = natsOptions_SetSecure(options, true);
	report_contexts(NULL);
	if (status || !ca_file)
		return status;
	if (!context || !(empty = X509_STORE_new()))
		return NATS_SSL_ERROR;
	SSL_CTX_set_cert_store(context, empty);
	return natsOptions_LoadCATrustedCertificates(options, ca_file);
}
