/* ctxprof-cc and ctxprof-c++: clang, with contextual profiling built in. */
#include "compiler/audit.h"
#include "compiler/compile.h"
#include "compiler/process.h"

#include <errno.h>
#include <stdlib.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

/* The words of a command are never freed: they last as long as we do. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void)
{
	return 1;
}
#endif

/* Like clang, go on to the other inputs after one fails. */
static int compile_all(const struct clang *clang, const struct command *command)
{
	int status = 0;

	for (size_t i = 0; i < command->input_count; i++) {
		const int its =
			compile_only(clang, command, &command->inputs[i]);

		status = status ? status : its;
	}
	return status;
}

/* Add the user's words in their order, with an object for each source. */
static int add_link_inputs(struct words *arguments, const struct clang *clang,
			   const struct command *command)
{
	size_t option = 0;
	int status = 0;

	for (size_t i = 0; i < command->input_count; i++) {
		const struct input *input = &command->inputs[i];
		const char *object;
		int its;

		while (option < input->position)
			words_add(arguments, command->options.items[option++]);
		if (!input->is_source) {
			words_add(arguments, "-x", input->language, input->path,
				  "-x", "none");
			continue;
		}
		its = compile_for_link(clang, command, input, &object);
		status = status ? status : its;
		words_add(arguments, object, "-Qunused-arguments");
	}
	while (option < command->options.count)
		words_add(arguments, command->options.items[option++]);
	return status;
}

static int link_module(const struct clang *clang, const struct command *command)
{
	const char *output = command->output ? command->output : "a.out";
	char *runtime = command->relocatable ? NULL : clang_runtime(clang);
	struct words arguments = { 0 };
	int status;

	/* First, so that the user's own choice of build id prevails. */
	if (runtime)
		words_add(&arguments, "-Wl,--build-id=sha1");
	words_add(&arguments, "-o", output);
	status = add_link_inputs(&arguments, clang, command);
	words_add(&arguments, runtime);
	if (!status)
		status = clang_run(clang, &arguments);
	if (!status && runtime) {
		process_discard_on_exit(output);
		audit_module(output, clang, command);
		process_discard_on_exit(NULL);
	}
	free(arguments.items);
	free(runtime);
	return status;
}

/* Whether there is nothing to add, or clang is sure to refuse the command. */
static bool passes_through(const struct command *command)
{
	size_t sources = 0;

	for (size_t i = 0; i < command->input_count; i++)
		sources += command->inputs[i].is_source;
	if (command->stage == STAGE_LINK)
		return command->emit_llvm;
	return command->stage == STAGE_NO_CODE || !sources ||
	       (command->output && command->input_count > 1);
}

static void add_our_help(const struct command *command)
{
	if (is_listed("--version", command->given.items))
		printf("%s %s\n", program_invocation_short_name,
		       CTXPROF_VERSION);
	else if (is_listed("--help", command->given.items))
		printf("\nCTXPROF OPTIONS (see ctxprof-cc(1)):\n"
		       "  --ctxprof-root=<name>   Start calling contexts at "
		       "this function\n");
}

int main(int argc, const char **argv)
{
	static struct command command;
	static struct clang clang;
	int status;

	process_init();
	command_parse(&command, argv + (argc > 0));
	clang_find(&clang, strstr(program_invocation_short_name, "++"));
	if (!passes_through(&command))
		return command.stage == STAGE_LINK
			       ? link_module(&clang, &command)
			       : compile_all(&clang, &command);
	status = clang_run(&clang, &command.given);
	add_our_help(&command);
	return status;
}
