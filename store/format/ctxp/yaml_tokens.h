/* libyaml's events as small values, with aliases replaced by what they name. */
#ifndef STORE_FORMAT_CTXP_YAML_TOKENS_H
#define STORE_FORMAT_CTXP_YAML_TOKENS_H

#include "base/text.h"

enum ctxp_token_type {
	CTXP_TOKEN_END_OF_FILE,
	CTXP_TOKEN_MAPPING,
	CTXP_TOKEN_LIST,
	CTXP_TOKEN_END, /* of either */
	CTXP_TOKEN_SCALAR,
};

struct ctxp_token {
	uint32_t line;
	uint8_t type;
	char text[35]; /* a longer scalar is cut, and ends in "..." */
};

struct ctxp_tokens;

/* The bytes must outlast it. NULL when memory is out. */
struct ctxp_tokens *ctxp_tokens_new(struct bytes bytes);
void ctxp_tokens_free(struct ctxp_tokens *tokens);

/*
 * Documents follow one another with no token between them. Sets `token->line`
 * on failure too, and leaves it out of the message.
 */
enum ctxprof_status ctxp_tokens_next(struct ctxp_tokens *tokens,
				     struct ctxp_token *token,
				     struct ctxprof_error *err);

#endif
