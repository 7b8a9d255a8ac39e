/* Finding the compiler and what goes with it, and running it. */
#ifndef COMPILER_CLANG_H
#define COMPILER_CLANG_H

#include "compiler/util.h"

/* The hooks of clang's own instrumentation changed between these releases. */
#define CLANG_OLD_HOOKS 19
#define CLANG_NEW_HOOKS 22

struct clang {
	const char *path;
	const char *plugin; /* which may be missing */
	unsigned version;
	bool cxx;
};

/* Takes $CTXPROF_CLANG, or else the first suitable one in $PATH. */
void clang_find(struct clang *clang, bool cxx);

/* The path of one of our files in ../lib, from this program's real folder. */
char *clang_library(const char *name);

/* The path of an LLVM tool of the same release. */
char *clang_tool(const struct clang *clang, const char *name);

/* Become clang, with any number of arguments. */
_Noreturn void clang_exec(const struct clang *clang,
			  const struct words *arguments);

/* Wait for it instead. A signal that ends either ends the other too. */
int clang_run(const struct clang *clang, const struct words *arguments);

#endif
