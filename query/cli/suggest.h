/* "Did you mean": the known word that is nearest to a mistyped one. */
#ifndef QUERY_CLI_SUGGEST_H
#define QUERY_CLI_SUGGEST_H

#include "store/base/text.h"

/*
 * The insertions, deletions, replacements and swaps of neighbours that turn
 * `typed` into `known`, letter case aside; SIZE_MAX if that is no likely slip.
 */
size_t ctxprof_typo_distance(struct ctxprof_span typed,
			     struct ctxprof_span known);

/* Set `typed`, zero the rest, and offer each known word. */
struct ctxprof_suggestion {
	const char *typed;
	const char *best; /* NULL while nothing is near */
	size_t distance;
};

void ctxprof_suggestion_offer(struct ctxprof_suggestion *suggestion,
			      const char *known);

/* "unknown WHAT 'PREFIXtyped'; did you mean ...?", as CTXPROF_USAGE. */
enum ctxprof_status
ctxprof_suggestion_fail(const struct ctxprof_suggestion *suggestion,
			const char *what, const char *prefix,
			struct ctxprof_error *err);

#endif
