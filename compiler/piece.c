#include "compiler/piece.h"

#include <stdlib.h>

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
	const struct raw_unit unit = { clang, module->source, root_lines };
	struct piece piece;
	size_t size = 0;

	for (size_t i = 0; i < module->count; i++)
		size += raw_definition_put(NULL,
					   &module->functions[i].definition);
	piece.bytes = must(malloc(raw_unit_put(NULL, &unit, size) + size));
	piece.size = raw_unit_put(piece.bytes, &unit, size);
	for (size_t i = 0; i < module->count; i++)
		piece.size +=
			raw_definition_put(piece.bytes + piece.size,
					   &module->functions[i].definition);
	free(root_lines);
	return piece;
}
