#include "compiler/ir.h"

#include <ctype.h>
#include <endian.h>
#include <md5.h>
#include <stdlib.h>

struct ir_reader {
	struct ir_module *module;
	const char *text;
	const char *const *roots;
	bool noinline;		     /* said of the function that comes next */
	struct raw_definition *open; /* the function that we are in */
	const char *attributes;	     /* their groups end the text */
};

/* The first of `stops` that is outside quotes and brackets, or the end. */
static char *scan(char *at, const char *stops)
{
	bool quoted = false;

	for (size_t depth = 0; *at; at++) {
		if (*at == '"')
			quoted = !quoted;
		else if (quoted)
			continue;
		else if (!depth && strchr(stops, *at))
			break;
		else if (strchr("([{<", *at))
			depth++;
		else if (depth && strchr(")]}>", *at))
			depth--;
	}
	return at;
}

/* Decode, in place, a bare name or a quoted string with \XX escapes. */
static char *take_name(char *name)
{
	char *to = name;

	if (*name != '"') {
		name[strcspn(name, "(), ")] = '\0';
		return name;
	}
	for (const char *from = name + 1; *from && *from != '"'; from++) {
		if (*from == '\\' && isxdigit((unsigned char)from[1]) &&
		    isxdigit((unsigned char)from[2])) {
			const char digits[] = { from[1], from[2], '\0' };

			*to++ = (char)strtoul(digits, NULL, 16);
			from += 2;
		} else {
			from += *from == '\\' && from[1] == '\\';
			*to++ = *from;
		}
	}
	*to = '\0';
	return name;
}

/* A leading byte 1 marks an asm label, and is no part of the symbol. */
static char *take_symbol(char *at_sign)
{
	char *name = take_name(at_sign + 1);

	return name + (*name == '\1');
}

/*
 * Cut the operands of the call whose callee starts at `callee` down to their
 * last words, the values. Gives what follows them, or NULL if there are fewer.
 */
static char *take_operands(char *callee, char **values, size_t count)
{
	char *at = strchr(callee, '(');

	for (size_t i = 0; at && i < count; i++) {
		char *end = scan(++at, ",)");

		if (!*end)
			return NULL;
		*end = '\0';
		for (char *space; *(space = scan(at, " "));)
			at = space + 1;
		values[i] = at;
		at = end;
	}
	return at ? at + 1 : NULL;
}

static uint64_t guid_of(const char *source, const char *symbol)
{
	uint8_t digest[MD5_DIGEST_LENGTH];
	MD5_CTX md5;
	uint64_t guid;

	MD5Init(&md5);
	if (source) {
		MD5Update(&md5, (const uint8_t *)source, strlen(source));
		MD5Update(&md5, (const uint8_t *)";", 1);
	}
	MD5Update(&md5, (const uint8_t *)symbol, strlen(symbol));
	MD5Final(digest, &md5);
	memcpy(&guid, digest, sizeof(guid));
	return le64toh(guid);
}

static uint32_t linkage_flags(const char *linkage)
{
	if (starts_with(linkage, "internal ") ||
	    starts_with(linkage, "private "))
		return RAW_DEFINITION_LOCAL;
	if (starts_with(linkage, "linkonce") || starts_with(linkage, "weak"))
		return RAW_DEFINITION_WEAK;
	if (starts_with(linkage, "available_externally "))
		return RAW_DEFINITION_BORROWED;
	return 0;
}

static const char *open_function(struct ir_reader *reader, char *linkage)
{
	const uint32_t flags = linkage_flags(linkage);
	char *name = scan(linkage, "@");
	struct raw_definition *function;
	struct ir_function *added;

	if (!*name || reader->open || !reader->module->source)
		return "a definition is malformed or out of place";
	added = ir_add(reader->module, take_symbol(name));
	added->noinline = reader->noinline;
	function = &added->definition;
	function->flags = flags | RAW_DEFINITION_UNCOUNTED;
	if (is_listed(function->symbol, reader->roots))
		function->flags |= RAW_DEFINITION_ROOT;
	function->guid = guid_of(
		flags == RAW_DEFINITION_LOCAL ? reader->module->source : NULL,
		function->symbol);
	reader->open = function;
	return NULL;
}

