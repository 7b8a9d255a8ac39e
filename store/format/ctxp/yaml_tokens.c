#include "store/format/ctxp/yaml_tokens.h"

#include "base/array.h"
#include "base/index.h"

#include <ctype.h>
#include <xxhash.h>
#include <yaml.h>

/* Aliases may repeat this many tokens, and so many more for each one read. */
#define ALIAS_ALLOWANCE 1000000
#define ALIAS_FACTOR 16

struct anchor {
	uint64_t name;	   /* its hash */
	size_t start, end; /* on the tape */
	size_t depth;	   /* at which it was opened */
};

struct ctxp_tokens {
	yaml_parser_t parser;
	struct buffer text;	 /* the input, if lines had to be broken */
	ARRAY(size_t) new_lines; /* the numbers of those that this made */
	size_t new_lines_passed;
	size_t depth;
	uint64_t read, repeated;

	/* The tokens of everything that has an anchor. */
	ARRAY(struct ctxp_token) tape;
	ARRAY(struct anchor) open, anchors;
	struct hash_index index; /* of `anchors` */
	struct anchor replay;	 /* what is left of the last alias */
};

/* The column of the dash in "Key: - item" or "Key: -", or else 0. */
static size_t dash_after_key(const uint8_t *line, size_t length)
{
	size_t at = 0;

	while (at < length && (isalpha(line[at]) || strchr(" -", line[at])))
		at++;
	if (at + 2 >= length || line[at] != ':' || line[at + 1] != ' ')
		return 0;
	at++;
	while (at < length && line[at] == ' ')
		at++;
	if (at == length || line[at] != '-' ||
	    (at + 1 < length && line[at + 1] != ' '))
		return 0;
	return at;
}

/*
 * LLVM reads a list that starts on the line of its key, and its tests write
 * that, but it is not YAML. So such a dash gets a line of its own, at the same
 * column. False when memory is out.
 */
static bool break_lines(struct ctxp_tokens *tokens, struct bytes bytes)
{
	struct buffer *text = &tokens->text;
	size_t copied = 0, number = 0;

	for (size_t start = 0, end; start < bytes.size; start = end + 1) {
		const uint8_t *line = bytes.data + start;
		size_t column;
		uint8_t *gap;

		for (end = start; end < bytes.size && bytes.data[end] != '\n' &&
				  bytes.data[end] != '\r';)
			end++;
		number += !start || line[-1] != '\r' || *line != '\n';
		if (!(column = dash_after_key(line, end - start)))
			continue;
		buffer_put(text, bytes.data + copied, start + column - copied);
		copied = start + column;
		gap = buffer_extend(text, 1 + column);
		if (!gap || !array_push(&tokens->new_lines, ++number))
			return false;
		*gap = '\n';
		memset(gap + 1, ' ', column);
	}
	if (copied)
		buffer_put(text, bytes.data + copied, bytes.size - copied);
	return !text->failed;
}

/* In the file as it was, of a place no earlier than the last one asked about.
 */
static uint32_t line_of(struct ctxp_tokens *tokens, yaml_mark_t mark)
{
	size_t *passed = &tokens->new_lines_passed;

	while (*passed < tokens->new_lines.count &&
	       tokens->new_lines.items[*passed] <= mark.line + 1)
		++*passed;
	return (uint32_t)(mark.line + 1 - *passed);
}

struct ctxp_tokens *ctxp_tokens_new(struct bytes bytes)
{
	struct ctxp_tokens *tokens = calloc(1, sizeof(*tokens));

	if (!tokens || !yaml_parser_initialize(&tokens->parser)) {
		free(tokens);
		return NULL;
	}
	if (!break_lines(tokens, bytes)) {
		ctxp_tokens_free(tokens);
		return NULL;
	}
	if (tokens->text.size)
		bytes = buffer_bytes(&tokens->text);
	yaml_parser_set_input_string(&tokens->parser, bytes.data, bytes.size);
	return tokens;
}

void ctxp_tokens_free(struct ctxp_tokens *tokens)
{
	if (!tokens)
		return;
	yaml_parser_delete(&tokens->parser);
	buffer_release(&tokens->text);
	free(tokens->new_lines.items);
	free(tokens->tape.items);
	free(tokens->open.items);
	free(tokens->anchors.items);
	index_release(&tokens->index);
	free(tokens);
}

static uint64_t hash_name(const yaml_char_t *name)
{
	return XXH3_64bits(name, strlen((const char *)name));
}

static uint64_t name_at(const void *anchors, size_t position)
{
	return ((const struct anchor *)anchors)[position].name;
}

static struct anchor *find_anchor(struct ctxp_tokens *tokens, uint64_t name)
{
	if (tokens->anchors.count)
		index_probe(slot, &tokens->index, name)
			if (tokens->anchors.items[*slot].name == name)
				return &tokens->anchors.items[*slot];
	return NULL;
}

