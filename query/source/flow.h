/*
 * From a function's counters to the count of each block and edge.
 *
 * Most of those are differences of counters, which assume that every call
 * returns. One that did not, because of exit(), longjmp() or an exception,
 * would make the code after it seem to have run. So a count comes with a doubt:
 * the most by which such calls can have changed it.
 */
#ifndef QUERY_SOURCE_FLOW_H
#define QUERY_SOURCE_FLOW_H

#include "query/source/code.h"

/* Stands for a count that may or may not be 0. */
#define QUERY_UNKNOWN UINT64_MAX

/* A zeroed flow is empty. It can be solved again and again. */
struct query_flow {
	const struct query_code *code;
	const uint64_t *counters;
	ARRAY(__int128_t) values; /* by block, and then by edge */

	/* Filled by the calls below that name them. */
	ARRAY(uint64_t) arms, spots;

	ARRAY(uint64_t) doubts;	 /* as `values`, and then by block at its end */
	ARRAY(uint32_t) reached; /* by block: its spots that surely ran */
};

/* What is known of the calls from one callsite. */
struct query_site_evidence {
	uint64_t unreturned; /* at most so many */
	bool called;
};

/* These return false when memory is out. The flow keeps both pointers. */
bool query_flow_solve(struct query_flow *flow, const struct query_code *code,
		      const uint64_t *counters);

/* Fill `arms`, by the arms of the code's branches. */
bool query_flow_count_arms(struct query_flow *flow);

/*
 * Fill `spots`. Without `sites`, all calls are taken to have returned. Beside
 * what those say, `elsewhere` calls from unknown callsites may not have.
 */
bool query_flow_count_spots(struct query_flow *flow,
			    const struct query_site_evidence *sites,
			    uint64_t elsewhere);

void query_flow_release(struct query_flow *flow);

/* The count of a block or, from `block_count` on, of an edge. */
static inline uint64_t query_flow_count(const struct query_flow *flow,
					uint32_t number)
{
	const __int128_t value = flow->values.items[number];

	return value < 0 ? 0 : value < COUNT_MAX ? (uint64_t)value : COUNT_MAX;
}

/* The instructions that were executed. */
uint64_t query_flow_cost(const struct query_flow *flow);

#endif
