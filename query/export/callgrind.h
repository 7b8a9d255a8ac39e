#ifndef QUERY_EXPORT_CALLGRIND_H
#define QUERY_EXPORT_CALLGRIND_H

#include "query/call_graph.h"
#include "query/namer.h"

/*
 * Valgrind's callgrind format: each function's cost by line, and its calls with
 * their weights. Without a source map a function has its sum, on no line.
 */
enum ctxprof_status export_callgrind(const struct profile *profile,
				     const struct query_call_graph *graph,
				     struct query_namer *namer, FILE *out,
				     struct ctxprof_error *err);

#endif
