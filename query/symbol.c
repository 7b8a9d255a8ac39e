#include "query/symbol.h"

#include "base/limits.h"
#include "base/parallel.h"

#include <ctype.h>
#include <inttypes.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/param.h>

/* libiberty works on the stack, and refuses a longer C++ symbol. */
#define LONGEST_SYMBOL (DEMANGLE_RECURSION_LIMIT / 2)

/* Enough work to be worth handing to a thread. */
#define NAMES_A_SHARE 512

struct span query_symbol_of(struct span name)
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
	return (struct span){ cut + 1,
			      name.length - (size_t)(cut + 1 - name.text) };
}

/*
 * A symbol refers back to its own parts, so a few hundred bytes can demangle to
 * gigabytes. A jump is the only way to stop libiberty early.
 */
struct sink {
	struct buffer *buffer;
	jmp_buf full;
};

static void take(const char *text, size_t length, void *context)
{
	struct sink *sink = context;

	buffer_put(sink->buffer, text, length);
	if (sink->buffer->failed || sink->buffer->size > MAX_NAME)
		longjmp(sink->full, 1);
}

/* Replaces the content of `buffer`, which is of no use after a failure. */
static bool demangle(struct buffer *buffer,
		     __typeof__(cplus_demangle_v3_callback) *demangler,
		     const char *symbol, int style)
{
	struct sink sink = { .buffer = buffer };

	buffer->size = 0;
	if (setjmp(sink.full))
		return false;
	return demangler(symbol, DMGL_ANSI | style, take, &sink);
}

/*
 * Since release 18, clang mangles constraints into a function's template
 * arguments, which libiberty cannot read. What stands before them names it well
 * enough, so this ends `symbol` at each "I" in turn, from the last.
 */
static bool demangle_without_arguments(struct buffer *buffer,
				       struct span symbol)
{
	size_t length = MIN(symbol.length, LONGEST_SYMBOL);
	char head[LONGEST_SYMBOL + 1], *cut;

	if (strncmp(symbol.text, "_Z", 2))
		return false;
	memcpy(head, symbol.text, length);
	while ((cut = memrchr(head, 'I', length))) {
		length = (size_t)(cut - head);
		cut[0] = 'E';
		cut[1] = '\0';
		if (demangle(buffer, cplus_demangle_v3_callback, head, 0))
			return true;
	}
	return false;
}

/* Rust's older symbols are valid C++ too, so its demangler is asked first. */
static bool demangle_any(struct buffer *buffer, struct span symbol, int style)
{
	return *symbol.text == '_' &&
	       (demangle(buffer, rust_demangle_callback, symbol.text, style) ||
		demangle(buffer, cplus_demangle_v3_callback, symbol.text,
			 style) ||
		demangle_without_arguments(buffer, symbol));
}

static struct span readable(struct buffer *buffer, uint64_t guid,
			    struct span name, int style)
{
	char number[19];

	if (name.text) {
		name = query_symbol_of(name);
	} else {
		snprintf(number, sizeof(number), "0x%016" PRIx64, guid);
		name = span_of(number);
	}
	if (!demangle_any(buffer, name, style)) {
		buffer->size = 0;
		buffer_put(buffer, name.text, name.length);
	}
	buffer_put(buffer, "", 1);
	if (buffer->failed)
		return span_of("");
	return (struct span){ (const char *)buffer->data, buffer->size - 1 };
}

struct span query_display_name(struct buffer *buffer, uint64_t guid,
			       struct span name)
{
	return readable(buffer, guid, name, DMGL_PARAMS | DMGL_RET_DROP);
}

struct span query_brief_name(struct buffer *buffer, uint64_t guid,
			     struct span name)
{
	return readable(buffer, guid, name, 0);
}

/* The length of a word, an arrow, "operator" with its sign, or else 1. */
static size_t token_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	if (length == 8 && !memcmp(text, "operator", 8)) {
		/* Any later '<' opens arguments, as in "operator<=<int>". */
		length += strspn(text + length, "<");
		length += strspn(text + length, "=>-");
	}
	if (length)
		return length;
	return text[0] == '-' && text[1] == '>' ? 2 : 1;
}

/*
 * Whether "<...>" at the start of a step is that step, as Rust's <T as Trait>
 * and <impl T> are, rather than the arguments of the step before.
 */
static bool is_rust_impl(const char *text)
{
	size_t depth = 0;

	if (!strncmp(text, "<impl ", 6))
		return true;
	do {
		if (depth == 1 && !strncmp(text, " as ", 4))
			return true;
		depth += *text == '<';
		depth -= *text == '>';
		text += token_length(text);
	} while (depth && *text);
	return false;
}

size_t query_strip_templates(char *name)
{
	const char *from = name;
	char *to = name;
	size_t depth = 0;

	while (*from) {
		const size_t length = token_length(from);
		bool keep = !depth;

		if (*from == '<' && depth) {
			depth++;
		} else if (*from == '<' && to > name &&
			   (to[-1] != ':' || !is_rust_impl(from))) {
			depth++;
			keep = false;
			while (to > name && strchr(" :", to[-1]))
				to--;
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

struct span query_short_name(struct buffer *buffer, uint64_t guid,
			     struct span name)
{
	struct span brief = query_brief_name(buffer, guid, name);

	/* A name that was not mangled is shown as it is. */
	if (!buffer->failed && name.text && *query_symbol_of(name).text == '_')
		brief.length = query_strip_templates((char *)buffer->data);
	return brief;
}

struct naming {
	query_name_work *work;
	void *context;
	size_t count;
	atomic_bool failed;
};

static void name_share(void *context, unsigned thread, size_t share)
{
	struct naming *naming = context;
	const size_t end = MIN((share + 1) * NAMES_A_SHARE, naming->count);
	struct buffer scratch = { 0 };

	(void)thread;
	for (size_t i = share * NAMES_A_SHARE; i < end && !naming->failed; i++)
		if (!naming->work(naming->context, i, &scratch) ||
		    scratch.failed)
			naming->failed = true;
	buffer_release(&scratch);
}

bool query_name_in_parallel(size_t count, query_name_work *work, void *context)
{
	struct naming naming = { work, context, count, false };

	parallel_run(parallel_processors(), howmany(count, NAMES_A_SHARE),
		     name_share, &naming);
	return !naming.failed;
}