/* Naked functions and those marked no_profile have no counters. */
static void close_function(struct ir_reader *reader)
{
	struct ir_module *module = reader->module;

	if (!reader->open->counters) {
		free((void *)reader->open->indirect);
		module->count--;
	}
	while (module->operand_count &&
	       module->operands[module->operand_count - 1].function ==
		       module->count)
		module->operand_count--;
	reader->open = NULL;
}

static struct ir_function *open_one(const struct ir_reader *reader)
{
	return &reader->module->functions[reader->module->count - 1];
}

/* From `start` to the end of `last`, a value that take_operands() gave. */
static struct ir_span span_of(const struct ir_reader *reader, const char *start,
			      const char *last)
{
	return (struct ir_span){ (size_t)(start - reader->text),
				 (size_t)(last - reader->text) + strlen(last) };
}

static void note_operand(const struct ir_reader *reader,
			 struct ir_operand operand)
{
	struct ir_module *module = reader->module;

	module->operands = must(reallocarray(
		module->operands, module->operand_count + 1, sizeof(operand)));
	operand.function = module->count - 1;
	module->operands[module->operand_count++] = operand;
}

/* llvm.instrprof.increment(name, hash, counters, index) */
static const char *read_increment(struct ir_reader *reader, char *callee)
{
	char *values[3];

	if (!take_operands(callee, values, 3))
		return "an increment has too few operands";
	open_one(reader)->identity =
		span_of(reader, strchr(callee, '(') + 1, values[1]);
	reader->open->hash = strtoull(values[1], NULL, 10);
	reader->open->counters = (uint32_t)strtoul(values[2], NULL, 10);
	return NULL;
}

/* llvm.instrprof.callsite(name, hash, callsites, index, callee) */
static const char *read_callsite(struct ir_reader *reader, char *callee)
{
	struct raw_definition *function = reader->open;
	char *values[5];

	if (!take_operands(callee, values, 5))
		return "a callsite has too few operands";
	function->callsites = (uint32_t)strtoul(values[2], NULL, 10);
	note_operand(reader,
		     (struct ir_operand){
			     .kind = IR_CALLSITE_TOTAL,
			     .span = span_of(reader, values[2], values[2]) });
	if (*values[4] == '%') {
		uint32_t *sites = must(reallocarray(
			(void *)function->indirect,
			function->indirect_sites + 1, sizeof(*sites)));

		sites[function->indirect_sites++] =
			htole32((uint32_t)strtoul(values[3], NULL, 10));
		function->indirect = (const uint8_t *)sites;
	}
	return NULL;
}

/* Whether `rest`, the end of a call, names attributes that have nobuiltin. */
static bool is_nobuiltin(const struct ir_reader *reader, const char *rest)
{
	const char *group;
	char heading[48];

	if (!reader->attributes || !starts_with(rest, " #"))
		return false;
	snprintf(heading, sizeof(heading),
		 "\nattributes #%lu = ", strtoul(rest + 2, NULL, 10));
	group = strstr(reader->attributes, heading);
	return group && memmem(group, strcspn(group + 1, "\n"), " nobuiltin ",
			       strlen(" nobuiltin "));
}

/* Ordinary PGO has a value site at each of these whose length varies. */
static const char *read_memory_operation(struct ir_reader *reader,
					 const char *line, char *callee)
{
	/* Nothing can be put after these two. */
	const bool ends_block =
		strstr(line, " invoke ") || strstr(line, " musttail ");
	const bool intrinsic = starts_with(callee, "@llvm.");
	char *values[3];
	const char *rest = take_operands(callee, values, 3);
	const char *size;

	if (!rest || *values[2] == '-' || isdigit((unsigned char)*values[2]) ||
	    (!intrinsic && is_nobuiltin(reader, rest)))
		return NULL;
	size = strchr(values[1], '\0') + 1;
	if (!ends_block && starts_with(size, " i64 "))
		note_operand(reader,
			     (struct ir_operand){
				     .kind = IR_SIZE,
				     .span = span_of(reader, size, values[2]),
				     .size_site = reader->open->size_sites });
	reader->open->size_sites++;
	return NULL;
}

