/*
 * Reading the YAML form of CTXP. Keys come in any order, so a context may be
 * complete only after its callees: all are drafted first, and then added.
 */
#include "store/format/forest.h"
#include "store/format/format.h"
#include "store/format/yaml_tokens.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

/* Of contexts. libyaml's time for each token grows with the depth. */
#define MAX_DEPTH 2000

enum key {
	GUID,
	TOTAL,
	COUNTERS,
	UNHANDLED,
	CALLSITES,
	CONTEXTS,
	FLAT_PROFILES,
	KEYS
};

static const char *const keys[KEYS] = {
	"Guid",	    "TotalRootEntryCount", "Counters", "Unhandled", "Callsites",
	"Contexts", "FlatProfiles",
};

/* The keys of one kind of mapping, as bits and in words. */
struct schema {
	unsigned required, optional;
	const char *words;
};

static const struct schema document_schema = {
	0, 1 << CONTEXTS | 1 << FLAT_PROFILES, "Contexts or FlatProfiles"
};

static const struct schema context_schemas[] = {
	[CTXPROF_NODE_ROOT] = { 1 << GUID | 1 << TOTAL | 1 << COUNTERS,
				1 << UNHANDLED | 1 << CALLSITES,
				"Guid, TotalRootEntryCount, Counters, "
				"Unhandled or Callsites" },
	[CTXPROF_NODE_CALL] = { 1 << GUID | 1 << COUNTERS, 1 << CALLSITES,
				"Guid, Counters or Callsites" },
	[CTXPROF_NODE_UNHANDLED] = { 1 << GUID | 1 << COUNTERS, 0,
				     "Guid or Counters" },
	[CTXPROF_NODE_FLAT] = { 1 << GUID | 1 << COUNTERS, 0,
				"Guid or Counters" },
};

struct draft {
	struct ctxprof_context_record record;
	size_t first_counter;
	uint32_t line;
};

struct parse {
	struct ctxprof_tokens *tokens;
	struct ctxprof_token token; /* the last one read */
	unsigned depth;
	CTXPROF_ARRAY(struct draft) drafts;
	CTXPROF_ARRAY(uint64_t) counters;
	struct ctxprof_error *err;
};

static enum ctxprof_status advance(struct parse *parse)
{
	return ctxprof_tokens_next(parse->tokens, &parse->token, parse->err);
}

static bool at(const struct parse *parse, enum ctxprof_token_type type)
{
	return parse->token.type == type;
}

static enum ctxprof_status unexpected(struct parse *parse, const char *expected)
{
	if (at(parse, CTXPROF_TOKEN_SCALAR))
		return ctxprof_fail(parse->err, CTXPROF_CORRUPT,
				    "expected %s, found '%s'", expected,
				    parse->token.text);
	return ctxprof_fail(parse->err, CTXPROF_CORRUPT,
			    "expected %s, found a %s", expected,
			    at(parse, CTXPROF_TOKEN_LIST) ? "list" : "mapping");
}

static bool at_nothing(const struct parse *parse)
{
	const char *text = parse->token.text;

	return at(parse, CTXPROF_TOKEN_SCALAR) &&
	       (!*text || !strcmp(text, "~") || !strcasecmp(text, "null"));
}

/*
 * Steps to the next item of the list that is the token while `*index` is -1.
 * At the list's end `*index` is -1 again.
 */
static enum ctxprof_status next_item(struct parse *parse, int64_t *index)
{
	if (*index < 0 && at_nothing(parse))
		return CTXPROF_OK;
	if (*index < 0 && !at(parse, CTXPROF_TOKEN_LIST))
		return unexpected(parse, "a list");
	CTXPROF_TRY(advance(parse));
	*index = at(parse, CTXPROF_TOKEN_END) ? -1 : *index + 1;
	return CTXPROF_OK;
}

