/* A compiler's command line, understood as far as instrumenting needs. */
#ifndef COMPILER_COMMAND_H
#define COMPILER_COMMAND_H

#include "compiler/support.h"

/* Where the command stops; of several, the earliest holds. */
enum stage {
	STAGE_NO_CODE, /* -E, -M, --version and the like */
	STAGE_ASSEMBLY,
	STAGE_OBJECT,
	STAGE_LINK,
};

/* A file that clang translates, as opposed to one that it only links. */
struct input {
	const char *path;
	const char *language; /* from -x, or "none" */
	bool is_source;	      /* not assembly, IR or a header */
	size_t position;      /* how many of `options` come before it */
};

struct command {
	struct words given; /* every argument but our own */
	struct words roots;

	/* `given` in parts. Objects and libraries count as options. */
	struct words options;
	struct input *inputs;
	size_t input_count;
	const char *output; /* or NULL */
	enum stage stage;

	const char *obstacle; /* why clang will not instrument, or NULL */
	bool compiles_once;   /* an option would go wrong in a second compile */
	bool lto;
	bool fat_lto;
	bool emit_llvm;
	bool shared;
	bool relocatable;
	bool writes_dependencies;
	bool names_dependency_file;
	bool names_dependency_target;
};

void command_parse(struct command *command, const char *const *arguments);

/* Whether it is one of the trials by which a build system tests a compiler. */
bool command_is_probe(const struct command *command);

#endif
