#include "compiler/clang.h"

#include "compiler/process.h"
#include "compiler/response.h"

#include <errno.h>
#include <stdlib.h>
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
	const char *question[] = { path, "--version", NULL };
	char *file = process_scratch("version"), *answer = NULL;
	const char *found = NULL;
	unsigned long version = 0;
	size_t size;

	if (!process_capture(&(struct words){ question, 2 }, STDOUT_FILENO,
			     file))
		answer = read_file(file, &size);
	if (answer)
		found = strstr(answer, "clang version ");
	if (found)
		version = strtoul(found + strlen("clang version "), NULL, 10);
	free(answer);
	free(file);
	return (unsigned)version;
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

static bool try_clang(struct clang *clang, const char *name)
{
	clang->path = search_path(name);
	clang->version = clang->path ? version_of(clang->path) : 0;
	return clang->version == CLANG_OLD_HOOKS ||
	       clang->version >= CLANG_NEW_HOOKS;
}

void clang_find(struct clang *clang, bool cxx)
{
	static const char *const usual[] = { "clang-22", "clang-23", "clang",
					     "clang-19" };
	const char *chosen = getenv("CTXPROF_CLANG");

	clang->cxx = cxx;
	if (!chosen || !*chosen) {
		for (size_t i = 0; i < sizeof(usual) / sizeof(*usual); i++)
			if (try_clang(clang, usual[i]))
				return;
		die("no clang 19, 22 or later in PATH; install one, or name it "
		    "in CTXPROF_CLANG");
	}
	if (try_clang(clang, chosen))
		return;
	if (!clang->path)
		die("CTXPROF_CLANG: cannot find the program %s", chosen);
	if (!clang->version)
		die("CTXPROF_CLANG: %s is not clang", chosen);
	die("CTXPROF_CLANG: %s is clang %u; contextual profiling needs 19, or "
	    "22 or later",
	    chosen, clang->version);
}

struct words clang_command(const struct clang *clang,
			   const struct words *arguments)
{
	struct words command = { 0 };
	size_t size = 0;

	words_add(&command, clang->path);
	if (clang->cxx)
		words_add(&command, "--driver-mode=g++");
	for (size_t i = 0; i < arguments->count; i++)
		size += strlen(arguments->items[i]) + sizeof(char *);
	if (size > MAX_COMMAND_SIZE) {
		char *path = process_scratch("arguments");

		response_write(path, arguments->items);
		words_add(&command, format("@%s", path));
		free(path);
	} else {
		words_append(&command, arguments->items);
	}
	return command;
}

int clang_run(const struct clang *clang, const struct words *arguments)
{
	const struct words command = clang_command(clang, arguments);
	const int status = process_run(&command);

	free(command.items);
	return status;
}

char *clang_runtime(const struct clang *clang)
{
	char *self = realpath("/proc/self/exe", NULL), *path;

	if (!self)
		die("cannot find the runtime: /proc/self/exe: %s",
		    strerror(errno));
	path = format("%.*s../lib/libctxprof%s.a", (int)(basename(self) - self),
		      self,
		      clang->version == CLANG_OLD_HOOKS ? "-clang19" : "");
	if (access(path, R_OK))
		die("cannot read the runtime %s: %s", path, strerror(errno));
	free(self);
	return path;
}