/* Steps to the value of a mapping's next key; at its end `*key` is KEYS. */
static enum ctxprof_status next_key(struct parse *parse,
				    const struct schema *schema, unsigned *seen,
				    enum key *key)
{
	CTXPROF_TRY(advance(parse));
	*key = at(parse, CTXPROF_TOKEN_SCALAR) ? GUID : KEYS;
	if (at(parse, CTXPROF_TOKEN_END))
		return CTXPROF_OK;
	while (*key < KEYS && strcasecmp(parse->token.text, keys[*key]))
		++*key;
	if (*key == KEYS ||
	    !((schema->required | schema->optional) >> *key & 1))
		return unexpected(parse, schema->words);
	if (*seen >> *key & 1)
		return ctxprof_fail(parse->err, CTXPROF_CORRUPT,
				    "%s is given twice", keys[*key]);
	*seen |= 1U << *key;
	return advance(parse);
}

static enum ctxprof_status read_number(struct parse *parse, uint64_t *value)
{
	const char *text = parse->token.text;

	if (!at(parse, CTXPROF_TOKEN_SCALAR) ||
	    !ctxprof_parse_u64(ctxprof_span_of(text), value))
		return unexpected(parse, "a whole number from 0 to 2^64-1");
	if (text[0] == '0' && isdigit((unsigned char)text[1]))
		return unexpected(parse, "a number without a leading zero, "
					 "which LLVM would read as octal");
	return CTXPROF_OK;
}

static enum ctxprof_status read_counters(struct parse *parse,
					 struct draft *draft)
{
	int64_t index = -1;
	uint64_t value;

	draft->first_counter = parse->counters.count;
	for (;;) {
		CTXPROF_TRY(next_item(parse, &index));
		if (index < 0)
			return CTXPROF_OK;
		CTXPROF_TRY(read_number(parse, &value));
		CTXPROF_TRY(ctxprof_check_limit(
			"counters in one function", ++draft->record.counters,
			CTXPROF_MAX_COUNTERS, parse->err));
		CTXPROF_TRY(ctxprof_check_limit("counters",
						parse->counters.count + 1,
						CTXPROF_MAX_CELLS, parse->err));
		if (!ctxprof_array_push(&parse->counters, value))
			return ctxprof_fail_nomem(parse->err);
	}
}

static enum ctxprof_status read_contexts(struct parse *parse,
					 enum ctxprof_node_kind kind,
					 uint32_t parent, uint64_t site);

static enum ctxprof_status read_callsites(struct parse *parse, uint32_t parent)
{
	for (int64_t site = -1;;) {
		CTXPROF_TRY(next_item(parse, &site));
		if (site < 0)
			return CTXPROF_OK;
		CTXPROF_TRY(read_contexts(parse, CTXPROF_NODE_CALL, parent,
					  (uint64_t)site));
	}
}

static enum ctxprof_status read_field(struct parse *parse, enum key key,
				      uint32_t position)
{
	struct draft *draft = &parse->drafts.items[position];

	switch (key) {
	case GUID:
		return read_number(parse, &draft->record.guid);
	case TOTAL:
		return read_number(parse, &draft->record.total);
	case COUNTERS:
		return read_counters(parse, draft);
	case UNHANDLED:
		return read_contexts(parse, CTXPROF_NODE_UNHANDLED, position,
				     0);
	default:
		return read_callsites(parse, position);
	}
}

static enum ctxprof_status read_context(struct parse *parse,
					const struct draft *draft)
{
	const struct schema *schema = &context_schemas[draft->record.kind];
	const uint32_t position = (uint32_t)parse->drafts.count;
	unsigned seen = 0;
	enum key key;

	if (!at(parse, CTXPROF_TOKEN_MAPPING))
		return unexpected(parse, "a mapping with Guid and Counters");
	CTXPROF_TRY(ctxprof_check_limit("contexts", position + 1,
					CTXPROF_MAX_NODES, parse->err));
	CTXPROF_TRY(ctxprof_check_limit("levels of contexts", ++parse->depth,
					MAX_DEPTH, parse->err));
	if (!ctxprof_array_push(&parse->drafts, *draft))
		return ctxprof_fail_nomem(parse->err);
	for (;;) {
		CTXPROF_TRY(next_key(parse, schema, &seen, &key));
		if (key == KEYS)
			break;
		CTXPROF_TRY(read_field(parse, key, position));
	}
	parse->depth--;
	if (!(schema->required & ~seen))
		return CTXPROF_OK;
	parse->token.line = draft->line;
	return ctxprof_fail(parse->err, CTXPROF_CORRUPT,
			    "the context has no %s",
			    keys[__builtin_ctz(schema->required & ~seen)]);
}

