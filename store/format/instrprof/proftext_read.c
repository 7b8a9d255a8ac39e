/* Reading LLVM's text format: header lines, then an item on each line. */
#include "store/format/format.h"
#include "store/format/instrprof/build.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

struct proftext_parser {
	struct lines lines;
	struct span line; /* the next item; `text` is NULL at the end */
	struct profile *profile;
	struct instrprof_trace trace;
	struct ctxprof_error *err;
};

static void advance(struct proftext_parser *parser)
{
	while (lines_next(&parser->lines, &parser->line))
		if (*parser->line.text != '#')
			return;
	parser->line = (struct span){ 0 };
}

static void explain(const struct proftext_parser *parser, const char *what)
{
	const struct span line = parser->line;
	char shown[41] = "";

	if (!line.text) {
		error_set(parser->err, CTXPROF_CORRUPT,
			  "expected %s, found the end of the file", what);
		return;
	}
	for (size_t i = 0; i < line.length && i < sizeof(shown) - 1; i++)
		shown[i] = isprint((uint8_t)line.text[i]) ? line.text[i] : '?';
	error_set(parser->err, CTXPROF_CORRUPT, "expected %s, found \"%s%s\"",
		  what, shown, line.length < sizeof(shown) ? "" : "...");
}

static enum ctxprof_status expected(const struct proftext_parser *parser,
				    const char *what)
{
	explain(parser, what);
	return CTXPROF_CORRUPT;
}

static bool is(struct span span, const char *word)
{
	return span.length == strlen(word) &&
	       !strncasecmp(span.text, word, span.length);
}

static bool starts_with(const struct proftext_parser *parser, char first)
{
	return parser->line.text && *parser->line.text == first;
}

/* Reads the line as a number, and stays on it. */
static enum ctxprof_status peek(const struct proftext_parser *parser,
				const char *what, uint64_t *number)
{
	if (parser->line.text && parse_u64(parser->line, number))
		return CTXPROF_OK;
	return expected(parser, what);
}

static enum ctxprof_status take(struct proftext_parser *parser,
				const char *what, uint64_t greatest,
				uint64_t *number)
{
	TRY(peek(parser, what, number));
	if (*number > greatest)
		return expected(parser, what);
	advance(parser);
	return CTXPROF_OK;
}

/* Cuts `*span` at its last `separator`, and gives what follows that. */
static bool split_last(struct span *span, char separator, struct span *after)
{
	const char *at = span->text
				 ? memrchr(span->text, separator, span->length)
				 : NULL;

	if (!at)
		return false;
	*after = span_trim((struct span){
		at + 1, span->length - (size_t)(at + 1 - span->text) });
	span->length = (size_t)(at - span->text);
	*span = span_trim(*span);
	return true;
}

static enum ctxprof_status add_name(struct proftext_parser *parser,
				    struct span name, uint64_t *guid)
{
	TRY(instrprof_check_name(name, parser->err));
	*guid = guid_of(name);
	if (!names_set(&parser->profile->names, *guid, name))
		return fail_nomem(parser->err);
	return CTXPROF_OK;
}

/* A weight, then names with commas between them. */
static enum ctxprof_status read_trace(struct proftext_parser *parser)
{
	struct instrprof_trace *trace = &parser->trace;
	const char *end;
	uint64_t weight, guid;

	TRY(take(parser, "the weight of a trace", UINT64_MAX, &weight));
	if (!parser->line.text)
		return expected(parser, "the functions of a trace");
	if (!instrprof_trace_start(trace))
		return fail_nomem(parser->err);
	end = parser->line.text + parser->line.length;
	for (const char *at = parser->line.text, *comma; at < end;
	     at = comma + (comma < end)) {
		struct span name;

		comma = memchr(at, ',', (size_t)(end - at)) ?: end;
		name = span_trim((struct span){ at, (size_t)(comma - at) });
		if (!name.length)
			continue;
		TRY(add_name(parser, name, &guid));
		if (!array_push(&trace->words, guid))
			return fail_nomem(parser->err);
	}
	if (!instrprof_add_trace(parser->profile, trace, weight))
		return fail_nomem(parser->err);
	advance(parser);
	return CTXPROF_OK;
}

static enum ctxprof_status read_traces(struct proftext_parser *parser)
{
	uint64_t count, seen;

