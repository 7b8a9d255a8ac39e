/* ctxprof-cc and ctxprof-c++: clang, with our plug-in and our runtime. */
#include "compiler/clang.h"
#include "compiler/command.h"
#include "compiler/link_check.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

/* The words of a command are never freed: they last as long as we do. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void)
{
	return 1;
}
#endif

/* The user's option that takes the place of contextual profiling, or NULL. */
static const char *rival_of(const struct command *command)
{
	return command->generate ?: command->cs_generate ?: command->sample ? NULL : command->use;
}

/* Only to the compiler proper: the assembler and the linker would refuse it. */
static void tell_llvm(struct words *arguments, const char *option)
{
	words_add(arguments, "-Xclang", "-mllvm", "-Xclang", option);
}

static void tell_plugin(struct words *arguments, const char *name,
			const char *value)
{
	tell_llvm(arguments, format("-ctxprof=%s%s", name, value));
}

static const char *profile_path(const char *option)
{
	const char *path = strchr(option, '=');
	struct stat status;

	if (!path)
		return "default.profdata";
	path++;
	return !stat(path, &status) && S_ISDIR(status.st_mode)
		       ? format("%s/default.profdata", path)
		       : path;
}

static void add_plugin(struct words *arguments, const struct clang *clang,
		       const struct command *command)
{
	/* The first loads it in time for its option, and is hashed by ccache.
	 */
	words_add(arguments, format("-fplugin=%s", clang->plugin),
		  format("-fpass-plugin=%s", clang->plugin));
	if (command->use)
		tell_plugin(arguments, "profile=", profile_path(command->use));
	if (rival_of(command))
		return;
	tell_plugin(arguments, "count", "");
	words_add(arguments, "-D__LLVM_INSTR_PROFILE_GENERATE");
	for (size_t i = 0; i < command->roots.count; i++)
		tell_plugin(arguments, "root=", command->roots.items[i]);
	if (command->sample)
		tell_plugin(arguments, "sample=", command->sample);
	if (command->lto)
		tell_plugin(arguments, "lto", "");
	if (command->emulated_tls)
		tell_plugin(arguments, "emulated-tls", "");

	/* The plug-in acts in place of a PGO pass, so there has to be one. */
	if (command->coverage && !command->use)
		tell_llvm(arguments, "-profile-context-root=<none>");
	else if (!command->use)
		words_add(arguments, "-Xclang", "-fprofile-instrument=llvm");
}

static char *readable(char *path)
{
	if (access(path, R_OK))
		die("cannot read %s: %s", path, strerror(errno));
	return path;
}

static bool names_lld(const struct command *command)
{
	return command->linker && strstr(command->linker, "lld");
}

/* Only lld can load the plug-in, which adds the tests after its inlining. */
static void sample_in_linker(struct words *arguments, const struct clang *clang,
			     const struct command *command)
{
	if (command->linker && !names_lld(command))
		die("%s: a sampling build with LTO must be linked by lld",
		    command->linker);
	if (!command->linker)
		words_add(arguments, "-fuse-ld=lld");
	words_add(arguments, "-Xlinker",
		  format("--load-pass-plugin=%s", clang->plugin));
}

/* Without it, a piece of assembly makes the stack executable. */
#define STACK_NOTE ".section .note.GNU-stack, \"\", %progbits\n"

static void define_directory(struct words *arguments, const char *path)
{
	const char *text = STACK_NOTE ".section .rodata\n"
				      ".globl __ctxprof_dir\n"
				      ".hidden __ctxprof_dir\n"
				      "__ctxprof_dir: .byte ";

	for (; *path; path++)
		text = format("%s%u, ", text, (unsigned char)*path);
	words_add(arguments, "-x", "assembler",
		  file_in_memory(format("%s0\n", text)));
}

/*
 * Twins must not go straight to the twin of a function that is wrapped, so its
 * entry becomes its stub; see plugin/entries.h. If no twin calls it there is no
 * stub, and a weak zero stands in.
 */
static void wrap_entries(struct words *arguments, const struct words *wrapped)
{
	const char *zeros = STACK_NOTE;

	for (size_t i = 0; i < wrapped->count; i++) {
		const char *name = wrapped->items[i];

		zeros = format(
			"%s.weak %s.stub; .hidden %s.stub; .set %s.stub, 0\n",
			zeros, name, name, name);
		words_add(arguments, "-Xlinker",
			  format("--defsym=%s.call=%s.stub", name, name));
	}
	words_add(arguments, "-x", "assembler", file_in_memory(zeros));
}

static void add_archive(struct words *arguments, const struct clang *clang)
{
	words_add(arguments, "-Xlinker",
		  readable(clang_library(clang->version == CLANG_OLD_HOOKS
						 ? "libctxprof-clang19.a"
						 : "libctxprof.a")));
}

