/* Which files a spool takes, and telling of those that it leaves. */
#include "base/cli/log.h"
#include "base/cli/print.h"
#include "ingest/spool/internal.h"

#include <fnmatch.h>

static bool ends_with(const char *name, const char *suffix)
{
	const size_t length = strlen(name), wanted = strlen(suffix);

	return length >= wanted && !strcmp(name + length - wanted, suffix);
}

bool spool_is_temporary(const char *name)
{
	return ends_with(name, ".ctxraw.tmp");
}

bool spool_takes_name(const struct spool *spool, const char *name)
{
	const struct cli_words *patterns = &spool->options.names;

	/* macOS keeps the attributes of a file X in ._X. */
	if (!strncmp(name, "._", 2) || ends_with(name, ".tmp"))
		return false;
	for (size_t i = 0; i < patterns->count; i++)
		if (!fnmatch(patterns->items[i], name, FNM_PERIOD))
			return true;
	return ends_with(name, ".ctxraw") || ends_with(name, ".profraw");
}

void spool_pass_over(struct spool_passed *passed, const char *name)
{
	const size_t used = strlen(passed->examples);

	if (*name != '.' && passed->count++ < SPOOL_EXAMPLES)
		(void)snprintf(passed->examples + used,
			       sizeof(passed->examples) - used, "%s%s",
			       used ? ", " : "", name);
}

/* Each scan finds them again, so the log has them only as they double. */
static void tell(const struct spool_root *root, struct spool_passed *passed,
		 const char *what, const char *option)
{
	if (passed->count && passed->count >= 2 * passed->told) {
		cli_log("%s: passed over %zu %s%s (%s%s); see %s", root->path,
			passed->count, what, cli_plural(passed->count),
			passed->examples,
			passed->count > SPOOL_EXAMPLES ? ", ..." : "", option);
		passed->told = passed->count;
	}
	passed->count = 0;
	*passed->examples = '\0';
}

void spool_tell_passed(struct spool_root *root)
{
	tell(root, &root->other_files, "other file", "--name");
	tell(root, &root->other_folders, "folder", "--recursive");
}
