#include "ingest/token.h"

#include "base/file.h"

#include <gnutls/gnutls.h>
#include <sys/stat.h>

static bool is_token(struct span line)
{
	for (size_t i = 0; i < line.length; i++)
		if (line.text[i] <= ' ' || line.text[i] > '~')
			return false;
	return line.length < INGEST_TOKEN_SIZE;
}

/* Tokens are padded with zeros, so that all compare alike. */
static void pad(char to[INGEST_TOKEN_SIZE], struct span token)
{
	memset(to, 0, INGEST_TOKEN_SIZE);
	memcpy(to, token.text, token.length);
}

static enum ctxprof_status parse(struct ingest_tokens *tokens,
				 struct bytes text, struct ctxprof_error *err)
{
	struct lines lines;
	struct span line;
	size_t count = 0;

	TRY(lines_init(&lines, text, err));
	while (lines_next(&lines, &line)) {
		if (*line.text == '#')
			continue;
		if (!is_token(line))
			return fail(
				err, CTXPROF_USAGE,
				"line %zu: a token is up to %d printable ASCII "
				"characters, without spaces",
				lines.number, INGEST_TOKEN_SIZE - 1);
		if (count == INGEST_MAX_TOKENS)
			return fail(err, CTXPROF_USAGE,
				    "more tokens than the limit of %d",
				    INGEST_MAX_TOKENS);
		pad(tokens->items[count++], line);
	}
	if (!count)
		return fail(err, CTXPROF_USAGE, "holds no token");
	tokens->count = count;
	return CTXPROF_OK;
}

enum ctxprof_status ingest_tokens_load(struct ingest_tokens *tokens,
				       struct ctxprof_error *err)
{
	struct buffer text = { 0 };
	enum ctxprof_status status;
	struct stat file;

	if (!tokens->path || tokens->fixed)
		return CTXPROF_OK;
	tokens->count = 0;
	status = file_load(tokens->path, &text, NULL, err);
	if (!status)
		status = parse(tokens, buffer_bytes(&text), err);
	buffer_release(&text);
	if (status) {
		if (status_rejects(status))
			err->status = CTXPROF_USAGE;
		return fail_in(err, "%s", tokens->path);
	}
	tokens->fixed = !strcmp(tokens->path, "-") ||
			(!stat(tokens->path, &file) && !S_ISREG(file.st_mode));
	return CTXPROF_OK;
}

bool ingest_tokens_have(const struct ingest_tokens *tokens, struct span offered)
{
	char padded[INGEST_TOKEN_SIZE];
	bool found = false;

	if (!is_token(offered))
		return false;
	pad(padded, offered);
	for (size_t i = 0; i < tokens->count; i++)
		found |= !gnutls_memcmp(tokens->items[i], padded,
					sizeof(padded));
	return found;
}
