/* One input on its way to an object, or to assembly. */
#ifndef COMPILER_JOB_H
#define COMPILER_JOB_H

#include "compiler/clang.h"
#include "compiler/command.h"

struct job {
	const struct clang *clang;
	const struct command *command;
	const struct input *input;
	const char *output; /* or NULL, to leave it to clang */
	struct words extra; /* arguments that go before the user's */
};

/* The name that clang gives the output when there is no -o. */
char *job_default_output(const struct job *job);

/* Clang names dependency files after the output: undo our replacing it. */
void job_keep_dependency_names(const struct job *job, struct words *arguments);

/* The arguments that make the output of one file. Free their `items`. */
struct words job_arguments(const struct job *job, const char *language,
			   const char *path);

#endif
