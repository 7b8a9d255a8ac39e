#include "runtime/cc/piece.h"

#include <stdlib.h>

static size_t count_inlinings(const char *record, const char *root)
{
	const size_t length = strlen(root);
	size_t count = 0;

	while ((record = strstr(record, "--- !Passed\n")) &&
	       (record = strstr(record, "- Callee:"))) {
		record += strlen("- Callee:");
		record += strspn(record, " '\"");
		count += starts_with(record, root) &&
			 strchr("'\"\n", record[length]);
	}
	return count;
}

void piece_check_roots(struct ir_module *module, const struct words *roots,
		       const char *remarks)
{
	size_t size;
	char *record = read_file(remarks, &size);

	for (size_t i = 0; record && i < roots->count; i++) {
		const char *symbol = roots->items[i];
		const struct ir_function *root = ir_find(module, symbol);

		/* A call that was instrumented may be inlined harmlessly. */
		if (count_inlinings(record, symbol) <= (root ? root->calls : 0))
			continue;
		warning("%s: root %s was inlined before it could be counted; "
			"declare it __attribute__((noinline))",
			module->source, symbol);
		if (!root)
			ir_add(module, symbol)->definition.flags =
				CTXPROF_DEFINITION_ROOT |
				CTXPROF_DEFINITION_VANISHED;
	}
	free(record);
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

struct piece piece_encode(const struct ir_module *module,
			  const struct words *roots, unsigned clang)
{
	char *root_lines = join_lines(roots);
	const struct ctxprof_raw_unit unit = { clang, module->source,
					       root_lines };
	struct piece piece;
	size_t size = 0;

	for (size_t i = 0; i < module->count; i++)
		size += ctxprof_raw_definition_put(
			NULL, &module->functions[i].definition);
	piece.bytes =
		must(malloc(ctxprof_raw_unit_put(NULL, &unit, size) + size));
	piece.size = ctxprof_raw_unit_put(piece.bytes, &unit, size);
	for (size_t i = 0; i < module->count; i++)
		piece.size += ctxprof_raw_definition_put(
			piece.bytes + piece.size,
			&module->functions[i].definition);
	free(root_lines);
	return piece;
}
