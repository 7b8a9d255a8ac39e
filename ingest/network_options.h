/* The options of the verbs that use the network. Zero means the default. */
#ifndef INGEST_NETWORK_OPTIONS_H
#define INGEST_NETWORK_OPTIONS_H

#include "base/cli/option.h"
#include "base/clock.h"

#define INGEST_DEFAULT_ADDRESS "127.0.0.1:8470"

#define INGEST_DEFAULT_REQUEST_TIMEOUT (5 * MINUTE)

/* Agents and merge servers must agree on it, so it is not an option. */
#define INGEST_SHARDS 16

/* Where to connect, and how to be let in. */
struct ingest_remote {
	const char *url;
	const char *token_file;
	const char *credentials_file; /* NATS only */
	const char *ca_file;
};

/* Refuses a URL that is empty or holds a secret, and unreadable files. */
enum ctxprof_status ingest_remote_check(const struct ingest_remote *remote,
					struct ctxprof_error *err);

struct ingest_server_options {
	const char *listen;
	const char *token_file, *read_token_file;
	const char *certificate_file, *key_file;
	uint64_t max_body, max_buffered, max_connections;
	uint64_t request_timeout;
	struct cli_words source_dirs;

	struct ingest_remote nats;
	uint32_t shards; /* a bit for each */
	bool take_shards;
};

/* Both are over a struct ingest_server_options. */
extern const struct cli_option ingest_http_options[];
extern const struct cli_option ingest_nats_options[];

/* Whether any option of those two tables was given. */
bool ingest_server_options_given(const struct ingest_server_options *options);

struct ingest_push_options {
	struct ingest_remote to;
	uint64_t retry_for;
	bool force;
};

extern const struct cli_option ingest_agent_options[];

struct ingest_forward_options {
	struct ingest_remote to;
	uint64_t every;
};

extern const struct cli_option ingest_forwarding_options[];

#endif
