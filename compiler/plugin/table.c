#include "compiler/plugin/table.h"

#include <llvm/Config/llvm-config.h>
#include <stdlib.h>

#define TABLE_SYMBOL "__ctxprof_table"

char *table_source(const struct unit *unit)
{
	size_t length;
	const char *source = LLVMGetSourceFileName(unit->ir.module, &length);

	array_each(twin, &unit->twins) {
		if (twin->definition.flags & RAW_DEFINITION_LOCAL) {
			source = twin->name;
			length = (size_t)(twin->definition.symbol - source) - 1;
			break;
		}
	}
	return format("%.*s", (int)length, source);
}

static char *join_lines(const struct words *words)
{
	char *text = format("%s", "");

	for (size_t i = 0; i < words->count; i++) {
		char *longer = format("%s%s\n", text, words->items[i]);

		free(text);
		text = longer;
	}
	return text;
}

/* With a NULL `out` it only measures. */
static size_t put_definitions(char *out, const struct unit *unit,
			      const struct words *vanished)
{
	size_t size = 0;

	array_each(twin, &unit->twins)
		size += raw_definition_put(out ? out + size : NULL,
					   &twin->definition);
	for (size_t i = 0; i < vanished->count; i++)
		size += raw_definition_put(
			out ? out + size : NULL,
			&(struct raw_definition){
				.flags = RAW_DEFINITION_ROOT |
					 RAW_DEFINITION_VANISHED,
				.symbol = vanished->items[i] });
	return size;
}

void table_emit(const struct unit *unit, const struct words *vanished)
{
	char *source = table_source(unit),
	     *roots = join_lines(&unit->options->roots);
	const struct raw_unit header = { LLVM_VERSION_MAJOR, source, roots };
	const size_t size = put_definitions(NULL, unit, vanished);
	const size_t start = raw_unit_put(NULL, &header, size);
	char *bytes = must(malloc(start + size));

	raw_unit_put(bytes, &header, size);
	put_definitions(bytes + start, unit, vanished);
	ir_add_piece(&unit->ir, TABLE_SYMBOL, RAW_TABLE_SECTION, bytes,
		     start + size);
	free(bytes);
	free(roots);
	free(source);
}

bool table_exists(LLVMModuleRef module)
{
	return LLVMGetNamedGlobal(module, TABLE_SYMBOL);
}
