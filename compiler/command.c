#include "compiler/command.h"

#include "base/units.h"
#include "compiler/response.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* clang-format off */

/* Options whose value is the next word, which may look like anything. */
static const char *const separate[] = {
	"--config", "--define-macro", "--for-linker", "--imacros", "--include",
	"--include-directory", "--library-directory", "--param",
	"--serialize-diagnostics", "--std", "--sysroot", "--undefine-macro",
	"-A", "-B", "-D", "-F", "-G", "-I", "-L", "-MF", "-MJ", "-MQ", "-MT",
	"-T", "-U", "-Xanalyzer", "-Xarch_device", "-Xarch_host", "-Xassembler",
	"-Xclang", "-Xlinker", "-Xopenmp-target", "-Xpreprocessor", "-arch",
	"-cxx-isystem", "-dependency-dot", "-dependency-file", "-dumpdir", "-e",
	"-idirafter", "-imacros", "-imultilib", "-include", "-include-pch",
	"-iprefix", "-iquote", "-isysroot", "-isystem", "-isystem-after",
	"-ivfsoverlay", "-iwithprefix", "-iwithprefixbefore", "-iwithsysroot",
	"-l", "-mllvm", "-o", "--output", "-x", "--language",
	"-resource-dir", "-rpath", "-serialize-diagnostics",
	"-stdlib++-isystem", "-target", "-u", "-z", NULL
};

static const char *const makes_no_code[] = {
	"-###", "--analyze", "--dependencies", "--help", "--precompile",
	"--preprocess", "--user-dependencies", "--version", "-E", "-M", "-MM",
	"-dumpmachine", "-dumpversion", "-emit-ast",
	"-fsyntax-only", NULL
};

static const char *const stops_before_linking[] = {
	"--assemble", "--compile", "-S", "-c", NULL
};

static const char *const header_suffixes[] = {
	".H", ".h", ".hh", ".hpp", ".hxx", NULL
};

/* clang-format on */

static void stop_at(struct command *command, enum stage stage)
{
	if (stage < command->stage)
		command->stage = stage;
}

/* The value in `NAME VALUE` or `JOINEDvalue`, or NULL for another option. */
static const char *value_of(const char *const *word, const char *name,
			    const char *joined)
{
	if (!strcmp(*word, name))
		return word[1];
	return starts_with(*word, joined) ? *word + strlen(joined) : NULL;
}

/* Follow `-fNAME`, `-fNAME=VALUE` and `-fno-NAME`: the last of them holds. */
static void follow(const char **state, const char *word, const char *name)
{
	const bool negated = starts_with(word, "-fno-");
	const char *rest = word + strlen(negated ? "-fno-" : "-f");

	if (starts_with(word, "-f") && starts_with(rest, name) &&
	    strchr("=", rest[strlen(name)]))
		*state = negated ? NULL : word;
}

/* `word` is a comma-separated list, and `*wraps_next` carries over to the next.
 */
static void note_linker_words(struct command *command, const char *word,
			      bool *wraps_next)
{
	for (char *rest = format("%s", word); rest;) {
		const char *one = strsep(&rest, ",");

		one += starts_with(one, "--");
		if (*wraps_next)
			words_add(&command->wrapped, one);
		else if (starts_with(one, "-wrap="))
			words_add(&command->wrapped, one + strlen("-wrap="));
		*wraps_next = !strcmp(one, "-wrap");
		command->relocatable |= !strcmp(one, "-r");
	}
}

