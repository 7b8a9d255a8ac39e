#include "ingest/server/access.h"

#include "base/cli/log.h"
#include "ingest/server/address.h"

#include <strings.h>

static const struct server_denial foreign_host = {
	403, "forbidden_host",
	"a server without a token answers only as localhost or a loopback "
	"address; behind a proxy, give it --token-file"
};
static const struct server_denial foreign_origin = {
	403, "forbidden_origin", "pages of other sites may not use this server"
};
static const struct server_denial no_token = {
	401, "unauthorized", "a valid token is needed, as Authorization: Bearer"
};
static const struct server_denial wrong_token[] = {
	[SERVER_MAY_WRITE] = { 403, "forbidden", "this token may not write" },
	[SERVER_MAY_READ] = { 403, "forbidden", "this token may not read" },
};

enum ctxprof_status
server_access_init(struct server_access *access,
		   const struct ingest_server_options *options,
		   struct ctxprof_error *err)
{
	*access = (struct server_access){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.tokens[SERVER_MAY_WRITE].path = options->token_file,
		.tokens[SERVER_MAY_READ].path = options->read_token_file,
	};
	for (size_t i = 0; i < ARRAY_LENGTH(access->tokens); i++)
		TRY(ingest_tokens_load(&access->tokens[i], err));
	return CTXPROF_OK;
}

void server_access_refresh(struct server_access *access)
{
	for (size_t i = 0; i < ARRAY_LENGTH(access->tokens); i++) {
		struct ingest_tokens *kept = &access->tokens[i], fresh = *kept;
		struct ctxprof_error err;

		if (ingest_tokens_load(&fresh, &err) && kept->count)
			cli_log("%s; refusing its tokens", err.message);
		pthread_mutex_lock(&access->lock);
		kept->count = fresh.count;
		memcpy(kept->items, fresh.items, sizeof(kept->items));
		pthread_mutex_unlock(&access->lock);
	}
}

bool server_access_has_tokens(const struct server_access *access)
{
	return access->tokens[SERVER_MAY_WRITE].path ||
	       access->tokens[SERVER_MAY_READ].path;
}

/* Schemes are not compared, because a proxy in front may speak HTTPS. */
static bool is_same_origin(const struct server_caller *caller)
{
	const char *slashes = strstr(caller->origin, "://");

	return slashes && caller->host &&
	       !strcasecmp(slashes + strlen("://"), caller->host);
}

static bool is_foreign(const struct server_caller *caller,
		       enum server_right right)
{
	const char *site = caller->fetch_site, *mode = caller->fetch_mode;

	/*
	 * A browser sends Origin for our own scripts, but not for our queries,
	 * and a proxy may have changed Host. Those files are the same for
	 * everybody.
	 */
	if (right != SERVER_MAY_VISIT && caller->origin &&
	    !is_same_origin(caller))
		return true;
	if (!site || !strcmp(site, "same-origin") || !strcmp(site, "none"))
		return false;

	/* Whoever links to us does not get to see the answer. */
	return right == SERVER_MAY_WRITE || !mode || strcmp(mode, "navigate");
}

static const struct server_denial *check_token(struct server_access *access,
					       const char *header,
					       enum server_right right)
{
	static const char scheme[] = "Bearer ";
	const struct ingest_tokens *readers = &access->tokens[SERVER_MAY_READ];
	struct span token;
	bool writes, reads;

	if (!header || strncasecmp(header, scheme, strlen(scheme)))
		return &no_token;
	token = span_trim(span_of(header + strlen(scheme)));
	pthread_mutex_lock(&access->lock);
	writes = ingest_tokens_have(&access->tokens[SERVER_MAY_WRITE], token);
	reads = readers->path ? ingest_tokens_have(readers, token) : writes;
	pthread_mutex_unlock(&access->lock);
	if (right == SERVER_MAY_WRITE ? writes : reads)
		return NULL;
	return writes || reads ? &wrong_token[right] : &no_token;
}

const struct server_denial *
server_access_check(struct server_access *access,
		    const struct server_caller *caller, enum server_right right)
{
	if (is_foreign(caller, right))
		return &foreign_origin;
	if (server_access_has_tokens(access))
		return right == SERVER_MAY_VISIT
			       ? NULL
			       : check_token(access, caller->authorization,
					     right);

	/* A site that points its own name at us passes as the same origin. */
	if (caller->host && !server_address_is_local(caller->host))
		return &foreign_host;
	return NULL;
}
