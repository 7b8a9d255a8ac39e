/* A function's name as people read and type it. */
#ifndef QUERY_SYMBOL_H
#define QUERY_SYMBOL_H

#include "store/base/text.h"

/* `name` without the "path;" that LLVM puts before a static function's. */
struct ctxprof_span ctxprof_symbol_of(struct ctxprof_span name);

/*
 * The symbol, demangled if it is C++ or Rust, or "0x" and the GUID if
 * `name.text` is NULL. The result ends with a NUL and lives in `buffer`, whose
 * content it replaces. When memory is out it is empty and `buffer->failed` is
 * set, which later calls leave set.
 */
struct ctxprof_span ctxprof_display_name(struct ctxprof_buffer *buffer,
					 uint64_t guid,
					 struct ctxprof_span name);

/* The same without parameters and return type: "json::parser<int>::next". */
struct ctxprof_span ctxprof_brief_name(struct ctxprof_buffer *buffer,
				       uint64_t guid, struct ctxprof_span name);

/* And without template arguments: "json::parser::next". */
struct ctxprof_span ctxprof_short_name(struct ctxprof_buffer *buffer,
				       uint64_t guid, struct ctxprof_span name);

/* Remove template arguments from a demangled name, in place; gives its length.
 */
size_t ctxprof_strip_templates(char *name);

/* What follows the first "::" of a short name, or NULL if it has none. */
static inline const char *ctxprof_name_unqualify(const char *name)
{
	name = strstr(name, "::");
	return name ? name + 2 : NULL;
}

#endif