static enum ctxprof_status read_contexts(struct parse *parse,
					 enum ctxprof_node_kind kind,
					 uint32_t parent, uint64_t site)
{
	struct draft draft = {
		.record = { .site = site, .parent = parent, .kind = kind }
	};

	for (int64_t index = -1;;) {
		CTXPROF_TRY(next_item(parse, &index));
		if (index < 0)
			return CTXPROF_OK;
		draft.line = parse->token.line;
		CTXPROF_TRY(read_context(parse, &draft));
	}
}

static enum ctxprof_status read_document(struct parse *parse)
{
	unsigned seen = 0;
	enum key key;

	if (at_nothing(parse))
		return CTXPROF_OK;
	if (!at(parse, CTXPROF_TOKEN_MAPPING))
		return unexpected(parse,
				  "a mapping with Contexts or FlatProfiles");
	for (;;) {
		CTXPROF_TRY(next_key(parse, &document_schema, &seen, &key));
		if (key == KEYS)
			return CTXPROF_OK;
		CTXPROF_TRY(read_contexts(parse,
					  key == CONTEXTS ? CTXPROF_NODE_ROOT
							  : CTXPROF_NODE_FLAT,
					  CTXPROF_NONE, 0));
	}
}

static enum ctxprof_status read_file(struct parse *parse,
				     struct ctxprof_forest *forest)
{
	CTXPROF_TRY(advance(parse));
	while (!at(parse, CTXPROF_TOKEN_END_OF_FILE)) {
		CTXPROF_TRY(read_document(parse));
		CTXPROF_TRY(advance(parse));
	}
	ctxprof_array_each(draft, &parse->drafts) {
		uint64_t *cells;

		parse->token.line = draft->line;
		CTXPROF_TRY(ctxprof_forest_add(forest, &draft->record, &cells,
					       parse->err));
		memcpy(cells, parse->counters.items + draft->first_counter,
		       draft->record.counters * sizeof(*cells));
	}
	return ctxprof_forest_finish(forest, parse->err);
}

static struct ctxprof_span skip(struct ctxprof_span span, const char *these)
{
	while (span.length && *span.text && strchr(these, *span.text))
		span = (struct ctxprof_span){ span.text + 1, span.length - 1 };
	return span;
}

static bool starts_with_key(struct ctxprof_span line, const char *key)
{
	const size_t length = strlen(key);

	if (line.length < length || strncasecmp(line.text, key, length))
		return false;
	line = (struct ctxprof_span){ line.text + length,
				      line.length - length };
	line = skip(line, "\"' \t");
	return line.length && *line.text == ':';
}

/* Whether the first word is one of our keys. */
static bool matches_yaml(struct ctxprof_bytes bytes)
{
	struct ctxprof_lines lines;
	struct ctxprof_span line;
	struct ctxprof_error ignored;

	if (ctxprof_lines_init(&lines, bytes, &ignored))
		return false;
	while (ctxprof_lines_next(&lines, &line)) {
		line = skip(line, "-{[\"' \t");
		if (!line.length || strchr("#%`", *line.text))
			continue;
		for (size_t key = 0; key < KEYS; key++)
			if (starts_with_key(line, keys[key]))
				return true;
		break;
	}
	return false;
}

static enum ctxprof_status read_yaml(struct ctxprof_reader *reader,
				     void **state, struct ctxprof_bytes bytes,
				     struct ctxprof_error *err)
{
	struct ctxprof_forest forest = { .profile =
						 ctxprof_reader_blank(reader) };
	struct parse parse = { .tokens = ctxprof_tokens_new(bytes),
			       .token.line = 1,
			       .err = err };
	enum ctxprof_status status;

	(void)state;
	if (!forest.profile || !parse.tokens)
		status = ctxprof_fail_nomem(err);
	else if ((status = read_file(&parse, &forest)))
		ctxprof_error_prefix(err, "line %" PRIu32, parse.token.line);
	ctxprof_forest_release(&forest);
	ctxprof_tokens_free(parse.tokens);
	free(parse.drafts.items);
	free(parse.counters.items);
	return status;
}

const struct ctxprof_format ctxprof_format_yaml = {
	.name = "yaml",
	.matches = matches_yaml,
	.read = read_yaml,
};
