/* The branch on which a function's contexts disagree most. */
#ifndef QUERY_DIVERGENCE_H
#define QUERY_DIVERGENCE_H

#include "query/namer.h"

struct query_divergence {
	struct query_location location; /* without a file if there is none */
	uint32_t target; /* the line that the arm leads to, or 0 */
	bool two_way;	 /* so that the arm is the first of two */

	/* The contexts that take that arm most and least, and how often. */
	uint32_t nodes[2];
	double percents[2];
};

/* `counters` are the sum over all contexts of `function` in the profile. */
struct query_divergence query_find_divergence(struct query_maps *maps,
					      const struct profile *profile,
					      uint32_t function,
					      const uint64_t *counters);

/* "a.c:17 taken 100% from parse@1, 0% from parse@0". Lasts as `text` does. */
const char *query_format_divergence(struct buffer *text,
				    struct query_namer *namer,
				    const struct profile *profile,
				    const struct query_divergence *divergence);

/* The member "branch". */
void query_json_divergence(struct json_writer *json, struct query_namer *namer,
			   const struct profile *profile,
			   const struct query_divergence *divergence);

#endif
