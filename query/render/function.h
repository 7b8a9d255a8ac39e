/* One shape of a function, with its contexts, as text or JSON. */
#ifndef QUERY_RENDER_FUNCTION_H
#define QUERY_RENDER_FUNCTION_H

#include "query/answer.h"
#include "query/divergence.h"
#include "query/inlined.h"
#include "query/summary.h"

enum context_order {
	ORDER_WEIGHT,
	ORDER_SUM,
	ORDER_ENTRIES
};

struct function_report {
	struct query_answer *answer;
	uint32_t kind;
	enum query_measure measure;
	enum context_order by;
	size_t shown;

	/* The function at hand: its slice is the answer's profile. */
	uint64_t guid;
	struct query_summary summary;
	struct query_inlined inlined;
	bool uncounted; /* clang counts nothing in it */

	/* The shape at hand. */
	struct query_ranking hottest;
	struct query_weight work;
	struct query_divergence divergence;

	/* Where memory profiles are; loaded with the first function. */
	struct metadata *metadata;
	bool have_metadata;
};

/* Without `total->counters`, the function has none of its own. */
enum ctxprof_status render_function(struct function_report *report,
				    const struct function *function,
				    const struct query_function_summary *total,
				    struct ctxprof_error *err);

#endif
