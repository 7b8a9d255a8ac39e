/* "Did you mean": the known word that is nearest to a mistyped one. */
#ifndef BASE_CLI_SUGGEST_H
#define BASE_CLI_SUGGEST_H

#include "base/text.h"

/*
 * The insertions, deletions, replacements and swaps of neighbours that turn
 * `typed` into `known`, letter case aside; SIZE_MAX if that is no likely slip.
 */
size_t cli_typo_distance(struct span typed, struct span known);

/* Set `typed`, zero the rest, and offer each known word. */
struct cli_suggestion {
	const char *typed;
	const char *best; /* NULL while nothing is near */
	size_t distance;
};

void cli_suggestion_offer(struct cli_suggestion *suggestion, const char *known);

/* "unknown WHAT 'PREFIXtyped'; did you mean ...?", as CTXPROF_USAGE. */
enum ctxprof_status cli_suggestion_fail(const struct cli_suggestion *suggestion,
					const char *what, const char *prefix,
					struct ctxprof_error *err);

#endif
