#include "base/cli/suggest.h"

#include <ctype.h>
#include <strings.h>
#include <sys/param.h>

#define LONGEST 127

static bool same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

size_t cli_typo_distance(struct span typed, struct span known)
{
	const size_t allowed = MIN(typed.length / 4 + 1, 3);
	const char *a = typed.text, *b = known.text;
	size_t rows[3][LONGEST + 1] = { 0 };
	size_t distance;

	if (known.length > LONGEST || known.length > typed.length + allowed ||
	    typed.length > known.length + allowed)
		return SIZE_MAX;
	for (size_t j = 0; j <= known.length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= typed.length; i++) {
		const size_t *above = rows[(i + 2) % 3];
		const size_t *before = rows[(i + 1) % 3];
		size_t *row = rows[i % 3];

		row[0] = i;
		for (size_t j = 1; j <= known.length; j++) {
			row[j] = MIN(MIN(above[j], row[j - 1]) + 1,
				     above[j - 1] + !same(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) &&
			    same(a[i - 2], b[j - 1]))
				row[j] = MIN(row[j], before[j - 2] + 1);
		}
	}
	distance = rows[typed.length % 3][known.length];
	return distance <= allowed ? distance : SIZE_MAX;
}

void cli_suggestion_offer(struct cli_suggestion *suggestion, const char *known)
{
	const struct span typed = span_of(suggestion->typed);
	size_t distance = cli_typo_distance(typed, span_of(known));

	if (typed.length > 1 && !strncasecmp(known, typed.text, typed.length))
		distance = MIN(distance, 2);
	if (distance != SIZE_MAX &&
	    (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = known;
		suggestion->distance = distance;
	}
}

enum ctxprof_status cli_suggestion_fail(const struct cli_suggestion *suggestion,
					const char *what, const char *prefix,
					struct ctxprof_error *err)
{
	if (!suggestion->best)
		return fail(err, CTXPROF_USAGE, "unknown %s '%s%s'", what,
			    prefix, suggestion->typed);
	return fail(err, CTXPROF_USAGE,
		    "unknown %s '%s%s'; did you mean '%s%s'?", what, prefix,
		    suggestion->typed, prefix, suggestion->best);
}