static const char *read_instruction(struct ir_reader *reader, char *line)
{
	static const char *const memory_operations[] = {
		"@llvm.memcpy.", "@llvm.memmove.", "@llvm.memset.",
		"@memcmp(",	 "@bcmp(",	   NULL
	};
	char *callee = strchr(line, '@');

	if (starts_with(line, "  ") && line[2] != ' ')
		open_one(reader)->instructions++;
	if (!strcmp(line, "}"))
		close_function(reader);
	else if (starts_with(line, "  ret "))
		reader->open->flags &= ~(uint32_t)RAW_DEFINITION_UNCOUNTED;
	else if (!callee || memchr(line, '"', (size_t)(callee - line)))
		return NULL;
	else if (starts_with(callee, "@llvm.instrprof.increment"))
		return read_increment(reader, callee);
	else if (starts_with(callee, "@llvm.instrprof.callsite("))
		return read_callsite(reader, callee);
	else if (has_listed_prefix(callee, memory_operations))
		return read_memory_operation(reader, line, callee);
	return NULL;
}

static char *after(char *line, const char *prefix)
{
	return starts_with(line, prefix) ? line + strlen(prefix) : NULL;
}

static void read_declaration(struct ir_reader *reader, char *rest)
{
	char *name = scan(rest, "@");
	const char *symbol = *name ? take_symbol(name) : "";

	if (is_listed(symbol, reader->roots))
		words_add(&reader->module->declared_roots, symbol);
}

static const char *read_line(struct ir_reader *reader, char *line)
{
	char *rest;

	if ((rest = after(line, "define ")))
		return open_function(reader, rest);
	if (reader->open)
		return read_instruction(reader, line);
	reader->noinline = starts_with(line, "; Function Attrs:") &&
			   strstr(line, " noinline");
	if ((rest = after(line, "declare ")))
		read_declaration(reader, rest);
	else if ((rest = after(line, "source_filename = ")))
		reader->module->source = take_name(rest);
	else if ((rest = after(line, "target triple = ")))
		reader->module->triple = take_name(rest);
	else if ((rest = after(line, "target datalayout = ")))
		reader->module->layout = take_name(rest);
	return NULL;
}

const char *ir_read(struct ir_module *module, char *text,
		    const char *const *roots)
{
	struct ir_reader reader = {
		.module = module,
		.text = text,
		.roots = roots,
		.attributes = strstr(text, "\nattributes #"),
	};
	const char *problem = NULL;

	*module = (struct ir_module){
		.split_lto = strstr(text, "!\"EnableSplitLTOUnit\", i32 1}"),
		.unified_lto = strstr(text, "!\"UnifiedLTO\", i32 1}"),
	};
	/* What follows the attributes is metadata, most of the text with -g. */
	while (!problem && text &&
	       (!reader.attributes || text < reader.attributes))
		problem = read_line(&reader, strsep(&text, "\n"));
	if (!problem && (reader.open || !module->source || !module->triple ||
			 !module->layout))
		problem = "it is cut short";
	return problem;
}

void ir_release(struct ir_module *module)
{
	for (size_t i = 0; i < module->count; i++)
		free((void *)module->functions[i].definition.indirect);
	free(module->functions);
	free(module->operands);
	free(module->declared_roots.items);
}

struct ir_function *ir_find(const struct ir_module *module, const char *symbol)
{
	for (size_t i = 0; i < module->count; i++)
		if (!strcmp(module->functions[i].definition.symbol, symbol))
			return &module->functions[i];
	return NULL;
}

struct ir_function *ir_add(struct ir_module *module, const char *symbol)
{
	module->functions =
		must(reallocarray(module->functions, module->count + 1,
				  sizeof(*module->functions)));
	module->functions[module->count] =
		(struct ir_function){ .definition.symbol = symbol };
	return &module->functions[module->count++];
}
