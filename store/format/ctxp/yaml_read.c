/*
 * Reading the YAML form of CTXP. Keys come in any order, so a context may be
 * complete only after its callees: all are drafted first, and then added.
 */
#include "store/format/ctxp/forest.h"
#include "store/format/ctxp/yaml_tokens.h"
#include "store/format/format.h"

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
	[NODE_ROOT] = { 1 << GUID | 1 << TOTAL | 1 << COUNTERS,
			1 << UNHANDLED | 1 << CALLSITES,
			"Guid, TotalRootEntryCount, Counters, "
			"Unhandled or Callsites" },
	[NODE_CALL] = { 1 << GUID | 1 << COUNTERS, 1 << CALLSITES,
			"Guid, Counters or Callsites" },
	[NODE_UNHANDLED] = { 1 << GUID | 1 << COUNTERS, 0, "Guid or Counters" },
	[NODE_FLAT] = { 1 << GUID | 1 << COUNTERS, 0, "Guid or Counters" },
};

struct draft {
	struct forest_record record;
	size_t first_counter;
	uint32_t line;
};

struct yaml_parse {
	struct ctxp_tokens *tokens;
	struct ctxp_token token; /* the last one read */
	unsigned depth;
	ARRAY(struct draft) drafts;
	ARRAY(uint64_t) counters;
	struct ctxprof_error *err;
};

static enum ctxprof_status advance(struct yaml_parse *parse)
{
	return ctxp_tokens_next(parse->tokens, &parse->token, parse->err);
}

static bool at(const struct yaml_parse *parse, enum ctxp_token_type type)
{
	return parse->token.type == type;
}

static enum ctxprof_status unexpected(struct yaml_parse *parse,
				      const char *expected)
{
	if (at(parse, CTXP_TOKEN_SCALAR))
		return fail(parse->err, CTXPROF_CORRUPT,
			    "expected %s, found '%s'", expected,
			    parse->token.text);
	return fail(parse->err, CTXPROF_CORRUPT, "expected %s, found a %s",
		    expected, at(parse, CTXP_TOKEN_LIST) ? "list" : "mapping");
}

static bool at_nothing(const struct yaml_parse *parse)
{
	const char *text = parse->token.text;

	return at(parse, CTXP_TOKEN_SCALAR) &&
	       (!*text || !strcmp(text, "~") || !strcasecmp(text, "null"));
}

/*
 * Steps to the next item of the list that is the token while `*index` is -1.
 * At the list's end `*index` is -1 again.
 */
static enum ctxprof_status next_item(struct yaml_parse *parse, int64_t *index)
{
	if (*index < 0 && at_nothing(parse))
		return CTXPROF_OK;
	if (*index < 0 && !at(parse, CTXP_TOKEN_LIST))
		return unexpected(parse, "a list");
	TRY(advance(parse));
	*index = at(parse, CTXP_TOKEN_END) ? -1 : *index + 1;
	return CTXPROF_OK;
}

/* Steps to the value of a mapping's next key; at its end `*key` is KEYS. */
static enum ctxprof_status next_key(struct yaml_parse *parse,
				    const struct schema *schema, unsigned *seen,
				    enum key *key)
{
	TRY(advance(parse));
	*key = at(parse, CTXP_TOKEN_SCALAR) ? GUID : KEYS;
	if (at(parse, CTXP_TOKEN_END))
		return CTXPROF_OK;
	while (*key < KEYS && strcasecmp(parse->token.text, keys[*key]))
		++*key;
	if (*key == KEYS ||
	    !((schema->required | schema->optional) >> *key & 1))
		return unexpected(parse, schema->words);
	if (*seen >> *key & 1)
		return fail(parse->err, CTXPROF_CORRUPT, "%s is given twice",
			    keys[*key]);
	*seen |= 1U << *key;
	return advance(parse);
}

static enum ctxprof_status read_number(struct yaml_parse *parse,
				       uint64_t *value)
{
	const char *text = parse->token.text;

	if (!at(parse, CTXP_TOKEN_SCALAR) || !parse_u64(span_of(text), value))
		return unexpected(parse, "a whole number from 0 to 2^64-1");
	if (text[0] == '0' && isdigit((unsigned char)text[1]))
		return unexpected(parse, "a number without a leading zero, "
					 "which LLVM would read as octal");
	return CTXPROF_OK;
}

static enum ctxprof_status read_counters(struct yaml_parse *parse,
					 struct draft *draft)
{
	int64_t index = -1;
	uint64_t value;

	draft->first_counter = parse->counters.count;
	for (;;) {
		TRY(next_item(parse, &index));
		if (index < 0)
			return CTXPROF_OK;
		TRY(read_number(parse, &value));
		TRY(check_limit("counters in one function",
				++draft->record.counters, MAX_COUNTERS,
				parse->err));
		TRY(check_limit("counters", parse->counters.count + 1,
				MAX_CELLS, parse->err));
		if (!array_push(&parse->counters, value))
			return fail_nomem(parse->err);
	}
}

static enum ctxprof_status read_contexts(struct yaml_parse *parse,
					 enum node_kind kind, uint32_t parent,
					 uint64_t site);

