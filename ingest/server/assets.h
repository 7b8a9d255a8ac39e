/* The web page: static files that ask the HTTP API for all that they show. */
#ifndef INGEST_SERVER_ASSETS_H
#define INGEST_SERVER_ASSETS_H

/* The Content-Security-Policy to serve them with. */
#define SERVER_ASSET_POLICY                                         \
	"default-src 'none'; script-src 'self'; style-src 'self'; " \
	"img-src 'self'; connect-src 'self'; base-uri 'none'; "     \
	"form-action 'none'; frame-ancestors 'none'; "              \
	"require-trusted-types-for 'script'"

struct server_asset {
	const char *path; /* "/", or one that starts with "/web/" */
	const char *type; /* for Content-Type */
	const char *text;
};

/*
 * The file at a URL's path, or NULL. None holds anything from a store, so they
 * need no token: the page asks its user for one.
 */
const struct server_asset *server_asset_find(const char *path);

#endif
