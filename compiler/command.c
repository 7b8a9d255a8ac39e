#include "compiler/command.h"

#include "compiler/response.h"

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
	"-l", "-mllvm", "-resource-dir", "-rpath", "-serialize-diagnostics",
	"-stdlib++-isystem", "-target", "-u", "-z", NULL
};

static const char *const makes_no_code[] = {
	"-###", "--analyze", "--dependencies", "--help", "--precompile",
	"--preprocess", "--user-dependencies", "--version", "-E", "-M", "-MM",
	"-cc1", "-cc1as", "-dumpmachine", "-dumpversion", "-emit-ast",
	"-fsyntax-only", NULL
};

/* Each of these takes the place of contextual profiling in clang's pipeline. */
static const char *const rival_profiling[] = {
	"-fprofile-generate", "-fprofile-use", "-fcs-profile-generate",
	"-fprofile-instr-use", NULL
};

/*
 * Each of these adds a pass that must not run twice, or makes a report or file
 * that clang would leave unfinished if it were stopped halfway.
 */
static const char *const needs_one_compile[] = {
	"--coverage", "--offload", "--save-", "--serialize-diagnostics", "-MJ",
	"-coverage", "-fauto-profile", "-fdiagnostics-format", "-fembed-bitcode",
	"-fmodule", "-fopenmp-targets", "-foptimization-record", "-fpass-plugin",
	"-fplugin", "-fproc-stat-report", "-fprofile-arcs",
	"-fprofile-instr-generate", "-fprofile-sample-use", "-fpseudo-probe",
	"-fsanitize", "-fsave-optimization-record", "-fstack-usage",
	"-ftest-coverage", "-ftime-", "-gen-cdb-fragment-path", "-save-",
	"-serialize-diagnostics", "-v", NULL
};

static const char *const source_languages[] = {
	"c", "c++", "c++-module", "cpp-output", "c++-cpp-output", "objective-c",
	"objective-c++", NULL
};
static const char *const source_suffixes[] = {
	".c", ".i", ".C", ".CC", ".CPP", ".CXX", ".C++", ".c++", ".cc", ".cp",
	".cpp", ".cxx", ".ii", ".c++m", ".ccm", ".cppm", ".cxxm", ".m", ".mm",
	NULL
};
static const char *const header_suffixes[] = {
	".H", ".h", ".hh", ".hpp", ".hxx", NULL
};
static const char *const other_suffixes[] = {
	".S", ".asm", ".bc", ".ll", ".pcm", ".s", NULL
};

/* clang-format on */

struct command_parser {
	struct command *command;
	const char *const *word;
	const char *language;
	bool only_inputs; /* after "--" */
	bool optimised;
	bool links_something;
};

static void stop_at(struct command *command, enum stage stage)
{
	if (stage < command->stage)
		command->stage = stage;
}

/* The value in `NAME VALUE` or `JOINEDvalue`, or NULL for another option. */
static const char *take_value(struct command_parser *parser, const char *name,
			      const char *joined)
{
	const char *word = *parser->word;

	if (!strcmp(word, name))
		return parser->word[1] ? *++parser->word : NULL;
	return starts_with(word, joined) ? word + strlen(joined) : NULL;
}

static void add_input(struct command_parser *parser, const char *path)
{
	struct command *command = parser->command;
	const char *dot = strrchr(path, '.');
	const char *suffix = dot ? dot : "";
	const bool typed = strcmp(parser->language, "none") != 0;
	const bool is_source =
		typed ? is_listed(parser->language, source_languages)
		      : is_listed(suffix, source_suffixes);
	const bool is_header =
		typed ? strstr(parser->language, "header") != NULL
		      : is_listed(suffix, header_suffixes);

	parser->links_something |= !is_header;
	if (!typed && !is_source && !is_header &&
	    !is_listed(suffix, other_suffixes)) {
		words_add(&command->options, path);
		return;
	}
	command->inputs =
		must(reallocarray(command->inputs, command->input_count + 1,
				  sizeof(*command->inputs)));
	command->inputs[command->input_count++] =
		(struct input){ path, parser->language, is_source,
				command->options.count };
}

static void note_dependencies(struct command *command, const char *option)
{
	if (is_listed(option, LIST("-MD", "-MMD", "--write-dependencies",
				   "--write-user-dependencies")))
		command->writes_dependencies = true;
	if (has_listed_prefix(option, LIST("-Wp,-MD,", "-Wp,-MMD,")))
		command->writes_dependencies = command->names_dependency_file =
			true;
	if (starts_with(option, "-MF"))
		command->names_dependency_file = true;
	if (has_listed_prefix(option, LIST("-MT", "-MQ")))
		command->names_dependency_target = true;
}

