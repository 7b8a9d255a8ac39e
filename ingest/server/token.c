#include "ingest/server/token.h"

#include "store/base/file.h"

#include <gnutls/gnutls.h>
#include <sys/stat.h>

static bool is_token(struct ctxprof_span line)
{
	for (size_t i = 0; i < line.length; i++)
		if (line.text[i] <= ' ' || line.text[i] > '~')
			return false;
	return line.length < CTXPROF_TOKEN_SIZE;
}

/* Tokens are padded with zeros, so that all compare alike. */
static void pad(char to[CTXPROF_TOKEN_SIZE], struct ctxprof_span token)
{
	memset(to, 0, CTXPROF_TOKEN_SIZE);
	memcpy(to, token.text, token.length);
}

static enum ctxprof_status parse(struct ctxprof_tokens *tokens,
				 struct ctxprof_bytes text,
				 struct ctxprof_error *err)
{
	struct ctxprof_lines lines;
	struct ctxprof_span line;
	size_t count = 0;

	CTXPROF_TRY(ctxprof_lines_init(&lines, text, err));
	while (ctxprof_lines_next(&lines, &line)) {
		if (*line.text == '#')
			continue;
		if (!is_token(line))
			return ctxprof_fail(
				err, CTXPROF_USAGE,
				"line %zu: a token is up to %d printable ASCII "
				"characters, without spaces",
				lines.number, CTXPROF_TOKEN_SIZE - 1);
		if (count == CTXPROF_MAX_TOKENS)
			return ctxprof_fail(err, CTXPROF_USAGE,
					    "more tokens than the limit of %d",
					    CTXPROF_MAX_TOKENS);
		pad(tokens->items[count++], line);
	}
	if (!count)
		return ctxprof_fail(err, CTXPROF_USAGE, "holds no token");
	tokens->count = count;
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_tokens_load(struct ctxprof_tokens *tokens,
					struct ctxprof_error *err)
{
	struct ctxprof_buffer text = { 0 };
	enum ctxprof_status status;
	struct stat file;

	if (!tokens->path || tokens->fixed)
		return CTXPROF_OK;
	tokens->count = 0;
	status = ctxprof_file_load(tokens->path, &text, NULL, err);
	if (!status)
		status = parse(tokens, ctxprof_buffer_bytes(&text), err);
	ctxprof_buffer_release(&text);
	if (status) {
		if (ctxprof_status_rejects(status))
			err->status = CTXPROF_USAGE;
		return ctxprof_fail_in(err, "%s", tokens->path);
	}
	tokens->fixed = !strcmp(tokens->path, "-") ||
			(!stat(tokens->path, &file) && !S_ISREG(file.st_mode));
	return CTXPROF_OK;
}

bool ctxprof_tokens_have(const struct ctxprof_tokens *tokens,
			 struct ctxprof_span offered)
{
	char padded[CTXPROF_TOKEN_SIZE];
	bool found = false;

	if (!is_token(offered))
		return false;
	pad(padded, offered);
	for (size_t i = 0; i < tokens->count; i++)
		found |= !gnutls_memcmp(tokens->items[i], padded,
					sizeof(padded));
	return found;
}
