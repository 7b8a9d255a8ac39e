/* The calls to or from one function, over all its contexts and shapes. */
#ifndef QUERY_EDGES_H
#define QUERY_EDGES_H

#include "query/weight.h"

/* The calls between the function and another, at one site of the caller. */
struct query_edge {
	uint64_t other; /* 0 for unknown code that is not instrumented */
	uint32_t site;	/* NO_INDEX for memcpy and the like */
	struct query_location location;
	uint64_t calls;
	uint64_t linked; /* those whose counters are in another context */
	uint64_t weight; /* of the callee, when called from there */
	bool indirect;
	bool uncounted; /* the callee is not instrumented */
};

/* Set the first three members and zero the rest. free(list.items) releases it.
 */
struct query_edges {
	struct query_maps *maps; /* with its scope */
	uint64_t guid;
	enum query_measure measure;

	uint64_t entries, weight;
	ARRAY(struct query_edge) list; /* by site, and then by GUID */

	/* For callers: the entries that none accounts for. */
	struct query_edge as_root, unknown;
};

enum ctxprof_status query_find_callers(struct query_edges *edges,
				       struct ctxprof_error *err);
enum ctxprof_status query_find_callees(struct query_edges *edges,
				       struct ctxprof_error *err);

/* Whether two edges start at the same place of one caller. */
static inline bool query_same_site(const struct query_edge *a,
				   const struct query_edge *b)
{
	return a->site == b->site &&
	       (a->site != NO_INDEX ||
		(a->other == b->other && a->location.line == b->location.line));
}

#endif