static void add_runtime(struct words *arguments, const struct clang *clang,
			const struct command *command)
{
	if (command->lto && command->sample)
		sample_in_linker(arguments, clang, command);
	/* The other linkers set rare code, such as twins, apart by themselves.
	 */
	if (command->sample && (command->lto || names_lld(command)))
		words_add(arguments, "-Wl,-z,keep-text-section-prefix");
	if (command->wrapped.count)
		wrap_entries(arguments, &command->wrapped);
	if (command->directory)
		define_directory(arguments, command->directory);
	if ((command->wrapped.count || command->directory) &&
	    command->options_end < command->given.count)
		words_add(arguments, "-x", "none");

	/* The inputs after "--" come later than the archive. */
	if (command->options_end < command->given.count)
		words_add(arguments, "-Wl,-u,__ctxprof_enter");
	add_archive(arguments, clang);
}

/*
 * For the source map. A request for remarks, though it matches none, makes
 * clang keep track of lines without emitting debug information; the other
 * option adds the symbols of inlined functions. Neither changes the code.
 */
static void ask_for_lines(struct words *arguments)
{
	words_add(arguments, "--start-no-unused-arguments", "-Rpass=^$",
		  "-fdebug-info-for-profiling", "--end-no-unused-arguments");
}

static struct words arguments_for(const struct clang *clang,
				  const struct command *command, bool links)
{
	struct words arguments = { 0 };

	/* First, so that the user's own choice of build id prevails. */
	if (links)
		words_add(&arguments, "-Wl,--build-id=sha1");
	if (!rival_of(command))
		ask_for_lines(&arguments);
	for (size_t i = 0; i < command->options_end; i++) {
		/* The runtime needs libc, which libtool names itself for C++.
		 */
		if (links && !strcmp(command->given.items[i], "-lc") &&
		    (!i || strcmp(command->given.items[i - 1], "-Xlinker")))
			add_archive(&arguments, clang);
		words_add(&arguments, command->given.items[i]);
	}

	words_add(&arguments, "--start-no-unused-arguments");
	if (links)
		add_runtime(&arguments, clang, command);
	add_plugin(&arguments, clang, command);
	/* ccache sets this for the compiler that it runs; see the header. */
	if (getenv("CCACHE_DISABLE"))
		words_add(&arguments, "-include",
			  readable(clang_library("ctxprof/ccache.h")));
	words_add(&arguments, "--end-no-unused-arguments");
	words_append(&arguments, command->given.items + command->options_end);
	return arguments;
}

static int run_with_our_help(const struct clang *clang,
			     const struct command *command)
{
	const int status = clang_run(clang, &command->given);

	if (is_listed("--version", command->given.items))
		printf("%s %s\n", program_invocation_short_name,
		       CTXPROF_VERSION);
	else
		printf("\nCTXPROF OPTIONS (see ctxprof-cc(1)):\n"
		       "  --ctxprof-root=<name>   Start calling contexts at "
		       "this function\n"
		       "  --ctxprof-sample=<n>    Count one entry in <n> of "
		       "each root\n"
		       "  --ctxprof-dir=<dir>     Write profiles here unless "
		       "CTXPROF_DIR is set\n");
	return status;
}

int main(int argc, const char **argv)
{
	static struct command command;
	static struct clang clang;
	const char *tool = strstr(program_invocation_short_name, "llvm-");
	struct words arguments;
	bool links;
	int status;

	clang_find(&clang, strstr(program_invocation_short_name, "++"));
	/* CMake looks for ctxprof-llvm-ar and its like beside ctxprof-cc. */
	if (tool) {
		argv[0] = clang_tool(&clang, tool);
		execv(argv[0], (char **)argv);
		die("cannot run %s: %s", argv[0], strerror(errno));
	}

	command_parse(&command, argv + (argc > 0));
	if (is_listed("--version", command.given.items) ||
	    is_listed("--help", command.given.items))
		return run_with_our_help(&clang, &command);
	if (!command.has_inputs)
		clang_exec(&clang, &command.given);
	links = command.stage == STAGE_LINK && !command.relocatable;
	arguments = arguments_for(&clang, &command, links);
	if (access(clang.plugin, R_OK))
		die("there is no plug-in for clang %u (%s); install "
		    "llvm-%u-dev, and build and install ctxprof again",
		    clang.version, clang.plugin, clang.version);

	if (command_is_probe(&command))
		clang_exec(&clang, &arguments);
	if (command.stage != STAGE_NO_CODE && rival_of(&command))
		warning("contexts will not be counted with %s%s",
			rival_of(&command),
			rival_of(&command) == command.use
				? "; add --ctxprof-sample=N"
				: "");
	if (!links || command.shared)
		clang_exec(&clang, &arguments);
	status = clang_run(&clang, &arguments);
	if (!status)
		link_check(command.output ?: "a.out", &command.roots);
	return status;
}
