/* Compiling one input. Both functions give an exit status. */
#ifndef COMPILER_COMPILE_H
#define COMPILER_COMPILE_H

#include "compiler/clang.h"
#include "compiler/command.h"

/* For a command with -c or -S: write where clang would. */
int compile_only(const struct clang *clang, const struct command *command,
		 const struct input *input);

/* For a command that links: make a scratch object, and give its path. */
int compile_for_link(const struct clang *clang, const struct command *command,
		     const struct input *input, const char **object);

#endif
