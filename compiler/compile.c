#include "compiler/compile.h"

#include "compiler/instrument.h"
#include "compiler/process.h"

#include <stdlib.h>

static int run_job(struct job *job)
{
	const struct command *command = job->command;
	const struct input *input = job->input;
	struct words arguments;
	int status;

	if (input->is_source && !command->obstacle)
		return instrument(job);
	arguments = job_arguments(job, input->language, input->path);
	status = clang_run(job->clang, &arguments);
	if (!status && input->is_source && !command_is_probe(command))
		warning("%s will not be profiled: %s", input->path,
			command->obstacle);
	free(arguments.items);
	return status;
}

static void copy_to_stream(const char *from, const char *to)
{
	FILE *stream = strcmp(to, "-") ? open_file(to, "ae") : stdout;

	copy_file(stream, from);
	close_file(stream, to);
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
		job_keep_dependency_names(&job, &job.extra);
	} else if (!job.output && input->is_source) {
		job.output = job_default_output(&job);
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

	*object = job.output = process_scratch(job_default_output(&job));
	words_add(&job.extra, "-Qunused-arguments", "-dumpdir",
		  format("%s-", command->output ? command->output : "a"));
	job_keep_dependency_names(&job, &job.extra);
	return run_job(&job);
}