static void note_option(struct command_parser *parser, const char *option)
{
	struct command *command = parser->command;

	command->compiles_once |= has_listed_prefix(option, needs_one_compile);
	if (is_listed(option, makes_no_code) ||
	    has_listed_prefix(option, LIST("-print-", "--print-")))
		stop_at(command, STAGE_NO_CODE);
	else if (starts_with(option, "-O"))
		parser->optimised = strcmp(option, "-O0") != 0;
	else if (has_listed_prefix(option, rival_profiling))
		command->obstacle =
			format("clang does not count contexts with %s", option);
	else if (!strcmp(option, "-flto") || starts_with(option, "-flto="))
		command->lto = true;
	else if (!strcmp(option, "-fno-lto"))
		command->lto = false;
	else if (is_listed(option,
			   LIST("-ffat-lto-objects", "-fno-fat-lto-objects")))
		command->fat_lto = !starts_with(option, "-fno-");
	else if (!strcmp(option, "-emit-llvm"))
		command->emit_llvm = true;
	else if (is_listed(option, LIST("-shared", "--shared")))
		command->shared = true;
	else if (is_listed(option, LIST("-r", "-Wl,-r", "--emit-static-lib")))
		command->relocatable = true;
	else if (has_listed_prefix(option, LIST("-l", "-Wl,", "-Xlinker")))
		parser->links_something = true;
	else
		note_dependencies(command, option);
}

static void parse_word(struct command_parser *parser)
{
	struct command *command = parser->command;
	const char *word = *parser->word, *value;

	if (*word != '-' || !word[1] || parser->only_inputs) {
		add_input(parser, word);
	} else if (!strcmp(word, "--")) {
		parser->only_inputs = true;
	} else if (is_listed(word, LIST("-c", "--compile"))) {
		stop_at(command, STAGE_OBJECT);
	} else if (is_listed(word, LIST("-S", "--assemble"))) {
		stop_at(command, STAGE_ASSEMBLY);
	} else if ((value = take_value(parser, "-o", "-o")) ||
		   (value = take_value(parser, "--output", "--output="))) {
		command->output = value;
	} else if ((value = take_value(parser, "-x", "-x")) ||
		   (value = take_value(parser, "--language", "--language="))) {
		parser->language = value;
	} else {
		note_option(parser, word);
		words_add(&command->options, word);
		if (is_listed(word, separate) && parser->word[1])
			words_add(&command->options, *++parser->word);
		else if (is_listed(word, separate) ||
			 is_listed(word, LIST("-o", "-x")))
			stop_at(command, STAGE_NO_CODE); /* clang will refuse */
	}
}

static void separate_roots(struct command *command, const char *const *words)
{
	for (struct command_parser parser = { .word = words };
	     words && *parser.word; parser.word++) {
		const char *root = take_value(&parser, "--ctxprof-root",
					      "--ctxprof-root=");

		if (!root && !starts_with(*parser.word, "--ctxprof"))
			words_add(&command->given, *parser.word);
		else if (!root || !*root || strpbrk(root, ",\n"))
			die("%s: expected --ctxprof-root=NAME, once for each "
			    "root",
			    *parser.word);
		else if (!is_listed(root, command->roots.items))
			words_add(&command->roots, root);
	}
}

void command_parse(struct command *command, const char *const *arguments)
{
	struct command_parser parser = { .command = command,
					 .language = "none" };
	struct words expanded = { 0 };

	*command = (struct command){ .stage = STAGE_LINK };
	response_expand(&expanded, arguments);
	separate_roots(command, expanded.items);
	free(expanded.items);

	for (parser.word = command->given.items; parser.word && *parser.word;
	     parser.word++)
		parse_word(&parser);
	if (!parser.links_something)
		stop_at(command, STAGE_NO_CODE);
	if (!parser.optimised && !command->obstacle)
		command->obstacle = "clang counts nothing at -O0; add -O2, or "
				    "the level of your optimised build";
}

bool command_is_probe(const struct command *command)
{
	/* Autoconf takes any message as a sign that its trial failed. */
	for (size_t i = 0; i < command->given.count; i++)
		if (starts_with(basename(command->given.items[i]), "conftest."))
			return true;
	return false;
}
