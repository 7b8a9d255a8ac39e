#include "query/symbol.h"

#include <inttypes.h>
#include <libiberty/demangle.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define LONGEST_RETRIED 2048

struct ctxprof_span ctxprof_symbol_of(struct ctxprof_span name)
{
	const char *cut = memrchr(name.text, ';', name.length);

	/* Before LLVM 18 it was a colon, which Objective-C names also have. */
	if (!cut && !memchr(name.text, '[', name.length)) {
		cut = memrchr(name.text, ':', name.length);
		if (cut && !memchr(name.text, '.', (size_t)(cut - name.text)))
			cut = NULL;
	}
	if (!cut || cut + 1 == name.text + name.length)
		return name;
	return (struct ctxprof_span){
		cut + 1, name.length - (size_t)(cut + 1 - name.text)
	};
}

static struct ctxprof_span hold(struct ctxprof_buffer *buffer,
				struct ctxprof_span text)
{
	buffer->size = 0;
	ctxprof_put(buffer, text.text, text.length);
	ctxprof_put(buffer, "", 1);
	if (buffer->failed)
		return ctxprof_span_of("");
	return (struct ctxprof_span){ (const char *)buffer->data, text.length };
}

/*
 * Since release 18, clang mangles constraints into a function's template
 * arguments, which libiberty cannot read. What stands before them names it well
 * enough, so this ends `symbol` at each "I" in turn, from the last.
 */
static char *demangle_without_arguments(char *symbol, size_t length)
{
	char *cut, *name = NULL;

	if (strncmp(symbol, "_Z", 2))
		return NULL;
	length = MIN(length, LONGEST_RETRIED);
	while (!name && (cut = memrchr(symbol, 'I', length))) {
		const char next = cut[1];

		length = (size_t)(cut - symbol);
		cut[0] = 'E';
		cut[1] = '\0';
		name = cplus_demangle_v3(symbol, DMGL_ANSI);
		cut[0] = 'I';
		cut[1] = next;
	}
	return name;
}

static struct ctxprof_span readable(struct ctxprof_buffer *buffer,
				    uint64_t guid, struct ctxprof_span name,
				    int style)
{
	char number[19], *demangled;

	if (!name.text) {
		snprintf(number, sizeof(number), "0x%016" PRIx64, guid);
		return hold(buffer, ctxprof_span_of(number));
	}
	name = hold(buffer, ctxprof_symbol_of(name));
	demangled = cplus_demangle(name.text, DMGL_AUTO | DMGL_ANSI | style);
	if (!demangled && name.length)
		demangled = demangle_without_arguments((char *)buffer->data,
						       name.length);
	if (demangled)
		name = hold(buffer, ctxprof_span_of(demangled));
	free(demangled);
	return name;
}

struct ctxprof_span ctxprof_display_name(struct ctxprof_buffer *buffer,
					 uint64_t guid,
					 struct ctxprof_span name)
{
	return readable(buffer, guid, name, DMGL_PARAMS | DMGL_RET_DROP);
}

struct ctxprof_span ctxprof_brief_name(struct ctxprof_buffer *buffer,
				       uint64_t guid, struct ctxprof_span name)
{
	return readable(buffer, guid, name, 0);
}

size_t ctxprof_strip_templates(char *name)
{
	const char *from = name;
	char *to = name;
	size_t depth = 0;

	while (*from) {
		size_t length = 1;
		bool keep = !depth;

		if (!strncmp(from, "operator", 8)) {
			length = 8 + strspn(from + 8, "<=>-");
		} else if (!strncmp(from, "->", 2)) {
			length = 2;
		} else if (*from == '<' &&
			   (depth || (to > name && to[-1] != ':'))) {
			/* At the start of a step it is Rust's <T as Trait>. */
			depth++;
			keep = false;
			to -= to[-1] == ' ';
		} else if (*from == '>' && depth) {
			depth--;
		}
		if (keep)
			to = (char *)memmove(to, from, length) + length;
		from += length;
	}
	*to = '\0';
	return (size_t)(to - name);
}

struct ctxprof_span ctxprof_short_name(struct ctxprof_buffer *buffer,
				       uint64_t guid, struct ctxprof_span name)
{
	struct ctxprof_span brief = ctxprof_brief_name(buffer, guid, name);

	/* A name that was not mangled is shown as it is. */
	if (!buffer->failed && name.text &&
	    *ctxprof_symbol_of(name).text == '_')
		brief.length = ctxprof_strip_templates((char *)buffer->data);
	return brief;
}
