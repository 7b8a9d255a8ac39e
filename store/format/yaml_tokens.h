/* libyaml's events as small values, with aliases replaced by what they name. */
#ifndef STORE_FORMAT_YAML_TOKENS_H
#define STORE_FORMAT_YAML_TOKENS_H

#include "store/base/text.h"

enum ctxprof_token_type {
	CTXPROF_TOKEN_END_OF_FILE,
	CTXPROF_TOKEN_MAPPING,
	CTXPROF_TOKEN_LIST,
	CTXPROF_TOKEN_END, /* of either */
	CTXPROF_TOKEN_SCALAR,
};

struct ctxprof_token {
	uint32_t line;
	uint8_t type;
	char text[35]; /* a longer scalar is cut, and ends in "..." */
};

struct ctxprof_tokens;

/* The bytes must outlast it. NULL when memory is out. */
struct ctxprof_tokens *ctxprof_tokens_new(struct ctxprof_bytes bytes);
void ctxprof_tokens_free(struct ctxprof_tokens *tokens);

/*
 * Documents follow one another with no token between them. Sets `token->line`
 * on failure too, and leaves it out of the message.
 */
enum ctxprof_status ctxprof_tokens_next(struct ctxprof_tokens *tokens,
					struct ctxprof_token *token,
					struct ctxprof_error *err);

#endif
