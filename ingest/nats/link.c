#include "ingest/nats/link.h"

#include "base/cli/log.h"
#include "base/file.h"
#include "ingest/nats/tls.h"

#include <errno.h>
#include <stdlib.h>

/* In milliseconds. */
enum {
	RECONNECT_WAIT = 250,
	PING_INTERVAL = 10000,
	WRITE_DEADLINE = 10000,
	CLOSE_WAIT = 500,
};

enum ctxprof_status nats_check(natsStatus status, const char *doing,
			       struct ctxprof_error *err)
{
	natsStatus last;
	const char *detail, *place;

	if (!status)
		return CTXPROF_OK;
	detail = nats_GetLastError(&last);
	if (!detail || last != status)
		detail = natsStatus_GetText(status);
	else if (*detail == '(' && (place = strstr(detail, "): ")))
		detail = place + strlen("): "); /* past a source position */
	return fail(err, CTXPROF_BUSY, "NATS: cannot %s: %s", doing, detail);
}

static void on_trouble(natsConnection *connection, natsSubscription *inbox,
		       natsStatus status, void *context)
{
	(void)connection;
	(void)inbox;
	(void)context;
	cli_log("NATS: %s", natsStatus_GetText(status));
}

static natsStatus set_servers(natsOptions *options, const char *list)
{
	const char **servers =
		(const char **)calloc(strlen(list) / 2 + 1, sizeof(*servers));
	char *copy = strdup(list), *rest = copy, *server;
	natsStatus status = servers && copy ? NATS_OK : NATS_NO_MEMORY;
	int count = 0;

	while (!status && (server = strsep(&rest, ", ")))
		if (*server)
			servers[count++] = server;
	if (!status)
		status = natsOptions_SetServers(options, servers, count);
	free((void *)servers);
	free(copy);
	return status;
}

static natsStatus set_options(natsOptions *options,
			      const struct nats_link *link)
{
	const struct ingest_remote *remote = link->remote;
	natsStatus status = set_servers(options, remote->url);

	if (!status)
		status = natsOptions_SetName(options, "ctxprof");
	if (!status)
		status = natsOptions_SetReconnectWait(options, RECONNECT_WAIT);
	if (!status)
		status = natsOptions_SetPingInterval(options, PING_INTERVAL);
	if (!status)
		status = natsOptions_SetWriteDeadline(options, WRITE_DEADLINE);
	if (!status)
		status = natsOptions_SetFailRequestsOnDisconnect(options, true);
	if (!status)
		status = natsOptions_SetErrorHandler(options, on_trouble, NULL);
	if (!status && link->tokens.count)
		status = natsOptions_SetToken(options, link->tokens.items[0]);
	if (!status && remote->credentials_file)
		status = natsOptions_SetUserCredentialsFromFiles(
			options, remote->credentials_file, NULL);

	/* One tls:// among the servers holds for all, discovered ones included.
	 */
	if (!status && (remote->ca_file || strcasestr(remote->url, "tls://")))
		status = nats_tls_demand(options, remote->ca_file);
	return status;
}

/* The library would take a carriage return for a part of the key. */
static enum ctxprof_status check_credentials(const char *path,
					     struct ctxprof_error *err)
{
	struct buffer text = { 0 };
	enum ctxprof_status status = file_load(path, &text, NULL, err);

	if (!status && text.size && memchr(text.data, '\r', text.size))
		status = fail(err, CTXPROF_USAGE,
			      "its lines must end in LF, not CRLF");
	buffer_release(&text);
	return status ? fail_in(err, "%s", path) : CTXPROF_OK;
}

enum ctxprof_status nats_link_init(struct nats_link *link,
				   const struct ingest_remote *remote,
				   struct ctxprof_error *err)
{
	natsOptions *options = NULL;
	natsStatus status;

	*link = (struct nats_link){ .remote = remote,
				    .tokens.path = remote->token_file };
	TRY(ingest_remote_check(remote, err));
	if (remote->credentials_file)
		TRY(check_credentials(remote->credentials_file, err));
	TRY(ingest_tokens_load(&link->tokens, err));
	status = natsOptions_Create(&options) ?: set_options(options, link);
	natsOptions_Destroy(options);
	return nats_check(status, "use these options", err);
}

enum ctxprof_status nats_link_open(struct nats_link *link, const char *subject,
				   struct ctxprof_error *err)
{
	jsOptions waits = { .Wait = NATS_REQUEST_WAIT };
	natsOptions *options = NULL;
	natsStatus status;

	TRY(ingest_tokens_load(&link->tokens, err));
	status = natsOptions_Create(&options) ?: set_options(options, link);
	if (!status)
		status = nats_tls_connect(&link->connection, options);
	if (!status)
		status = natsConnection_JetStream(&link->stream,
						  link->connection, &waits);
	if (!status)
		status = natsConnection_SubscribeSync(
			&link->inbox, link->connection, subject);
	natsOptions_Destroy(options);
	if (!nats_check(status, "connect", err))
		return CTXPROF_OK;
	if (status == NATS_SECURE_CONNECTION_WANTED)
		error_set(err, CTXPROF_BUSY,
			  "NATS: cannot connect: the server does not require "
			  "TLS, "
			  "and libnats cannot use it where it is optional "
			  "(allow_non_tls)");
	else if (status == NATS_SSL_ERROR && errno == EAGAIN)
		error_set(err, CTXPROF_BUSY,
			  "NATS: cannot connect: the TLS handshake timed out");
	nats_link_close(link);
	return error_status(err);
}

bool nats_link_is_open(const struct nats_link *link)
{
	return link->connection && !natsConnection_IsClosed(link->connection);
}

void nats_link_close(struct nats_link *link)
{
	if (link->connection && natsConnection_Status(link->connection) ==
					NATS_CONN_STATUS_CONNECTED)
		(void)natsConnection_FlushTimeout(link->connection, CLOSE_WAIT);
	natsSubscription_Destroy(link->inbox);
	jsCtx_Destroy(link->stream);
	natsConnection_Destroy(link->connection);
	link->inbox = NULL;
	link->stream = NULL;
	link->connection = NULL;
}

void nats_link_release(struct nats_link *link)
{
	nats_link_close(link);
	(void)nats_CloseAndWait(CLOSE_WAIT);
}
