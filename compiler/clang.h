/* Finding the compiler and its runtime, and running it. */
#ifndef COMPILER_CLANG_H
#define COMPILER_CLANG_H

#include "compiler/support.h"

/* The hooks changed between 19 and 22 with nothing to mark it in an object. */
#define CLANG_OLD_HOOKS 19
#define CLANG_NEW_HOOKS 22

struct clang {
	const char *path;
	unsigned version;
	bool cxx;
};

/* Takes $CTXPROF_CLANG, or else the first suitable one in $PATH. */
void clang_find(struct clang *clang, bool cxx);

/* The command that gives it `arguments`, however many. Free its `items`. */
struct words clang_command(const struct clang *clang,
			   const struct words *arguments);

/* That command, through process_run(). */
int clang_run(const struct clang *clang, const struct words *arguments);

/* The archive that has this compiler's hooks, found from our own path. */
char *clang_runtime(const struct clang *clang);

#endif
