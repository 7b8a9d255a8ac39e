/* ctxprof-profdata: `llvm-profdata merge` on our readers and writers. */
#include "base/cli/heap.h"
#include "base/cli/print.h"
#include "ingest/profdata/handover.h"
#include "ingest/profdata/merge.h"
#include "store/format/instrprof/export.h"

#include <errno.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>

#define RELEASE_VARIABLE "CTXPROF_LLVM"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* From the variable, or else from a name such as llvm-profdata-19; or 0. */
static enum ctxprof_status find_release(unsigned *release,
					struct ctxprof_error *err)
{
	const char *variable = getenv(RELEASE_VARIABLE);
	const char *dash = strrchr(program_invocation_short_name, '-');
	const bool set = variable && *variable;
	const char *text = set ? variable : dash ? dash + 1 : "";
	uint64_t number;

	*release = 0;
	if (parse_u64((struct span){ text, strcspn(text, ".") }, &number) &&
	    number >= LLVM_OLDEST && number <= UINT16_MAX)
		*release = (unsigned)number;
	else if (set)
		return fail(err, CTXPROF_USAGE,
			    RELEASE_VARIABLE ": expected a release of LLVM "
					     "from %d on, found '%s'",
			    LLVM_OLDEST, variable);
	return CTXPROF_OK;
}

/* libiberty leaves the byte order mark of a response file in its first word. */
static enum ctxprof_status drop_marks(char **words, struct ctxprof_error *err)
{
	for (; *words; words++) {
		if (!strncmp(*words, BYTE_ORDER_MARK, 3))
			memmove(*words, *words + 3, strlen(*words + 3) + 1);
		if (!strncmp(*words, "\xff\xfe", 2) ||
		    !strncmp(*words, "\xfe\xff", 2))
			return fail(err, CTXPROF_USAGE,
				    "a response file must be UTF-8 text, not "
				    "UTF-16");
	}
	return CTXPROF_OK;
}

/* Under LLVM's name, a caller that asks for the version wants LLVM's. */
static enum ctxprof_status print_version(struct ctxprof_error *err)
{
	if (strncmp(program_invocation_short_name, "ctxprof", 7))
		return fail(err, CTXPROF_UNSUPPORTED,
			    "this is ctxprof-profdata " CTXPROF_VERSION);
	(void)puts("ctxprof-profdata " CTXPROF_VERSION);
	return CTXPROF_OK;
}

/* CTXPROF_UNSUPPORTED leaves the command to LLVM. */
static enum ctxprof_status run(struct profdata_command *command, char **words,
			       unsigned release, struct ctxprof_error *err)
{
	bool merge;

	TRY(drop_marks(words, err));
	merge = *words && !strcmp(*words, "merge");
	if (*words && !merge && **words != '-')
		return fail(err, CTXPROF_UNSUPPORTED,
			    "'%s' is left to llvm-profdata", *words);
	TRY(profdata_command_parse(command, words + merge, err));
	if (command->version)
		return print_version(err);
	if (command->help)
		profdata_command_help(stdout);
	else if (!merge)
		return fail(err, CTXPROF_USAGE,
			    "expected a verb, such as merge; try --help");
	else
		/* A newer LLVM reads what the newest that we know does. */
		TRY(profdata_merge(
			command, release < LLVM_NEWEST ? release : LLVM_NEWEST,
			err));
	if (fflush(stdout) || ferror(stdout))
		return fail_errno(err, "standard output");
	return CTXPROF_OK;
}

int main(int argc, char **argv)
{
	static char line[BUFSIZ];
	struct profdata_command command = { 0 };
	struct ctxprof_error err;
	enum ctxprof_status status;
	char **words = argv;
	unsigned release;

	/* Each message is then one write, whoever shares the log. */
	(void)setvbuf(stderr, line, _IOLBF, sizeof(line));
	cli_heap_prepare();
	expandargv(&argc, &words);
	status = find_release(&release, &err);
	if (!status)
		status = run(&command, words + (argc > 0), release, &err);
	if (status == CTXPROF_UNSUPPORTED)
		profdata_hand_over(argv, release);
	if (status == CTXPROF_UNSUPPORTED && command.version)
		status = puts(err.message) < 0 ? CTXPROF_IO : CTXPROF_OK;
	if (status)
		cli_say("error: %s%s", err.message,
			status == CTXPROF_UNSUPPORTED
				? "; there is no llvm-profdata on PATH"
				: "");
	profdata_command_release(&command);
	if (words != argv)
		freeargv(words);
	return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
