/* The contexts of a profile added up by function, and the calls between those.
 */
#ifndef QUERY_CALL_GRAPH_H
#define QUERY_CALL_GRAPH_H

#include "query/weight.h"

/* The cells of a call. */
enum {
	QUERY_CALL_COUNT,
	QUERY_CALL_COST, /* of the callee, with all that it called */
	QUERY_CALL_CELLS
};

/* A zeroed graph is empty. */
struct query_call_graph {
	/*
	 * A root for each shape of a function, with the sum of its contexts.
	 * Below it is a node for each callsite and GUID that it called. Calls
	 * from no known callsite have the site NO_INDEX.
	 */
	struct tape tape;

	/* By GUID: the function of its last context, among the profile's. */
	struct key_map shapes;
};

/* Without `maps`, costs are 0 and `shapes` is empty. Release the graph after a
 * failure too. */
enum ctxprof_status query_call_graph_init(struct query_call_graph *graph,
					  const struct tape *contexts,
					  struct query_maps *maps,
					  struct ctxprof_error *err);
void query_call_graph_release(struct query_call_graph *graph);

#endif
