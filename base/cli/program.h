/* A program as a table of verbs, which drives both dispatch and --help. */
#ifndef BASE_CLI_PROGRAM_H
#define BASE_CLI_PROGRAM_H

#include "base/cli/option.h"
#include "base/cli/print.h"

struct cli_verb;

/* What a verb is run with. */
struct cli_call {
	const struct cli_verb *verb;
	const char *db; /* --db, or its default */
	void *settings; /* the verb's own struct, with its options set */
	const char *const *operands;
	size_t operand_count;
};

#define CLI_MANY SIZE_MAX

/*
 * Options may stand before the verb, so within a program an option's name or
 * letter must either always take an argument or never.
 */
struct cli_verb {
	const char *name;
	const char *operands; /* such as "FILE..."; NULL for none */
	size_t min_operands, max_operands;
	const char *summary; /* one line, lower case */
	const char *details; /* more lines for its --help, or NULL */

	struct cli_option_group groups[10]; /* at most 9 */
	size_t settings_size;
	const void *defaults; /* NULL for zeros */

	bool daemon; /* it runs for long, so malloc keeps its defaults */

	/*
	 * A failure is printed and becomes the exit status. If the verb has
	 * said all there is to say, it leaves the message empty.
	 */
	enum ctxprof_status (*run)(const struct cli_call *call,
				   struct ctxprof_error *err);
};

struct cli_program {
	const char *name;
	const char *summary;
	const char *examples;		     /* lines for --help, or NULL */
	const struct cli_verb *const *verbs; /* ends with NULL */

	/* What to run when there are options but no verb, or NULL. */
	const struct cli_verb *implied;
};

/*
 * All of main(): handles --db, --help and --version, runs the verb and checks
 * that stdout was written. Returns 0, or 1 if something was not found, did not
 * match or was rejected, 2 for wrong usage, and 3 for any other failure.
 */
int cli_program_main(const struct cli_program *program, int argc, char **argv);

/* Fails with CTXPROF_USAGE and a suggestion. */
enum ctxprof_status cli_program_verb(const struct cli_program *program,
				     const char *name,
				     const struct cli_verb **verb,
				     struct ctxprof_error *err);

/* The verb's defaults, for the caller to free. NULL when memory is out. */
void *cli_verb_settings(const struct cli_verb *verb);

/* Fail with `status` and no message. */
static inline enum ctxprof_status cli_fail_quietly(struct ctxprof_error *err,
						   enum ctxprof_status status)
{
	err->message[0] = '\0';
	return err->status = status;
}

#endif
