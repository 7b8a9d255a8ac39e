/* A compiler's command line, understood as far as instrumenting needs. */
#ifndef COMPILER_COMMAND_H
#define COMPILER_COMMAND_H

#include "compiler/util.h"

/* Where the command stops; of several, the earliest holds. */
enum stage {
	STAGE_NO_CODE, /* -E, -M, --version and the like */
	STAGE_COMPILE,
	STAGE_LINK,
};

struct command {
	struct words given; /* every argument but our own */
	size_t options_end; /* where "--" stands in it, or its length */
	struct words roots;
	const char *sample;    /* or NULL */
	const char *directory; /* or NULL */

	enum stage stage;
	const char *output;   /* or NULL */
	struct words wrapped; /* by the linker's --wrap */
	bool has_inputs;
	bool shared;
	bool relocatable;

	/* The option that is in force, or NULL. */
	const char *lto, *emulated_tls, *linker;
	const char *generate, *cs_generate, *coverage, *use;
};

void command_parse(struct command *command, const char *const *arguments);

/* Whether it is one of the trials by which a build system tests a compiler. */
bool command_is_probe(const struct command *command);

#endif
