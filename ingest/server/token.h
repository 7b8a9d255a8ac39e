/*
 * A file of bearer tokens, one to a line, so that an old and a new one can both
 * be valid while hosts change over. No message ever quotes a token.
 */
#ifndef INGEST_SERVER_TOKEN_H
#define INGEST_SERVER_TOKEN_H

#include "store/base/text.h"

#define CTXPROF_MAX_TOKENS 32
#define CTXPROF_TOKEN_SIZE 512 /* with its NUL */

/* Set `path`, which is NULL if there is no file, and zero the rest. */
struct ctxprof_tokens {
	const char *path;
	bool fixed; /* read from a pipe, which cannot be read again */
	size_t count;
	char items[CTXPROF_MAX_TOKENS][CTXPROF_TOKEN_SIZE];
};

/* Read the file, again if need be. After a failure there are no tokens. */
enum ctxprof_status ctxprof_tokens_load(struct ctxprof_tokens *tokens,
					struct ctxprof_error *err);

/* Takes a time that does not depend on the tokens' bytes or lengths. */
bool ctxprof_tokens_have(const struct ctxprof_tokens *tokens,
			 struct ctxprof_span offered);

#endif
