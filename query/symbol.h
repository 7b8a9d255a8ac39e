/* A function's name as people read and type it. */
#ifndef QUERY_SYMBOL_H
#define QUERY_SYMBOL_H

#include "base/text.h"

/* `name` without the "path;" that LLVM puts before a static function's. */
struct span query_symbol_of(struct span name);

/*
 * The symbol, demangled if it is C++ or Rust, or "0x" and the GUID if
 * `name.text` is NULL; otherwise `name` must end with a NUL. So does the
 * result, which lives in `buffer` and replaces its content. When memory is out
 * it is empty and `buffer->failed` is set, which later calls leave set.
 */
struct span query_display_name(struct buffer *buffer, uint64_t guid,
			       struct span name);

/* The same without parameters and return type: "json::parser<int>::next". */
struct span query_brief_name(struct buffer *buffer, uint64_t guid,
			     struct span name);

/* And without template arguments: "json::parser::next". */
struct span query_short_name(struct buffer *buffer, uint64_t guid,
			     struct span name);

/* Remove template arguments in place, and give the length that is left. */
size_t query_strip_templates(char *name);

/* What follows the first "::" of a short name, or NULL if it has none. */
static inline const char *query_name_unqualify(const char *name)
{
	name = strstr(name, "::");
	return name ? name + 2 : NULL;
}

/*
 * Demangling takes microseconds a name. This calls `work` for each index below
 * `count`, on all cores if there are many, with a buffer that the thread has to
 * itself. False when memory is out: `work` said so, or its buffer failed.
 */
typedef bool query_name_work(void *context, size_t index,
			     struct buffer *scratch);
bool query_name_in_parallel(size_t count, query_name_work *work, void *context);

#endif
