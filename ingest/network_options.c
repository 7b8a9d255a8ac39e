#include "ingest/network_options.h"

#include <stddef.h>
#include <sys/stat.h>
#include <unistd.h>

enum ctxprof_status ingest_remote_check(const struct ingest_remote *remote,
					struct ctxprof_error *err)
{
	const char *const files[] = { remote->credentials_file,
				      remote->ca_file };

	/* Given none, the NATS library would pick a server of its own. */
	if (!remote->url[strspn(remote->url, ", ")])
		return fail(err, CTXPROF_USAGE, "the URL is empty");
	if (strchr(remote->url, '@'))
		return fail(err, CTXPROF_USAGE,
			    "a secret in the URL shows in process lists; "
			    "put it in a token or credentials file");
	for (size_t i = 0; i < ARRAY_LENGTH(files); i++)
		if (files[i] && access(files[i], R_OK))
			return fail_errno(err, "%s", files[i]);
	return CTXPROF_OK;
}

static bool parse_shard(const char *text, size_t length, uint64_t *shard)
{
	const struct span span = { text, length };

	return parse_u64(span_trim(span), shard) && *shard < INGEST_SHARDS;
}

static enum ctxprof_status parse_shards(void *field, const char *text,
					struct ctxprof_error *err)
{
	uint32_t *shards = field;

	do {
		const size_t length = strcspn(text, ",");
		const size_t dash = strcspn(text, "-,");
		const size_t end = dash < length ? dash + 1 : 0;
		uint64_t first, last;

		if (!parse_shard(text, dash, &first) ||
		    !parse_shard(text + end, length - end, &last) ||
		    first > last)
			return fail(
				err, CTXPROF_USAGE,
				"expected shards from 0 to %d, such as 0-3,8",
				INGEST_SHARDS - 1);
		while (first <= last)
			*shards |= 1U << first++;
		text += length;
	} while (*text++);
	return CTXPROF_OK;
}

static enum ctxprof_status parse_source_dir(void *field, const char *text,
					    struct ctxprof_error *err)
{
	struct stat status;

	TRY(cli_expect(!stat(text, &status) && S_ISDIR(status.st_mode),
		       "a folder", text, err));
	return cli_option_words(field, text, err);
}

#define OPTION(type, name_, argument_, parse_, field, help_) \
	{ .name = (name_),                                   \
	  .argument = (argument_),                           \
	  .help = (help_),                                   \
	  .parse = (parse_),                                 \
	  .offset = offsetof(struct type, field),            \
	  .local = true }
#define SERVER(...) OPTION(ingest_server_options, __VA_ARGS__)
#define FORWARD(...) OPTION(ingest_forward_options, __VA_ARGS__)
#define AGENT(...) OPTION(ingest_push_options, __VA_ARGS__)

const struct cli_option ingest_http_options[] = {
	SERVER("listen", "HOST:PORT", cli_option_text, listen,
	       "answer HTTP here (serve: " INGEST_DEFAULT_ADDRESS ")"),
	SERVER("token-file", "FILE", cli_option_text, token_file,
	       "demand one of the tokens in FILE"),
	SERVER("read-token-file", "FILE", cli_option_text, read_token_file,
	       "demand one of these instead for reading"),
	SERVER("tls-cert", "FILE", cli_option_text, certificate_file,
	       "speak HTTPS with this certificate chain"),
	SERVER("tls-key", "FILE", cli_option_text, key_file,
	       "the certificate's private key"),
	SERVER("source-dir", "DIR", parse_source_dir, source_dirs,
	       "let readers see the source here; may be repeated"),
	SERVER("max-body", "SIZE", cli_option_size, max_body,
	       "reject a larger upload (256M)"),
	SERVER("max-buffered", "SIZE", cli_option_size, max_buffered,
	       "memory for uploads that await a commit (512M)"),
	SERVER("max-connections", "N", cli_option_positive, max_connections,
	       "make further clients wait (1024)"),
	SERVER("request-timeout", "DURATION", cli_option_duration,
	       request_timeout, "time to send a body or read an answer (5m)"),
	{ 0 },
};

const struct cli_option ingest_nats_options[] = {
	SERVER("nats", "URL,...", cli_option_text, nats.url,
	       "merge what agents publish to NATS JetStream"),
	SERVER("shards", "LIST", parse_shards, shards,
	       "consume only these, such as 0-7 (all 16)"),
	SERVER("take-shards", NULL, cli_option_flag, take_shards,
	       "even if another store consumed them so far"),
	SERVER("nats-token-file", "FILE", cli_option_text, nats.token_file,
	       "log in to NATS with this token"),
	SERVER("nats-creds", "FILE", cli_option_text, nats.credentials_file,
	       "log in to NATS with this credentials file"),
	SERVER("ca-file", "FILE", cli_option_text, nats.ca_file,
	       "trust only these certificate authorities for NATS"),
	{ 0 },
};

bool ingest_server_options_given(const struct ingest_server_options *options)
{
	return options->listen || options->token_file ||
	       options->read_token_file || options->certificate_file ||
	       options->key_file || options->max_body ||
	       options->max_buffered || options->max_connections ||
	       options->request_timeout || options->source_dirs.count ||
	       options->nats.url || options->nats.token_file ||
	       options->nats.credentials_file || options->nats.ca_file ||
	       options->shards || options->take_shards;
}

const struct cli_option ingest_agent_options[] = {
	AGENT("to", "URL", cli_option_text, to.url,
	      "http://, https://, nats:// or tls:// (NATS over TLS)"),
	AGENT("token-file", "FILE", cli_option_text, to.token_file,
	      "present the first token in FILE"),
	AGENT("nats-creds", "FILE", cli_option_text, to.credentials_file,
	      "log in to NATS with this credentials file"),
	AGENT("ca-file", "FILE", cli_option_text, to.ca_file,
	      "trust only these certificate authorities"),
	AGENT("retry-for", "DURATION", cli_option_duration, retry_for,
	      "give up after an outage this long (--once: 30s)"),
	AGENT("force", NULL, cli_option_flag, force,
	      "merge profiles older than the ids remembered"),
	{ 0 },
};

const struct cli_option ingest_forwarding_options[] = {
	FORWARD("forward-to", "URL", cli_option_text, to.url,
		"send what changes in the store to this server"),
	FORWARD("forward-every", "DURATION", cli_option_duration, every,
		"wait this long between two rounds (1m)"),
	FORWARD("forward-token-file", "FILE", cli_option_text, to.token_file,
		"present the first token in FILE to it"),
	FORWARD("forward-ca-file", "FILE", cli_option_text, to.ca_file,
		"trust only these certificate authorities for it"),
	{ 0 },
};
