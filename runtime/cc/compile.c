#include "runtime/cc/compile.h"

#include "runtime/cc/inlining.h"
#include "runtime/cc/piece.h"
#include "runtime/cc/process.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>

struct job {
	const struct clang *clang;
	const struct command *command;
	const struct input *input;
	const char *output;
	struct words arguments;
	const char *dumps; /* the folder into which clang prints IR */
};

static char *with_suffix(const char *path, const char *suffix)
{
	const char *dot = strrchr(basename(path), '.');

	return format("%.*s%s",
		      (int)(dot ? (size_t)(dot - path) : strlen(path)), path,
		      suffix);
}

static char *default_output(const struct command *command,
			    const struct input *input)
{
	const char *name = basename(input->path);

	if (command->stage == STAGE_ASSEMBLY)
		return with_suffix(name, command->emit_llvm ? ".ll" : ".s");
	return with_suffix(name, command->emit_llvm ? ".bc" : ".o");
}

/* Dependency files are named after the output, which we have replaced. */
static void keep_dependency_names(struct job *job)
{
	const struct command *command = job->command;
	const char *target = command->output;

	if (!command->writes_dependencies)
		return;
	if (!target)
		target = default_output(command, job->input);
	if (!command->names_dependency_file)
		words_add(&job->arguments, "-MF", with_suffix(target, ".d"));
	if (!command->names_dependency_target)
		words_add(&job->arguments, "-MQ", target);
}

static void add_instrumentation(struct job *job)
{
	const struct words *roots = &job->command->roots;
	struct words *arguments = &job->arguments;

	/* Any root turns counting on, even one that names no function. */
	if (!roots->count)
		words_add(arguments, "-mllvm", "-profile-context-root=<entry>");
	for (size_t i = 0; i < roots->count; i++)
		words_add(arguments, "-mllvm",
			  format("-profile-context-root=%s", roots->items[i]));

	job->dumps = process_scratch("ir");
	words_add(arguments, "-mllvm",
		  job->clang->version == CLANG_OLD_HOOKS
			  ? "-print-after=pgo-instr-gen"
			  : "-print-after=ctx-instr-gen",
		  "-mllvm", format("-ir-dump-directory=%s", job->dumps));

	/*
	 * Members of extern templates, such as std::string's, are counted only
	 * where inlined. Allow for the hooks that have made them bigger.
	 */
	if (job->clang->cxx)
		words_add(arguments, "-mllvm", "-inline-threshold=400");
}

/* NULL if clang printed none. */
static char *read_dump(const char *folder)
{
	DIR *entries = opendir(folder);
	const struct dirent *entry;
	char *text = NULL;

	if (!entries)
		return NULL;
	while (!text && (entry = readdir(entries))) {
		char *path = format("%s/%s", folder, entry->d_name);
		size_t size;

		if (*entry->d_name != '.')
			text = read_file(path, &size);
		free(path);
	}
	closedir(entries);
	return text;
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

static void add_table(const struct job *job)
{
	const struct command *command = job->command;
	char *text = read_dump(job->dumps);
	struct ir_module module;
	const char *problem;

	if (!text)
		die("%s: clang did not instrument it; an option has turned off "
		    "or replaced its optimisation passes",
		    job->input->path);
	problem = ir_read(&module, text, command->roots.items);
	if (problem)
		die("%s: cannot read the IR that clang %u printed: %s",
		    job->input->path, job->clang->version, problem);
	if (job->clang->version == CLANG_OLD_HOOKS) /* it counts them all */
		for (size_t i = 0; i < module.count; i++)
			module.functions[i].definition.flags &=
				~(uint32_t)CTXPROF_DEFINITION_UNCOUNTED;
	inlining_check(&module, job->clang, command, job->input);
	write_piece(job, &module);
	ir_release(&module);
	free(text);
}

static int run_job(struct job *job)
{
	const struct command *command = job->command;
	const bool instrument = job->input->is_source && !command->obstacle;
	int status;

	words_append(&job->arguments, command->options.items);
	if (instrument)
		add_instrumentation(job);
	/* A linker may take either half of a fat object: leave it one. */
	if (instrument && command->fat_lto && command->lto)
		words_add(&job->arguments, "-fno-lto", "-Qunused-arguments");
	if (job->output)
		words_add(&job->arguments, "-o", job->output);
	words_add(&job->arguments,
		  command->stage == STAGE_ASSEMBLY ? "-S" : "-c", "-x",
		  job->input->language, job->input->path);

	status = clang_run(job->clang, &job->arguments);
	if (!status && instrument) {
		process_discard_on_exit(job->output);
		add_table(job);
		process_discard_on_exit(NULL);
	} else if (!status && job->input->is_source &&
		   !command_is_probe(command)) {
		warning("%s will not be profiled: %s", job->input->path,
			command->obstacle);
	}
	free(job->arguments.items);
	return status;
}

static bool is_stream(const char *path)
{
	struct stat status;

	return !strcmp(path, "-") || starts_with(path, "/dev/std") ||
	       (!stat(path, &status) && !S_ISREG(status.st_mode));
}

static void copy_to_stream(const char *from, const char *to)
{
	FILE *stream = strcmp(to, "-") ? open_file(to, "ae") : stdout;
	size_t size;
	char *content = read_file(from, &size);

	if (!content)
		die("cannot read %s", from);
	fwrite(content, 1, size, stream);
	close_file(stream, to);
	free(content);
}

int compile_only(const struct clang *clang, const struct command *command,
		 const struct input *input)
{
	struct job job = { .clang = clang,
			   .command = command,
			   .input = input,
			   .output = command->output };
	const bool relayed = job.output && is_stream(job.output);
	int status;

	if (relayed) {
		job.output = process_scratch("output");
		keep_dependency_names(&job);
	} else if (!job.output && input->is_source) {
		job.output = default_output(command, input);
	}
	status = run_job(&job);
	if (!status && relayed)
		copy_to_stream(job.output, command->output);
	return status;
}

int compile_for_link(const struct clang *clang, const struct command *command,
		     const struct input *input, const char **object)
{
	struct job job = { .clang = clang, .command = command, .input = input };

	*object = job.output = process_scratch(default_output(command, input));
	words_add(&job.arguments, "-Qunused-arguments", "-dumpdir",
		  format("%s-", command->output ? command->output : "a"));
	keep_dependency_names(&job);
	return run_job(&job);
}