/* Puts a token on the tape, and makes known the anchor that it completes. */
static bool record(struct ctxp_tokens *tokens, struct ctxp_token token)
{
	struct anchor last = tokens->open.items[tokens->open.count - 1], *known;

	if (!array_push(&tokens->tape, token))
		return false;
	if (last.depth != tokens->depth)
		return true;
	tokens->open.count--;
	last.end = tokens->tape.count;
	if ((known = find_anchor(tokens, last.name))) {
		*known = last;
		return true;
	}
	return array_push(&tokens->anchors, last) &&
	       index_update(&tokens->index, tokens->anchors.items,
			    tokens->anchors.count, name_at);
}

static enum ctxprof_status start_replay(struct ctxp_tokens *tokens,
					const yaml_char_t *name,
					struct ctxprof_error *err)
{
	const struct anchor *anchor = find_anchor(tokens, hash_name(name));

	if (!anchor)
		return fail(err, CTXPROF_CORRUPT,
			    "the alias *%.60s names nothing before it", name);
	tokens->replay = *anchor;
	tokens->repeated += anchor->end - anchor->start;
	if (tokens->repeated > ALIAS_ALLOWANCE + ALIAS_FACTOR * tokens->read)
		return fail(err, CTXPROF_LIMIT,
			    "aliases make the file more than %d times "
			    "as long, which is the limit",
			    ALIAS_FACTOR);
	return CTXPROF_OK;
}

static void copy_scalar(struct ctxp_token *token, const yaml_event_t *event)
{
	const char *text = (const char *)event->data.scalar.value;
	const size_t length = strnlen(text, sizeof(token->text) - 4);

	memcpy(token->text, text, length + 1);
	if (length < event->data.scalar.length)
		memcpy(token->text + length, "...", 4);
}

/* Sets `*found` if the event is a token. */
static enum ctxprof_status translate(struct ctxp_tokens *tokens,
				     const yaml_event_t *event,
				     struct ctxp_token *token, bool *found,
				     struct ctxprof_error *err)
{
	struct anchor anchor = { .start = tokens->tape.count,
				 .depth = tokens->depth };
	const yaml_char_t *name = NULL;

	switch (event->type) {
	case YAML_ALIAS_EVENT:
		return start_replay(tokens, event->data.alias.anchor, err);
	case YAML_SCALAR_EVENT:
		token->type = CTXP_TOKEN_SCALAR;
		name = event->data.scalar.anchor;
		copy_scalar(token, event);
		break;
	case YAML_SEQUENCE_START_EVENT:
		token->type = CTXP_TOKEN_LIST;
		name = event->data.sequence_start.anchor;
		break;
	case YAML_MAPPING_START_EVENT:
		token->type = CTXP_TOKEN_MAPPING;
		name = event->data.mapping_start.anchor;
		break;
	case YAML_SEQUENCE_END_EVENT:
	case YAML_MAPPING_END_EVENT:
		token->type = CTXP_TOKEN_END;
		break;
	case YAML_STREAM_END_EVENT:
	case YAML_NO_EVENT:
		token->type = CTXP_TOKEN_END_OF_FILE;
		break;
	default:
		return CTXPROF_OK;
	}
	*found = true;
	tokens->read++;
	if (!name)
		return CTXPROF_OK;
	anchor.name = hash_name(name);
	return array_push(&tokens->open, anchor) ? CTXPROF_OK : fail_nomem(err);
}

static enum ctxprof_status explain(struct ctxp_tokens *tokens,
				   struct ctxp_token *token,
				   struct ctxprof_error *err)
{
	const yaml_parser_t *parser = &tokens->parser;

	if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
		return fail_nomem(err);
	if (parser->error == YAML_READER_ERROR)
		return fail(err, CTXPROF_CORRUPT,
			    "further on, at offset %zu: %s",
			    parser->problem_offset, parser->problem);
	token->line = line_of(tokens, parser->problem_mark);
	if (strstr(parser->problem, "cannot start any token"))
		return fail(err, CTXPROF_CORRUPT,
			    "column %zu: YAML allows no tab, '`' or '@' here",
			    parser->problem_mark.column + 1);
	return fail(err, CTXPROF_CORRUPT, "column %zu: %s%s%s",
		    parser->problem_mark.column + 1, parser->problem,
		    parser->context ? " " : "", parser->context ?: "");
}

enum ctxprof_status ctxp_tokens_next(struct ctxp_tokens *tokens,
				     struct ctxp_token *token,
				     struct ctxprof_error *err)
{
	for (bool found = false; !found;) {
		enum ctxprof_status status;
		yaml_event_t event;

		if (tokens->replay.start < tokens->replay.end) {
			*token = tokens->tape.items[tokens->replay.start++];
			break;
		}
		if (!yaml_parser_parse(&tokens->parser, &event))
			return explain(tokens, token, err);
		token->line = line_of(tokens, event.start_mark);
		status = translate(tokens, &event, token, &found, err);
		yaml_event_delete(&event);
		if (status)
			return status;
	}
	tokens->depth += token->type == CTXP_TOKEN_MAPPING ||
			 token->type == CTXP_TOKEN_LIST;
	tokens->depth -= token->type == CTXP_TOKEN_END;
	if (tokens->open.count && !record(tokens, *token))
		return fail_nomem(err);
	return CTXPROF_OK;
}
