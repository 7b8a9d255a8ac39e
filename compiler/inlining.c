/*
 * Only clang's optimisation record says what was inlined, and asking for one
 * adds debug locations, which can change a hash. So it comes from a second
 * compile, which is run only where a root looks to be at risk.
 */
#include "compiler/inlining.h"

#include "compiler/process.h"

#include <ctype.h>
#include <stdlib.h>

/* Several times what the inliner that runs before instrumenting accepts. */
#define MAX_INLINED_INSTRUCTIONS 200

/* Whether `name` and a bracket stand in the text, as in a definition. */
static bool mentions(const char *text, const char *name)
{
	for (const char *at = text; (at = strstr(at, name)); at++) {
		const char *rest = at + strlen(name);

		if (rest[strspn(rest, " \t\r\n")] == '(' &&
		    (at == text ||
		     !(isalnum((unsigned char)at[-1]) || at[-1] == '_')))
			return true;
	}
	return false;
}

static bool is_at_risk(const struct ir_module *module, const char *source,
		       const char *symbol)
{
	const struct ir_function *root = ir_find(module, symbol);

	if (root)
		return !root->noinline &&
		       root->instructions <= MAX_INLINED_INSTRUCTIONS;
	return !is_listed(symbol, module->declared_roots.items) &&
	       mentions(source, symbol);
}

static bool any_at_risk(const struct ir_module *module,
			const struct words *roots, const char *path)
{
	bool found = false;
	char *source;
	size_t size;

	/* What came through a pipe cannot be compiled again. */
	if (!roots->count || is_stream(path))
		return false;
	source = read_file(path, &size);
	for (size_t i = 0; source && !found && i < roots->count; i++)
		found = is_at_risk(module, source, roots->items[i]);
	free(source);
	return found;
}

/* NULL if clang made none. */
static char *record_early_inlining(const struct clang *clang,
				   const struct command *command,
				   const struct input *input)
{
	const char *record = process_scratch("record");
	struct words arguments = { 0 };
	size_t size;
	int status;

	words_append(&arguments, command->options.items);
	words_add(&arguments, "-w", "-Qunused-arguments", "-g0", "-S",
		  "-emit-llvm", "-o", process_scratch("unused.ll"), "-MF",
		  process_scratch("unused.d"));
	/* The same early passes, and none of the inlining that follows them. */
	words_add(&arguments, "-mllvm", "-profile-context-root=<none>",
		  "-mllvm", "-inline-threshold=-100000", "-mllvm",
		  "-inlinehint-threshold=-100000");
	words_add(&arguments, "-fsave-optimization-record=yaml",
		  "-foptimization-record-passes=^inline$",
		  format("-foptimization-record-file=%s", record), "-x",
		  input->language, input->path);
	status = clang_run(clang, &arguments);
	free(arguments.items);
	return status ? NULL : read_file(record, &size);
}

static bool was_inlined(const char *record, const char *symbol)
{
	while ((record = strstr(record, "--- !Passed\n")) &&
	       (record = strstr(record, "- Callee:"))) {
		record += strlen("- Callee:");
		record += strspn(record, " '\"");
		if (starts_with(record, symbol) &&
		    strchr("'\"\n", record[strlen(symbol)]))
			return true;
	}
	return false;
}

void inlining_check(struct ir_module *module, const struct clang *clang,
		    const struct command *command, const struct input *input)
{
	char *record;

	if (!any_at_risk(module, &command->roots, input->path))
		return;
	record = record_early_inlining(clang, command, input);
	for (size_t i = 0; record && i < command->roots.count; i++) {
		const char *symbol = command->roots.items[i];

		if (!was_inlined(record, symbol))
			continue;
		warning("%s: root %s was inlined before it could be counted; "
			"declare it __attribute__((noinline))",
			input->path, symbol);
		if (!ir_find(module, symbol))
			ir_add(module, symbol)->definition.flags =
				RAW_DEFINITION_ROOT | RAW_DEFINITION_VANISHED;
	}
	free(record);
}
