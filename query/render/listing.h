/* Source lines with their counts, as text or JSON. */
#ifndef QUERY_RENDER_LISTING_H
#define QUERY_RENDER_LISTING_H

#include "query/answer.h"
#include "query/source/coverage.h"

struct render_listing {
	struct query_answer *answer;
	const struct query_coverage *test;
	const struct query_coverage *base; /* to stand alongside, or NULL */

	/* Show the whole of the files that this means, and no others; or NULL.
	 */
	const char *file;
	const struct cli_words *source_dirs;
	bool all_lines; /* in JSON too, those without a known count */
};

/* Over HTTP, only files within `source_dirs` are read. */
enum ctxprof_status render_listing(const struct render_listing *listing,
				   struct ctxprof_error *err);

#endif
