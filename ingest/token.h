/*
 * A file of bearer tokens, one to a line, so that an old and a new one can both
 * be valid while hosts change over. No message ever quotes a token.
 */
#ifndef INGEST_TOKEN_H
#define INGEST_TOKEN_H

#include "base/text.h"

#define INGEST_MAX_TOKENS 32
#define INGEST_TOKEN_SIZE 512 /* with its NUL */

/* Set `path`, which is NULL if there is no file, and zero the rest. */
struct ingest_tokens {
	const char *path;
	bool fixed; /* read from a pipe, which cannot be read again */
	size_t count;
	char items[INGEST_MAX_TOKENS][INGEST_TOKEN_SIZE];
};

/* Read the file, again if need be. After a failure there are no tokens. */
enum ctxprof_status ingest_tokens_load(struct ingest_tokens *tokens,
				       struct ctxprof_error *err);

/* Takes a time that does not depend on the tokens' bytes or lengths. */
bool ingest_tokens_have(const struct ingest_tokens *tokens,
			struct span offered);

#endif