static void note_option(struct command *command, const char *const *word)
{
	const char *value;

	follow(&command->lto, *word, "lto");
	follow(&command->emulated_tls, *word, "emulated-tls");
	follow(&command->generate, *word, "profile-generate");
	follow(&command->cs_generate, *word, "cs-profile-generate");
	follow(&command->coverage, *word, "profile-instr-generate");
	follow(&command->use, *word, "profile-use");
	follow(&command->use, *word, "profile-instr-use");
	follow(&command->linker, *word, "use-ld");
	if (!strcmp(*word, "-fno-profile-generate"))
		command->cs_generate = NULL;

	if (is_listed(*word, makes_no_code) ||
	    has_listed_prefix(*word, LIST("-print-", "--print-")))
		stop_at(command, STAGE_NO_CODE);
	else if (is_listed(*word, stops_before_linking))
		stop_at(command, STAGE_COMPILE);
	else if (is_listed(*word, LIST("-shared", "--shared")))
		command->shared = true;
	else if (is_listed(*word, LIST("-r", "--emit-static-lib")))
		command->relocatable = true;
	else if (starts_with(*word, "--ld-path="))
		command->linker = *word;
	else if ((value = value_of(word, "-o", "-o")
				  ?: value_of(word, "--output", "--output=")))
		command->output = value;
}

static void survey(struct command *command)
{
	const char *language = "none", *value;
	bool links_something = false, wraps_next = false;

	command->options_end = command->given.count;
	for (size_t i = 0; i < command->given.count; i++) {
		const char *const *word = &command->given.items[i];

		if (**word != '-' || !(*word)[1] || i > command->options_end) {
			command->has_inputs = true;
			links_something |=
				strcmp(language, "none")
					? !strstr(language, "header")
					: !is_listed(strrchr(*word, '.') ?: "",
						     header_suffixes);
			continue;
		}
		if (!strcmp(*word, "--"))
			command->options_end = i;
		note_option(command, word);
		language = value_of(word, "-x", "-x") ?: value_of(word, "--language", "--language=") ?: language;
		if ((value = value_of(word, "-Xlinker", "-Wl,")))
			note_linker_words(command, value, &wraps_next);
		links_something |= value || starts_with(*word, "-l");
		i += is_listed(*word, separate);
		/* Clang must see it as it is: one that lacks its value, or
		 * -cc1. */
		if (i == command->given.count || starts_with(*word, "-cc1")) {
			command->has_inputs = false;
			return;
		}
	}
	command->has_inputs |= links_something;
	if (!links_something)
		stop_at(command, STAGE_NO_CODE);
}

static void take_own(struct command *command, const char *const *word)
{
	const char *value;
	uint64_t rate;

	if ((value = value_of(word, "--ctxprof-root", "--ctxprof-root="))) {
		if (!*value || strpbrk(value, ",\n"))
			die("%s: expected --ctxprof-root=NAME, once for each "
			    "root",
			    *word);
		if (!is_listed(value, command->roots.items))
			words_add(&command->roots, value);
	} else if ((value = value_of(word, "--ctxprof-sample",
				     "--ctxprof-sample="))) {
		if (!parse_count(value, &rate) || rate > UINT32_MAX)
			die("%s: expected a number, such as 100 to count one "
			    "entry in a hundred",
			    *word);
		command->sample = format("%" PRIu64, rate);
	} else if ((value = value_of(word, "--ctxprof-dir",
				     "--ctxprof-dir="))) {
		if (!*value || strlen(value) >= PATH_MAX)
			die("%.100s: expected the path of a directory", *word);
		command->directory = value;
	} else {
		die("%s: expected --ctxprof-root=NAME, --ctxprof-sample=N or "
		    "--ctxprof-dir=DIR",
		    *word);
	}
}

void command_parse(struct command *command, const char *const *arguments)
{
	struct words expanded = { 0 };

	*command = (struct command){ .stage = STAGE_LINK };
	response_expand(&expanded, arguments);
	for (const char *const *word = expanded.items; word && *word; word++) {
		if (starts_with(*word, "--ctxprof")) {
			take_own(command, word);
			word += !strchr(*word, '=');
		} else {
			words_add(&command->given, *word);
		}
	}
	free(expanded.items);
	survey(command);
}

bool command_is_probe(const struct command *command)
{
	/* Autoconf takes any message as a sign that its trial failed. */
	for (size_t i = 0; i < command->given.count; i++)
		if (starts_with(basename(command->given.items[i]), "conftest."))
			return true;
	return false;
}
