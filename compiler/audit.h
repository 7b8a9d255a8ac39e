/* Finding, in a linked module, the mistakes that no single compile can see. */
#ifndef COMPILER_AUDIT_H
#define COMPILER_AUDIT_H

#include "compiler/clang.h"
#include "compiler/command.h"

/*
 * Warns of roots that an executable lacks. Dies if an object calls hooks other
 * than those linked in, since the program would crash.
 */
void audit_module(const char *path, const struct clang *clang,
		  const struct command *command);

#endif
