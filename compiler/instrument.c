#include "compiler/instrument.h"

#include "compiler/inlining.h"
#include "compiler/piece.h"
#include "compiler/process.h"
#include "compiler/sizes.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The IR that clang prints. */
struct dump {
	const char *folder;
	char *text; /* NULL if there is none; `module` points into it */
	struct ir_module module;
	const char *problem;
};

/* The arguments that compile one file with counters. Free their `items`. */
static struct words counting(const struct job *job, const char *language,
			     const char *path)
{
	const struct command *command = job->command;
	const struct words *roots = &command->roots;
	struct words arguments = job_arguments(job, language, path);

	/* Any root turns counting on, even one that names no function. */
	if (!roots->count)
		words_add(&arguments, "-mllvm",
			  "-profile-context-root=<entry>");
	for (size_t i = 0; i < roots->count; i++)
		words_add(&arguments, "-mllvm",
			  format("-profile-context-root=%s", roots->items[i]));

	/*
	 * Members of extern templates, such as std::string's, are counted only
	 * where inlined. Allow for the hooks that have made them bigger.
	 */
	if (job->clang->cxx)
		words_add(&arguments, "-mllvm", "-inline-threshold=400");

	/* A linker may take either half of a fat object: leave it one. */
	if (command->fat_lto && command->lto)
		words_add(&arguments, "-fno-lto", "-Qunused-arguments");
	return arguments;
}

/* NULL if clang printed none. */
static char *read_text(const struct dump *dump)
{
	DIR *entries = opendir(dump->folder);
	const struct dirent *entry;
	char *text = NULL;

	if (!entries)
		return NULL;
	while (!text && (entry = readdir(entries))) {
		char *path = format("%s/%s", dump->folder, entry->d_name);
		size_t size;

		if (*entry->d_name != '.')
			text = read_file(path, &size);
		free(path);
	}
	closedir(entries);
	return text;
}

static void release_dump(struct dump *dump)
{
	ir_release(&dump->module);
	free(dump->text);
	*dump = (struct dump){ .folder = dump->folder };
}

static void read_dump(struct dump *dump, const struct job *job)
{
	release_dump(dump);
	dump->text = read_text(dump);
	if (dump->text)
		dump->problem = ir_read(&dump->module, dump->text,
					job->command->roots.items);
}

/* Gives its path, which is like the source's: clang names .dwo files by it. */
static char *write_ir_with_sizes(const struct job *job, const struct dump *dump)
{
	char *path = format("%s/%s", dump->folder,
			    with_suffix(basename(job->input->path), ".ll"));
	char *text = must(read_text(dump));
	FILE *file = open_file(path, "we");

	sizes_write(file, &dump->module, text);
	close_file(file, path);
	free(text);
	return path;
}

/* False if clang has anything to say, since it could not say where. */
static bool compile_with_sizes(const struct job *job, const struct dump *dump)
{
	const char *path = write_ir_with_sizes(job, dump);
	struct words arguments = counting(job, "ir", path);
	const char *messages = process_scratch("messages");
	struct words command;
	struct stat said;
	int status;

	/* Do not inline early or instrument again: none is so large. */
	words_add(&arguments, "-mllvm", "-disable-preinline", "-mllvm",
		  "-pgo-function-size-threshold=4294967295");
	/* What there is to say of the options has been said. */
	words_add(&arguments, "-Qunused-arguments",
		  "-Wno-unknown-warning-option",
		  "-Wno-invalid-command-line-argument", "-Wno-deprecated-ofast",
		  "-Wno-overriding-option", "-Wno-overriding-complex-range",
		  "-Wno-option-ignored", "-fno-crash-diagnostics");
	command = clang_command(job->clang, &arguments);
	status = process_capture(&command, STDERR_FILENO, messages);
	free(command.items);
	free(arguments.items);
	return !remove(path) && !status && !stat(messages, &said) &&
	       !said.st_size;
}

