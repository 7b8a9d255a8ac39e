#include "ingest/profdata/handover.h"

#include "store/format/instrprof/export.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL_NAME "llvm-profdata"

/*
 * A copy of this program, or a script that runs it, cannot be told from LLVM's.
 * So each path that is tried is added to this variable, and is not tried again.
 */
#define TRIED "CTXPROF_TRIED"

/* Releases after the newest that we know are worth a look too. */
#define LAST_RELEASE (LLVM_NEWEST + 10)

static bool is_another_program(const char *path)
{
	struct stat its, ours;

	return !stat(path, &its) && S_ISREG(its.st_mode) &&
	       (stat("/proc/self/exe", &ours) || its.st_dev != ours.st_dev ||
		its.st_ino != ours.st_ino);
}

/* Without a release, tries the name that has no number. */
static void try_in(struct span folder, unsigned release, char **argv)
{
	const char *tried = getenv(TRIED) ?: "";
	char path[PATH_MAX], entry[PATH_MAX + 2], suffix[16] = "", *now;
	char *const our_name = argv[0];

	if (release)
		(void)snprintf(suffix, sizeof(suffix), "-%u", release);
	if (snprintf(path, sizeof(path), "%.*s/" REAL_NAME "%s",
		     (int)folder.length, folder.text, suffix) >= PATH_MAX)
		return;
	(void)snprintf(entry, sizeof(entry), ":%s:", path);
	if (strstr(tried, entry) || !is_another_program(path) ||
	    asprintf(&now, "%s%s", tried, entry) < 0)
		return;
	argv[0] = path;
	if (!setenv(TRIED, now, true))
		execv(path, argv);
	argv[0] = our_name;
	free(now);
}

/* In each folder of PATH, tries the releases from `newest` to `oldest`. */
static void search(unsigned newest, unsigned oldest, char **argv)
{
	for (const char *rest = getenv("PATH"); rest;) {
		const size_t length = strcspn(rest, ":");
		const struct span folder =
			length ? (struct span){ rest, length } : span_of(".");

		for (unsigned release = newest + 1; release-- > oldest;)
			try_in(folder, release, argv);
		rest = rest[length] ? rest + length + 1 : NULL;
	}
}

void profdata_hand_over(char **argv, unsigned release)
{
	if (release || !strcmp(program_invocation_short_name, REAL_NAME))
		search(release, release, argv);
	search(LAST_RELEASE, 0, argv);
}
