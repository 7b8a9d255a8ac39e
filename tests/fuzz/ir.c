/*
 * The wrapper's reader of IR. What it accepts must make a sound table and
 * be fit to write again.
 */
#include "compiler/piece.h"
#include "compiler/sizes.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_piece(const struct ir_module *module,
			const struct words *roots)
{
	const struct piece piece = piece_encode(module, roots, 22);
	struct raw_table at = { .bytes = piece.bytes, .size = piece.size };
	struct raw_definition definition;
	size_t count = 0;

	while (raw_table_next(&at, &definition))
		count++;
	if (at.error.status || count != module->count)
		abort();
	free(piece.bytes);
}

static void check_sizes(const struct ir_module *module, const uint8_t *data,
			size_t size)
{
	char *text = must(strndup((const char *)data, size)), *written = NULL;
	FILE *out = must(open_memstream(&written, &size));

	sizes_write(out, module, text);
	if (fclose(out) || strlen(written) != size)
		abort();
	free(written);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *names[] = { "handle_request", NULL };
	const struct words roots = { names, 1 };
	char *text = must(strndup((const char *)data, size));
	struct ir_module module;

	if (!ir_read(&module, text, roots.items)) {
		check_piece(&module, &roots);
		check_sizes(&module, data, size);
	}
	ir_release(&module);
	free(text);
	return 0;
}