/* Clang writes these last, so one that was stopped has not. */
static bool write_dependencies(const struct job *job)
{
	struct words arguments = { 0 }, command;
	int status;

	if (!job->command->writes_dependencies)
		return true;
	words_append(&arguments, job->command->options.items);
	job_keep_dependency_names(job, &arguments);
	words_add(&arguments, "-E", "-o", process_scratch("unused.i"), "-x",
		  job->input->language, job->input->path);
	command = clang_command(job->clang, &arguments);
	status = process_capture(&command, STDERR_FILENO, "/dev/null");
	free(command.items);
	free(arguments.items);
	return !status;
}

static int compile_whole(const struct job *job, const struct words *command,
			 struct dump *dump)
{
	const int status = process_run(command);

	read_dump(dump, job);
	return status;
}

/*
 * Messages are held back until it is clear whose they are to be. If anything is
 * amiss after the first clang is stopped, it runs again, whole and in the open.
 */
static int compile_in_halves(const struct job *job, const struct words *command,
			     struct dump *dump)
{
	const char *messages = process_scratch("messages");
	int status = 0;

	process_run_until(command, dump->folder, messages);
	read_dump(dump, job);
	if (dump->problem || !sizes_in(&dump->module)) {
		status = process_finish();
	} else {
		process_stop();
		if (!compile_with_sizes(job, dump) || !write_dependencies(job))
			return compile_whole(job, command, dump);
	}
	copy_file(stderr, messages);
	return status;
}

/* Whether clang would colour its messages if they went straight out. */
static bool wants_colour(void)
{
	const char *terminal = getenv("TERM"), *refusal = getenv("NO_COLOR");

	return isatty(STDERR_FILENO) && terminal &&
	       strcmp(terminal, "dumb") != 0 && !(refusal && *refusal);
}

static int compile(const struct job *job, struct dump *dump)
{
	const struct input *input = job->input;
	struct words arguments = counting(job, input->language, input->path);
	struct words command;
	int status;

	words_add(&arguments, "-mllvm",
		  job->clang->version == CLANG_OLD_HOOKS
			  ? "-print-after=pgo-instr-gen"
			  : "-print-after=ctx-instr-gen",
		  "-mllvm", format("-ir-dump-directory=%s", dump->folder));
	command = clang_command(job->clang, &arguments);
	if (job->command->compiles_once || is_stream(input->path))
		status = compile_whole(job, &command, dump);
	else
		status = compile_in_halves(job, &command, dump);
	free(command.items);
	free(arguments.items);
	return status;
}

static void write_piece(const struct job *job, const struct ir_module *module)
{
	const struct command *command = job->command;
	const bool ir =
		command->emit_llvm || (command->lto && !command->fat_lto);
	const bool text = command->stage == STAGE_ASSEMBLY;
	const struct piece piece =
		piece_encode(module, &command->roots, job->clang->version);

	if (ir && text)
		object_extend_ir(job->output, &piece);
	else if (ir)
		object_extend_bitcode(job->output, &piece, module);
	else if (text)
		object_extend_assembly(job->output, &piece);
	else
		object_extend_elf(job->output, &piece);
	free(piece.bytes);
}

static void add_table(const struct job *job, struct dump *dump)
{
	struct ir_module *module = &dump->module;

	if (!dump->text)
		die("%s: clang did not instrument it; an option has turned off "
		    "or replaced its optimisation passes",
		    job->input->path);
	if (dump->problem)
		die("%s: cannot read the IR that clang %u printed: %s",
		    job->input->path, job->clang->version, dump->problem);
	if (job->clang->version == CLANG_OLD_HOOKS) /* it counts them all */
		for (size_t i = 0; i < module->count; i++)
			module->functions[i].definition.flags &=
				~(uint32_t)RAW_DEFINITION_UNCOUNTED;
	inlining_check(module, job->clang, job->command, job->input);
	write_piece(job, module);
}

int instrument(struct job *job)
{
	struct dump dump = { .folder = process_scratch("ir") };
	int status;

	/* What clang would do if its messages and TMPDIR were not ours. */
	words_add(&job->extra, format("-fcrash-diagnostics-dir=%s",
				      process_temporary_folder()));
	if (wants_colour())
		words_add(&job->extra, "-fcolor-diagnostics");
	process_discard_on_exit(job->output);
	status = compile(job, &dump);
	if (!status)
		add_table(job, &dump);
	process_discard_on_exit(NULL);
	release_dump(&dump);
	return status;
}
