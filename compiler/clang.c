#include "compiler/clang.h"

#include "base/array.h"
#include "compiler/response.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Linux guarantees 128 KiB for arguments and environment together. */
#define MAX_COMMAND_SIZE (64 << 10)

/* The NN of "clang-NN", or 0. */
static unsigned version_in_name(const char *path)
{
	const char *dash = strrchr(path, '-');
	unsigned long version;
	char *end;

	if (!dash || !starts_with(basename(path), "clang"))
		return 0;
	version = strtoul(dash + 1, &end, 10);
	return *end ? 0 : (unsigned)version;
}

static unsigned version_by_asking(const char *path)
{
	static const char mark[] = "clang version ";
	const char *const question[] = { path, "--version", NULL };
	char answer[1024] = "";
	posix_spawn_file_actions_t actions;
	const char *found;
	int ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC) || posix_spawn_file_actions_init(&actions) ||
	    posix_spawn_file_actions_adddup2(&actions, ends[1],
					     STDOUT_FILENO) ||
	    posix_spawn(&child, path, &actions, NULL, (char **)question,
			environ))
		return 0;
	close(ends[1]);
	waitpid(child, NULL, 0);
	found = read(ends[0], answer, sizeof(answer) - 1) > 0
			? strstr(answer, mark)
			: NULL;
	close(ends[0]);
	posix_spawn_file_actions_destroy(&actions);
	return found ? (unsigned)strtoul(found + strlen(mark), NULL, 10) : 0;
}

/* Starting clang costs as much as compiling a small file, so ask it last. */
static unsigned version_of(const char *path)
{
	char *real = realpath(path, NULL);
	unsigned version = version_in_name(path);

	if (!version && real)
		version = version_in_name(real);
	free(real);
	return version ? version : version_by_asking(path);
}

static char *search_path(const char *name)
{
	if (strchr(name, '/'))
		return access(name, X_OK) ? NULL : format("%s", name);
	for (const char *rest = getenv("PATH"); rest && *rest;) {
		const int length = (int)strcspn(rest, ":");
		char *path = format("%.*s/%s", length ? length : 1,
				    length ? rest : ".", name);

		if (!access(path, X_OK))
			return path;
		free(path);
		rest += length + (rest[length] == ':');
	}
	return NULL;
}

char *clang_library(const char *name)
{
	char *self = realpath("/proc/self/exe", NULL), *path;

	if (!self)
		die("cannot find %s: /proc/self/exe: %s", name,
		    strerror(errno));
	*strrchr(self, '/') = '\0';
	*(strrchr(self, '/') ?: self) = '\0';
	path = format("%s/lib/%s", self, name);
	free(self);
	return path;
}

static bool is_supported(unsigned version)
{
	return version == CLANG_OLD_HOOKS || version >= CLANG_NEW_HOOKS;
}

static bool try_clang(struct clang *clang, const char *name)
{
	clang->path = search_path(name);
	clang->version = clang->path ? version_of(clang->path) : 0;
	clang->plugin =
		clang_library(format("ctxprof/llvm-%u.so", clang->version));
	return is_supported(clang->version);
}

void clang_find(struct clang *clang, bool cxx)
{
	static const char *const usual[] = { "clang-22", "clang-23", "clang",
					     "clang-19" };
	const char *chosen = getenv("CTXPROF_CLANG");
	struct clang first = { 0 };

	clang->cxx = cxx;
	if (!chosen || !*chosen) {
		for (size_t i = 0; i < ARRAY_LENGTH(usual); i++) {
			if (!try_clang(clang, usual[i]))
				continue;
			if (!access(clang->plugin, R_OK))
				return;
			first = first.path ? first : *clang;
		}
		if (!first.path)
			die("no clang 19, 22 or later in PATH; install one, or "
			    "name it in CTXPROF_CLANG");
		*clang = first;
	} else if (!try_clang(clang, chosen)) {
		if (!clang->path)
			die("CTXPROF_CLANG: cannot find the program %s",
			    chosen);
		if (!clang->version)
			die("CTXPROF_CLANG: %s is not clang", chosen);
		die("CTXPROF_CLANG: %s is clang %u; contextual profiling needs "
		    "19, or 22 or later",
		    chosen, clang->version);
	}
}

char *clang_tool(const struct clang *clang, const char *name)
{
	char *versioned = search_path(format("%s-%u", name, clang->version));
	char *real = realpath(clang->path, NULL);
	char *beside = real ? format("%.*s%s", (int)(basename(real) - real),
				     real, name)
			    : NULL;

	if (beside && !access(beside, X_OK))
		return beside;
	if (!versioned)
		die("found no %s for %s; install llvm-%u", name, clang->path,
		    clang->version);
	return versioned;
}

void clang_exec(const struct clang *clang, const struct words *arguments)
{
	struct words command = { 0 };
	size_t size = 0;

	words_add(&command, clang->path);
	if (clang->cxx)
		words_add(&command, "--driver-mode=g++");
	for (size_t i = 0; i < arguments->count; i++)
		size += strlen(arguments->items[i]) + sizeof(char *);
	if (size > MAX_COMMAND_SIZE)
		words_add(&command, response_write(arguments->items));
	else
		words_append(&command, arguments->items);
	execv(clang->path, (char **)command.items);
	die("cannot run %s: %s", clang->path, strerror(errno));
}

int clang_run(const struct clang *clang, const struct words *arguments)
{
	const pid_t child = fork();
	int status;

	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		clang_exec(clang, arguments);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		die("cannot run %s: %s", clang->path, strerror(errno));
	if (WIFSIGNALED(status))
		raise(WTERMSIG(status));
	return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
