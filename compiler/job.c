#include "compiler/job.h"

char *job_default_output(const struct job *job)
{
	const struct command *command = job->command;
	const char *name = basename(job->input->path);

	if (command->stage == STAGE_ASSEMBLY)
		return with_suffix(name, command->emit_llvm ? ".ll" : ".s");
	return with_suffix(name, command->emit_llvm ? ".bc" : ".o");
}

void job_keep_dependency_names(const struct job *job, struct words *arguments)
{
	const struct command *command = job->command;
	const char *target = command->output;

	if (!command->writes_dependencies)
		return;
	if (!target)
		target = job_default_output(job);
	if (!command->names_dependency_file)
		words_add(arguments, "-MF", with_suffix(target, ".d"));
	if (!command->names_dependency_target)
		words_add(arguments, "-MQ", target);
}

struct words job_arguments(const struct job *job, const char *language,
			   const char *path)
{
	const bool text = job->command->stage == STAGE_ASSEMBLY;
	struct words arguments = { 0 };

	words_append(&arguments, job->extra.items);
	words_append(&arguments, job->command->options.items);
	if (job->output)
		words_add(&arguments, "-o", job->output);
	words_add(&arguments, text ? "-S" : "-c", "-x", language, path);
	return arguments;
}
