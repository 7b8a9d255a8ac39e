/* Function names for a binary that has no function table. */
#ifndef STORE_FORMAT_ELF_SYMTAB_H
#define STORE_FORMAT_ELF_SYMTAB_H

#include "store/format/elf/binary.h"

struct symtab_symbol {
	const char *text;
	struct span original; /* less what was added after instrumenting */
	const char *file;     /* of a local one, without its folder; or NULL */
};

/* Returns false when memory is out. */
typedef bool symtab_visitor(void *context, const struct symtab_symbol *symbol);

/* Visit each function that the binary defines, some of them twice. */
enum ctxprof_status symtab_each_function(struct binary *binary,
					 symtab_visitor *visit, void *context,
					 struct ctxprof_error *err);

/*
 * Add the names of the binary's function symbols. A static function is named
 * after its source path as it was typed, of which a symbol table keeps only the
 * last part. The rest is sought in debug information, and believed if the GUID
 * that it gives occurs in the code. Messages do not name the file.
 */
enum ctxprof_status symtab_read(struct names *names, struct binary *binary,
				struct ctxprof_error *err);

#endif