static enum ctxprof_status read_callsites(struct yaml_parse *parse,
					  uint32_t parent)
{
	for (int64_t site = -1;;) {
		TRY(next_item(parse, &site));
		if (site < 0)
			return CTXPROF_OK;
		TRY(read_contexts(parse, NODE_CALL, parent, (uint64_t)site));
	}
}

static enum ctxprof_status read_field(struct yaml_parse *parse, enum key key,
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
		return read_contexts(parse, NODE_UNHANDLED, position, 0);
	default:
		return read_callsites(parse, position);
	}
}

static enum ctxprof_status read_context(struct yaml_parse *parse,
					const struct draft *draft)
{
	const struct schema *schema = &context_schemas[draft->record.kind];
	const uint32_t position = (uint32_t)parse->drafts.count;
	unsigned seen = 0;
	enum key key;

	if (!at(parse, CTXP_TOKEN_MAPPING))
		return unexpected(parse, "a mapping with Guid and Counters");
	TRY(check_limit("contexts", position + 1, MAX_NODES, parse->err));
	TRY(check_limit("levels of contexts", ++parse->depth, MAX_DEPTH,
			parse->err));
	if (!array_push(&parse->drafts, *draft))
		return fail_nomem(parse->err);
	for (;;) {
		TRY(next_key(parse, schema, &seen, &key));
		if (key == KEYS)
			break;
		TRY(read_field(parse, key, position));
	}
	parse->depth--;
	if (!(schema->required & ~seen))
		return CTXPROF_OK;
	parse->token.line = draft->line;
	return fail(parse->err, CTXPROF_CORRUPT, "the context has no %s",
		    keys[__builtin_ctz(schema->required & ~seen)]);
}

static enum ctxprof_status read_contexts(struct yaml_parse *parse,
					 enum node_kind kind, uint32_t parent,
					 uint64_t site)
{
	struct draft draft = {
		.record = { .site = site, .parent = parent, .kind = kind }
	};

	for (int64_t index = -1;;) {
		TRY(next_item(parse, &index));
		if (index < 0)
			return CTXPROF_OK;
		draft.line = parse->token.line;
		TRY(read_context(parse, &draft));
	}
}

static enum ctxprof_status read_document(struct yaml_parse *parse)
{
	unsigned seen = 0;
	enum key key;

	if (at_nothing(parse))
		return CTXPROF_OK;
	if (!at(parse, CTXP_TOKEN_MAPPING))
		return unexpected(parse,
				  "a mapping with Contexts or FlatProfiles");
	for (;;) {
		TRY(next_key(parse, &document_schema, &seen, &key));
		if (key == KEYS)
			return CTXPROF_OK;
		TRY(read_contexts(parse,
				  key == CONTEXTS ? NODE_ROOT : NODE_FLAT,
				  NO_INDEX, 0));
	}
}

static enum ctxprof_status read_file(struct yaml_parse *parse,
				     struct forest *forest)
{
	TRY(advance(parse));
	while (!at(parse, CTXP_TOKEN_END_OF_FILE)) {
		TRY(read_document(parse));
		TRY(advance(parse));
	}
	array_each(draft, &parse->drafts) {
		uint64_t *cells;

		parse->token.line = draft->line;
		TRY(forest_add(forest, &draft->record, &cells, parse->err));
		memcpy(cells, parse->counters.items + draft->first_counter,
		       draft->record.counters * sizeof(*cells));
	}
	return forest_finish(forest, parse->err);
}

static struct span skip(struct span span, const char *these)
{
	while (span.length && *span.text && strchr(these, *span.text))
		span = (struct span){ span.text + 1, span.length - 1 };
	return span;
}

static bool starts_with_key(struct span line, const char *key)
{
	const size_t length = strlen(key);

	if (line.length < length || strncasecmp(line.text, key, length))
		return false;
	line = (struct span){ line.text + length, line.length - length };
	line = skip(line, "\"' \t");
	return line.length && *line.text == ':';
}

/* Whether the first word is one of our keys. */
static bool matches_yaml(struct bytes bytes)
{
	struct lines lines;
	struct span line;
	struct ctxprof_error ignored;

	if (lines_init(&lines, bytes, &ignored))
		return false;
	while (lines_next(&lines, &line)) {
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

static enum ctxprof_status read_yaml(struct format_reader *reader, void **state,
				     struct bytes bytes,
				     struct ctxprof_error *err)
{
	struct forest forest = { .profile = format_reader_blank(reader) };
	struct yaml_parse parse = { .tokens = ctxp_tokens_new(bytes),
				    .token.line = 1,
				    .err = err };
	enum ctxprof_status status;

	(void)state;
	if (!forest.profile || !parse.tokens)
		status = fail_nomem(err);
	else if ((status = read_file(&parse, &forest)))
		error_prefix(err, "line %" PRIu32, parse.token.line);
	forest_release(&forest);
	ctxp_tokens_free(parse.tokens);
	free(parse.drafts.items);
	free(parse.counters.items);
	return status;
}

const struct format format_yaml = {
	.name = "yaml",
	.matches = matches_yaml,
	.read = read_yaml,
};