	advance(parser);
	TRY(take(parser, "the number of traces", UINT32_MAX, &count));
	TRY(take(parser, "the size of the trace stream", UINT64_MAX, &seen));
	if (!instrprof_add_traces_seen(parser->profile, seen))
		return fail_nomem(parser->err);
	for (; count; count--)
		TRY(read_trace(parser));
	return CTXPROF_OK;
}

static enum ctxprof_status read_header_line(struct proftext_parser *parser)
{
	uint32_t *kind = &parser->profile->series.kind, flag = 0;

	if (is(parser->line, ":temporal_prof_traces"))
		return read_traces(parser);
	for (size_t i = 0; i < INSTRPROF_FLAGS; i++)
		if (is(parser->line, instrprof_flags[i].line))
			flag = instrprof_flags[i].kind;
	if (is(parser->line, ":not_entry_first"))
		*kind &= ~(uint32_t)KIND_ENTRY_FIRST;
	else if (!flag && !is(parser->line, ":fe"))
		return expected(parser, "a kind of profile, such as :ir");
	*kind |= flag;
	advance(parser);
	return CTXPROF_OK;
}

/* "$N", then N bytes. */
static enum ctxprof_status read_bitmap(struct proftext_parser *parser,
				       uint32_t context)
{
	struct profile *profile = parser->profile;
	struct span dollar = parser->line, digits;
	uint64_t size, byte;

	if (!split_last(&dollar, '$', &digits) || dollar.length ||
	    !parse_u64(digits, &size))
		return expected(parser, "$ and the size of a bitmap");
	TRY(instrprof_check_function(profile, 1, size, parser->err));
	node_function(profile, &profile->nodes.items[context])->bitmap_bytes =
		(uint32_t)size;
	advance(parser);
	for (uint64_t i = 0; i < size; i++) {
		TRY(take(parser, "a byte of a bitmap", UINT8_MAX, &byte));
		TRY(instrprof_add_bits(profile, context, i, (uint8_t)byte,
				       parser->err));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status read_value(struct proftext_parser *parser,
				      struct node tally)
{
	struct span value = parser->line, digits;
	uint64_t count;

	if (!split_last(&value, ':', &digits) || !parse_u64(digits, &count))
		return expected(parser, "VALUE:COUNT");
	if (tally.kind == NODE_VALUE_SIZE) {
		if (!parse_u64(value, &tally.target))
			return expected(parser, "SIZE:COUNT");
	} else if (tally.kind == NODE_VALUE_VTABLE &&
		   memchr(value.text, 1, value.length)) {
		/* In an indexed file, that byte separates their names. */
		return expected(parser, "a vtable's name without the byte 1");
	} else if (!is(value, INSTRPROF_EXTERNAL)) {
		TRY(add_name(parser, value, &tally.target));
		if (tally.kind == NODE_VALUE_VTABLE &&
		    !instrprof_add_vtable(parser->profile, tally.target, value))
			return fail_nomem(parser->err);
	}
	TRY(instrprof_reserve_tallies(parser->profile, 1, parser->err));
	instrprof_append_tally(parser->profile, tally, count);
	advance(parser);
	return CTXPROF_OK;
}

/* A kind, its number of sites, and for each site a number of values. */
static enum ctxprof_status read_sites(struct proftext_parser *parser,
				      uint32_t context)
{
	struct profile *profile = parser->profile;
	uint32_t *declared =
		node_function(profile, &profile->nodes.items[context])
			->value_sites;
	struct node tally = { .parent = context };
	uint64_t kind, sites, values;

	if (!peek(parser, "a value kind", &kind) && kind < VALUE_KINDS &&
	    declared[kind])
		return expected(parser, "another value kind");
	TRY(take(parser, "a value kind from 0 to 2", VALUE_KINDS - 1, &kind));
	TRY(take(parser, "a number of value sites up to 2^24", MAX_SITES,
		 &sites));
	declared[kind] = (uint32_t)sites;
	tally.kind = NODE_VALUE_CALL + (uint32_t)kind;
	for (; tally.site < sites; tally.site++) {
		TRY(take(parser, "the number of values at a site", UINT32_MAX,
			 &values));
		for (; values; values--)
			TRY(read_value(parser, tally));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status read_counters(struct proftext_parser *parser,
					 uint64_t guid)
{
	struct profile *profile = parser->profile;
	const uint32_t context = (uint32_t)profile->nodes.count;
	uint64_t hash, count, *cells;

	TRY(take(parser, "a function's hash", UINT64_MAX, &hash));
	TRY(peek(parser, "a number of counters", &count));
	TRY(instrprof_add_function(profile, guid, hash, count, parser->err));
	cells = node_cells(profile, &profile->nodes.items[context]);
	for (uint64_t i = 0; i < count; i++) {
		advance(parser);
		TRY(peek(parser, "a count", &cells[i]));
	}
	instrprof_find_mark(profile, context);
	advance(parser);
	return CTXPROF_OK;
}

static enum ctxprof_status read_function(struct proftext_parser *parser)
{
	const uint32_t context = (uint32_t)parser->profile->nodes.count;
	uint64_t guid, kinds;

	if (starts_with(parser, ':'))
		return expected(parser,
				"a name, since header lines come first");
	TRY(add_name(parser, parser->line, &guid));
	advance(parser);
	TRY(read_counters(parser, guid));
	if (starts_with(parser, '$') && parser->line.length > 1 &&
	    !isalpha((uint8_t)parser->line.text[1]))
		TRY(read_bitmap(parser, context));
	if (!parser->line.text || !parse_u64(parser->line, &kinds))
		return CTXPROF_OK;
	if (!kinds || kinds > VALUE_KINDS)
		return expected(parser, "a name, or 1 to 3 value kinds");
	for (advance(parser); kinds; kinds--)
		TRY(read_sites(parser, context));
	return CTXPROF_OK;
}

/* Those start with "NAME:TOTAL:HEAD", and go on with no bare number. */
static bool is_sample_profile(struct proftext_parser parser)
{
	struct span digits;
	uint64_t number;

	for (int i = 0; i < 2; i++)
		if (!split_last(&parser.line, ':', &digits) ||
		    !parse_u64(digits, &number))
			return false;
	advance(&parser);
	return !parser.line.text || !parse_u64(parser.line, &number);
}

static bool is_memprof_yaml(struct proftext_parser parser)
{
	while (is(parser.line, "---"))
		advance(&parser);
	return is(parser.line, "HeapProfileRecords:") ||
	       is(parser.line, "DataAccessProfiles:");
}

static enum ctxprof_status parse(struct proftext_parser *parser)
{
	advance(parser);
	if (is_sample_profile(*parser))
		return instrprof_refuse_samples(parser->err);
	if (is_memprof_yaml(*parser))
		return fail(
			parser->err, CTXPROF_UNSUPPORTED,
			"a memory profile in YAML; run llvm-profdata merge "
			"--memprof-version=4, and add the .profdata file that "
			"it writes");
	while (starts_with(parser, ':'))
		TRY(read_header_line(parser));
	while (parser->line.text)
		TRY(read_function(parser));
	if (!metadata_seal(parser->profile->metadata))
		return fail_nomem(parser->err);
	return CTXPROF_OK;
}

/* Any text, and UTF-16 too, so that it is refused by name. */
static bool matches(struct bytes bytes)
{
	if (bytes.size >= 2 && (!memcmp(bytes.data, "\xff\xfe", 2) ||
				!memcmp(bytes.data, "\xfe\xff", 2)))
		return true;
	for (size_t i = 0; i < bytes.size && i < 64; i++)
		if (bytes.data[i] == 0xff ||
		    (iscntrl(bytes.data[i]) && !isspace(bytes.data[i]) &&
		     bytes.data[i] != 1))
			return false;
	return true;
}

static enum ctxprof_status read_proftext(struct format_reader *reader,
					 void **state, struct bytes bytes,
					 struct ctxprof_error *err)
{
	struct proftext_parser parser = {
		.profile = format_reader_blank(reader),
		.trace.longest = format_reader_options(reader)->trace_length,
		.err = err,
	};
	enum ctxprof_status status;

	(void)state;
	if (!parser.profile)
		return fail_nomem(err);
	TRY(lines_init(&parser.lines, bytes, err));
	status = parse(&parser);
	free(parser.trace.words.items);
	return status ? fail_in(err, "line %zu", parser.lines.number)
		      : CTXPROF_OK;
}

const struct format format_proftext = {
	.name = "proftext",
	.matches = matches,
	.read = read_proftext,
};
