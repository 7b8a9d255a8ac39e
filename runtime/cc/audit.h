/* Finding, in a linked module, the mistakes that no single compile can see. */
#ifndef RUNTIME_CC_AUDIT_H
#define RUNTIME_CC_AUDIT_H

#include "runtime/cc/clang.h"
#include "runtime/cc/command.h"

/*
 * Warns of roots that an executable lacks. Dies if an object calls hooks other
 * than those linked in, since the program would crash.
 */
void audit_module(const char *path, const struct clang *clang,
		  const struct command *command);

#endif
