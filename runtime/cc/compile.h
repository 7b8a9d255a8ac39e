/* Compiling one input. Both functions give an exit status. */
#ifndef RUNTIME_CC_COMPILE_H
#define RUNTIME_CC_COMPILE_H

#include "runtime/cc/clang.h"
#include "runtime/cc/command.h"

/* For a command with -c or -S: write where clang would. */
int compile_only(const struct clang *clang, const struct command *command,
		 const struct input *input);

/* For a command that links: make a scratch object, and give its path. */
int compile_for_link(const struct clang *clang, const struct command *command,
		     const struct input *input, const char **object);

#endif
