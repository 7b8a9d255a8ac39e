#include "query/pgo/linked.h"

#include "query/symbol.h"
#include "store/format/elf/symtab.h"
#include "store/model/table.h"

#include <stdlib.h>

static bool take_symbol(void *context, const struct symtab_symbol *symbol)
{
	struct pgo_linked *linked = context;
	const char *suffix = symbol->text + symbol->original.length;
	const struct span final = span_of(symbol->text);
	const struct keyed pair = { guid_of(symbol->original), guid_of(final) };

	if (!names_set(&linked->symbols, pair.key, symbol->original))
		return false;
	/* Other suffixes mark parts, such as a cold one, or copies. */
	if (*suffix &&
	    (strncmp(suffix, ".llvm.", 6) || strchr(suffix + 6, '.')))
		return true;
	return names_set(&linked->final, pair.value, final) &&
	       array_push(&linked->final_of, pair);
}

static enum ctxprof_status take_definition(void *context,
					   const struct definition *definition,
					   struct ctxprof_error *err)
{
	struct pgo_linked *linked = context;
	const struct span symbol = query_symbol_of(definition->name);

	return names_set(&linked->symbols, guid_of(symbol), symbol)
		       ? CTXPROF_OK
		       : fail_nomem(err);
}

static enum ctxprof_status read_binary(struct pgo_linked *linked,
				       struct binary *binary, const char *path,
				       struct ctxprof_error *err)
{
	GElf_Shdr symtab;

	TRY(symtab_each_function(binary, take_symbol, linked, err));
	if (binary->table) {
		if (!array_push(&linked->with_tables, path))
			return fail_nomem(err);
		return table_visit(binary->table, take_definition, linked, err);
	}
	linked->optimised = true;
	TRY(binary_section_header(binary, ".symtab", &symtab, err));
	if (!symtab.sh_size)
		return fail(err, CTXPROF_NOT_FOUND,
			    "it has neither a function table nor symbols; give "
			    "a copy that is not stripped");
	return CTXPROF_OK;
}

enum ctxprof_status pgo_linked_read(struct pgo_linked *linked,
				    const char *const *paths, size_t count,
				    struct ctxprof_error *err)
{
	for (size_t i = 0; i < count; i++) {
		struct binary binary;
		enum ctxprof_status status =
			binary_open(&binary, paths[i], err);

		if (!status && read_binary(linked, &binary, paths[i], err))
			status = fail_in(err, "%s", paths[i]);
		binary_close(&binary);
		TRY(status);
	}
	if (!sort_keyed(linked->final_of.items, linked->final_of.count))
		return fail_nomem(err);
	return CTXPROF_OK;
}

void pgo_linked_release(struct pgo_linked *linked)
{
	names_release(&linked->symbols);
	names_release(&linked->final);
	free(linked->final_of.items);
	free((void *)linked->with_tables.items);
}
